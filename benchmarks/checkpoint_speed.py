"""The paper's network from a checkpoint, beside Ultralytics' YOLOv8 of the same size on the same pixels.

Each side goes from a folder of JPEGs to boxes, after a few frames to warm up. Size n is the shipped tcsn_n.
Size L and the peers are untrained.
"""

import json
import statistics
import tempfile
from functools import partial
from pathlib import Path

from inference_speed import MOST_AP50_LOST, ap50_of
from peers import open_yolo, untrained
from subsets import subset
from timing import Verdict, call, in_turn, judge_lead, print_table, ratios, seconds_of, spread

import tcsn_yolo
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.evaluation.coco import AP50
from tcsn_yolo.inference import shipped
from tcsn_yolo.inference.predict import predict
from tcsn_yolo.inference.predict_files import RESULTS
from tcsn_yolo.workers import map_ahead

_NANO = shipped.MODELS["tcsn_n"]
# The paper's long side.
_PIXELS = 640
_FRAMES = {"n": 96, "l": 8}
_WARM_UP = 2
_PEER_BATCHES = (1, 8)

Timed = dict[str, dict[str, tuple[float, float]]]
"""By size and contender, the seconds a frame and the AP50."""


def write_large(path: str) -> None:
    """With real batch statistics, activations have a trained model's range and do not fade into denormals."""
    import torch

    from tcsn_yolo.engine import checkpoints, config, cost

    model = cost.build_model(config.load_config("tcsn_yolo_l"))
    model.bbox_head.head_module.init_weights()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        model(torch.rand(2, 3, 256, 256), mode="tensor")
    meta = {"dataset_meta": {"classes": ("smoke",)}}
    checkpoints.write_checkpoint(Path(path), {"meta": meta, "state_dict": model.state_dict()})


def _files(data: PreparedSet) -> list[Path]:
    return sorted((data.image_dir / "test").iterdir())


def _time_predict(config: Path, checkpoint: Path, data: PreparedSet) -> tuple[float, float]:
    detector, files = tcsn_yolo.load(checkpoint, config, sizes=[_PIXELS]), _files(data)
    with tempfile.TemporaryDirectory() as out:
        predict(detector, files[:_WARM_UP], Path(out), draw=False)
        seconds = seconds_of(partial(predict, detector, files, Path(out), draw=False))
        lines = map(json.loads, Path(out, RESULTS).read_text().splitlines())
    return seconds / len(files), ap50_of(lines, data)


def _time_test(name: Path, checkpoint: Path, data: PreparedSet) -> tuple[float, float]:
    """The loop of `tools/test.py`, with its loader and its metric."""
    import torch

    from tcsn_yolo.engine import config
    from tcsn_yolo.engine.runner import SmokeRunner

    with tempfile.TemporaryDirectory() as scratch:
        cfg = config.load_config(name, [f"work_dir={scratch}"])
        config.set_data(cfg, data.root)
        config.set_image_size(cfg, _PIXELS)
        config.set_classes(cfg, data.read("test").classes)
        runner, metrics = SmokeRunner.from_cfg(cfg), {}
        runner.load_checkpoint(str(checkpoint))
        batch, loop = next(iter(runner.test_dataloader)), runner.test_loop
        with torch.no_grad(), torch.autocast("cpu", enabled=loop.fp16):
            runner.model.eval().test_step({key: values[:_WARM_UP] for key, values in batch.items()})
        seconds = seconds_of(lambda: metrics.update(runner.test()))
    return seconds / len(loop.dataloader.dataset), 100 * metrics[AP50]


def time_ours(folder: str) -> Timed:
    import torch

    from tcsn_yolo.engine import config, hardware

    precisions = ["fp32", *["bf16"] * (hardware.choose_dtype("auto") == torch.bfloat16)]
    models = {"n": (_NANO.config, _NANO.checkpoint), "l": ("tcsn_yolo_l", Path(folder, "large.pth"))}
    timed: Timed = {size: {} for size in models}
    for size, (name, checkpoint) in models.items():
        for precision in precisions:
            path = Path(folder, f"{size}_{precision}.py")
            path.write_text(f"_base_ = {str(config.shipped_configs()[name])!r}\nprecision = {precision!r}\n")
            for command, timer in (("test", _time_test), ("predict", _time_predict)):
                timed[size][f"`{command}`, {precision}"] = timer(
                    path, checkpoint, PreparedSet(Path(folder, size))
                )
    return timed


def time_peer(folder: str, cache: str) -> Timed:
    timed: Timed = {size: {} for size in _FRAMES}
    for size in _FRAMES:
        frames = Path(folder, size, "images/test")
        files = sorted(map(str, frames.iterdir()))
        for batch in _PEER_BATCHES:
            model = open_yolo(untrained(f"yolov8{size}", cache))
            work = partial(model.predict, imgsz=_PIXELS, batch=batch, verbose=False)
            work(files[:_WARM_UP])
            timed[size][f"Ultralytics, batch {batch}"] = seconds_of(partial(work, frames)) / len(files), 0
    return timed


def _expected_ap50s(data: PreparedSet) -> dict[str, float]:
    """Those of tcsn_n's export, at each command's lowest score."""
    detector, files = tcsn_yolo.load("tcsn_n", min_score=0.001, sizes=[_PIXELS]), _files(data)
    found = dict(zip(files, map_ahead(detector, files), strict=True))

    def ap50(lowest: float) -> float:
        lines = (
            {"source": file, "detections": one.above(lowest).to_json(detector.classes)}
            for file, one in found.items()
        )
        return ap50_of(lines, data)

    return {"`test`": ap50(0), "`predict`": ap50(detector.info.min_score)}


def measure(data: PreparedSet, cache: Path, rounds: int) -> list[Verdict]:
    with tempfile.TemporaryDirectory() as scratch:
        sets = {size: subset(data, Path(scratch, size), test=most) for size, most in _FRAMES.items()}
        call(write_large, path=Path(scratch, "large.pth"))
        expected = _expected_ap50s(sets["n"])
        contenders = {
            "own": partial(call, time_ours, folder=scratch),
            "peer": partial(call, time_peer, folder=scratch, cache=cache),
        }
        runs = in_turn(contenders, rounds)
    verdicts = []
    for size in _FRAMES:
        own, peer = (
            {name: [1000 * one[size][name][0] for one in runs[who]] for name in runs[who][0][size]}
            for who in runs
        )
        fastest, rows = min(peer.values(), key=statistics.median), []
        for name, times in own.items():
            ap50, export = min(one[size][name][1] for one in runs["own"]), expected[name.partition(",")[0]]
            rows.append((name, spread(times), f"{ap50:.1f} ({export:.1f})" if size == "n" else ""))
            is_accurate = size != "n" or ap50 >= export - MOST_AP50_LOST
            work = f"Size {size} from a checkpoint, {name}, over Ultralytics"
            verdicts.append(judge_lead(work, ratios(fastest, times), 2 if "bf16" in name else 1, is_accurate))
        rows += [(name, spread(times), "") for name, times in peer.items()]
        print_table(f"Size {size} at {_PIXELS} pixels", ["A frame, ms", "AP50 (the export's)"], rows)
    return verdicts

"""What the paper's four parts cost: TCSN-YOLO's time over YOLOv8's, on the same real 640 × 480 frames."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import Verdict, call, in_turn, print_table, ratios, seconds_of, spread

MOST = 1.10
# Size: the frames of a training step, its rounds, and the rounds of inference.
_WORK = {"n": (16, 7, 41), "l": (2, 5, 11)}


def _tasks(name: str, data: Path, batch: int, folder: Path) -> dict[str, Callable[[], object]]:
    import torch

    from tcsn_yolo.api import load
    from tcsn_yolo.engine import config
    from tcsn_yolo.engine.runner import SmokeRunner
    from tcsn_yolo.export import formats
    from tcsn_yolo.export.graph import Graph

    cfg = config.load_config(name, [f"work_dir={folder}", f"train_dataloader.batch_size={batch}"])
    config.set_data(cfg, data)
    runner = SmokeRunner.from_cfg(cfg)
    frames, optimiser = next(iter(runner.train_dataloader)), runner.build_optim_wrapper(cfg.optim_wrapper)
    step = partial(runner.model.train_step, frames, optimiser)
    # With real batch statistics, activations have a trained model's range and do not fade into denormals.
    for module in runner.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    step()
    runner.save_checkpoint(str(folder), "model.pth", save_optimizer=False)
    graph = Graph(cfg, folder / "model.pth")
    formats.save(formats.to_onnx(graph), folder / "model.onnx", as_openvino=False)
    pixels = frames["inputs"][0].numpy()
    engines = {"torch": graph.run} | {
        label: load(folder / "model.onnx", engine=label.lower().replace(" ", "")).engine
        for label in ("ONNX Runtime", "OpenVINO")
    }
    return {"training step": step} | {
        f"inference, {label}": partial(engine, pixels, pixels.shape[:2]) for label, engine in engines.items()
    }


def time_size(data: str, size: str) -> dict[str, dict[str, list[float]]]:
    batch, steps, frames = _WORK[size]
    with tempfile.TemporaryDirectory() as scratch:
        names = f"yolov8_{size}", f"tcsn_yolo_{size}"
        tasks = {name: _tasks(name, Path(data), batch, Path(scratch, name)) for name in names}
    times = {}
    for task in tasks[names[0]]:
        contenders = {name: partial(seconds_of, tasks[name][task]) for name in names}
        in_turn(contenders, 1)
        times[task] = in_turn(contenders, steps if task == "training step" else frames)
    return times


def measure(data: Path) -> Verdict:
    rows, worst = [], 0.0
    for size in _WORK:
        for task, times in call(time_size, data=data, size=size).items():
            plain, whole = times.values()
            medians = (f"{1000 * statistics.median(seconds):,.0f}" for seconds in (plain, whole))
            rows.append((f"Size {size}, {task}", *medians, spread(ratios(whole, plain), 2)))
            worst = max(worst, statistics.median(ratios(whole, plain)))
    print_table("The paper's parts", ["YOLOv8, ms", "TCSN-YOLO, ms", "Ratio"], rows)
    return Verdict(
        "TCSN-YOLO's time over YOLOv8's, at worst", f"≤ {MOST:.2f}x", f"{worst:.2f}", worst <= MOST
    )

"""Batches of decoded frames, from uint8 pixels in memory to boxes after NMS, on the best device.

Our side is the pipeline and the step of `tools/test.py`. All networks are untrained, and find nothing.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from peers import open_yolo, untrained
from timing import Verdict, call, in_turn, judge_lead, print_table, ratios, seconds_of, spread

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.media.images import read_image

_PEER = "Ultralytics YOLOv8"


def _own_step(name: str, data: Path, batch: int, scratch: str) -> Callable[[], object]:
    import torch
    from mmengine.dataset import Compose
    from mmengine.device import get_device

    from tcsn_yolo.engine import config
    from tcsn_yolo.engine.runner import SmokeRunner

    cfg = config.load_config(name, [f"work_dir={scratch}", "model.test_cfg.score_thr=0.25"])
    config.set_data(cfg, data)
    runner = SmokeRunner.from_cfg(cfg)
    runner.detector.bbox_head.head_module.init_weights()
    model, loader = runner.model.eval(), runner.test_dataloader
    decode, *others = loader.dataset.pipeline.transforms
    frames, prepare = [decode(loader.dataset.get_data_info(n)) for n in range(batch)], Compose(others)

    @torch.no_grad()
    def step() -> object:
        with torch.autocast(get_device(), enabled=runner.dtype != torch.float32):
            return model.test_step(loader.collate_fn([prepare(dict(frame)) for frame in frames]))

    return step


def time_batches(data: str, size: str, batch: int, rounds: int) -> dict[str, list[float]]:
    """Each contender's seconds a batch."""
    import torch
    from mmengine.device import get_device

    prepared = PreparedSet(Path(data))
    frames = [read_image(prepared.image_dir / image.file) for image in prepared.read("test").images[:batch]]
    settings = {"verbose": False, "batch": batch, "quantize": 16 if torch.cuda.is_available() else None}
    with tempfile.TemporaryDirectory() as scratch:
        works = {
            "Our YOLOv8": _own_step(f"yolov8_{size}", prepared.root, batch, scratch),
            "TCSN-YOLO": _own_step(f"tcsn_yolo_{size}", prepared.root, batch, scratch),
            _PEER: partial(open_yolo(untrained(f"yolov8{size}", scratch)).predict, frames, **settings),
        }

    def waited(work: Callable[[], object]) -> None:
        work()
        torch.get_device_module(get_device()).synchronize()

    contenders = {name: partial(seconds_of, partial(waited, work)) for name, work in works.items()}
    in_turn(contenders, 2)
    return in_turn(contenders, rounds)


def measure(data: Path, size: str, batch: int, rounds: int) -> list[Verdict]:
    times = call(time_batches, data=data, size=size, batch=batch, rounds=rounds)
    peer, rows = times[_PEER], []
    for name, own in times.items():
        rows.append((name, spread([1000 * seconds for seconds in own]), spread(ratios(peer, own), 2)))
    print_table(f"Size {size}, batches of {batch}", ["A batch, ms", "Over Ultralytics"], rows)
    return [
        judge_lead(f"{name}, size {size}: batch inference, over Ultralytics", ratios(peer, own), 2)
        for name, own in times.items()
        if name != _PEER
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a prepared set")
    parser.add_argument("--size", default="l")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=21)
    measure(**vars(parser.parse_args()))

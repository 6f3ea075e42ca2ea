"""YOLOv8 on batches of decoded frames, from uint8 pixels in memory to boxes after NMS, on the best device."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from peers import open_yolo, untrained
from timing import in_turn, seconds_of

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.media.images import read_image


def time_batches(data: str, size: str, batch: int, rounds: int) -> dict[str, list[float]]:
    """Each side's seconds a batch, ours first."""
    import torch
    from mmengine.device import get_device

    from tcsn_yolo.engine import config
    from tcsn_yolo.engine.runner import SmokeRunner

    prepared, on_gpu = PreparedSet(Path(data)), torch.cuda.is_available()
    frames = [read_image(prepared.image_dir / image.file) for image in prepared.read("test").images[:batch]]
    with tempfile.TemporaryDirectory() as scratch:
        options = [
            f"work_dir={scratch}",
            f"test_dataloader.batch_size={batch}",
            "model.test_cfg.score_thr=0.25",
        ]
        cfg = config.load_config(f"yolov8_{size}", options)
        config.set_data(cfg, prepared.root)
        runner, peer = SmokeRunner.from_cfg(cfg), open_yolo(untrained(f"yolov8{size}", scratch))
    runner.detector.bbox_head.head_module.init_weights()
    model, samples = runner.model.eval(), next(iter(runner.test_dataloader))

    @torch.no_grad()
    def own() -> None:
        with torch.autocast(get_device(), enabled=runner.dtype != torch.float32):
            model.test_step(samples)

    def waited(work: Callable[[], object]) -> None:
        work()
        torch.get_device_module(get_device()).synchronize()

    settings = {"verbose": False, "batch": batch, "quantize": 16 if on_gpu else None}
    works = {"Ours": own, "Ultralytics": partial(peer.predict, frames, **settings)}
    contenders = {name: partial(seconds_of, partial(waited, work)) for name, work in works.items()}
    in_turn(contenders, 2)
    return in_turn(contenders, rounds)

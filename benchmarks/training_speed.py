"""Whole training epochs of YOLOv8 at 640, with loading and augmentation, without validation and saving."""

import contextlib
import json
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import stock_mmyolo
from peers import PLAIN_FRAMES, SHORT_RUN, open_yolo, write_yolo_set
from timing import call, ours, print_table, race, ratios, run, spread

from tcsn_yolo.data.prepared import PreparedSet

BATCH = 16


class _EnoughError(Exception):
    """Ends the peer's training before it validates and saves."""


def time_ours(data: Path, size: str, epochs: int, work_dir: Path) -> tuple[float, int]:
    """The seconds of the last epoch, and its images."""
    rarely = [f"{key}={epochs}" for key in ("default_hooks.checkpoint.interval", "train_cfg.val_interval")]
    recipe = [f"--epochs={epochs}", f"--batch-size={BATCH}", "--cfg-options", *rarely]
    run(ours("train", f"yolov8_{size}", f"--data={data}", f"--work-dir={work_dir}", *recipe))
    last = json.loads((work_dir / "history.json").read_bytes())[-1]
    return last["seconds"], last["images"]


def time_ultralytics(data: str, size: str, epochs: int, work_dir: str) -> tuple[float, int]:
    starts: list[float] = []

    def end(trainer: Any) -> None:
        if trainer.epoch + 1 == epochs:
            raise _EnoughError

    model, prepared = open_yolo(f"yolov8{size}.yaml"), PreparedSet(Path(data))
    model.add_callback("on_train_epoch_start", lambda _: starts.append(time.perf_counter()))
    model.add_callback("on_train_epoch_end", end)
    images = prepared.read("train").images
    quiet = {"val": False, "save": False, "plots": False, "pretrained": False, "project": work_dir}
    with contextlib.suppress(_EnoughError):
        description = write_yolo_set(prepared, images, Path(work_dir))
        model.train(data=description, batch=BATCH, imgsz=640, **quiet, **SHORT_RUN, **PLAIN_FRAMES)
    return time.perf_counter() - starts[-1], len(images)


def leads(data: Path, size: str, rounds: int) -> list[float]:
    """Ours over the faster peer, in the second epoch."""

    def rate(timer: Any) -> float:
        with tempfile.TemporaryDirectory() as scratch:
            seconds, images = timer(data=data, size=size, epochs=2, work_dir=Path(scratch))
        return images / seconds

    peers = {
        "Ultralytics": partial(rate, partial(call, time_ultralytics)),
        "Stock MMYOLO": partial(rate, partial(call, stock_mmyolo.time_epoch, batch=BATCH)),
    }
    rates, fastest = race({"Ours": partial(rate, time_ours)}, {"peer": peers}, rounds, lambda one: 1 / one)
    rows = [(name, spread(values, 2)) for name, values in rates.items()]
    print_table(f"Training YOLOv8{size} on {data.name}", ["Images a second"], rows)
    return ratios(rates["Ours"], fastest["peer"])

"""What the scripts here share to run Ultralytics. `make peers` installs it."""

import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tcsn_yolo.data.prepared import LabelledImage, PreparedSet
from tcsn_yolo.detections import Detections
from tcsn_yolo.evaluation.coco import ScoredFrame
from tcsn_yolo.inference.engines import stop_telemetry

sys.path.append(str(Path(sys.prefix, "peers")))

# Its defaults suit 100 epochs: they would spend a short run warming up. MuSGD computes in bf16, which many
# CPUs only emulate, so this is its AdamW at the rate that it chooses for short runs.
SHORT_RUN = {"warmup_epochs": 0.5, "optimizer": "AdamW", "lr0": 0.002, "warmup_bias_lr": 0.0, "cache": "ram"}
# Unpadded frames and no mosaic, as in our recipes.
PLAIN_FRAMES = {"rect": True, "mosaic": 0.0, "deterministic": False}


def open_yolo(source: str | Path) -> Any:
    """A model that keeps torch's threads, which Ultralytics lowers, and that sends and installs nothing."""
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false")
    stop_telemetry()
    import torch

    threads = torch.get_num_threads()
    from ultralytics import YOLO

    model = YOLO(str(source), task="detect")
    for event in ("on_train_epoch_start", "on_predict_start"):
        model.add_callback(event, lambda _: torch.set_num_threads(threads))
    return model


def untrained(name: str, folder: str) -> str:
    """Weights for one class. They find nothing, which costs a peer the least."""
    if not (weights := Path(folder, f"{name}.pt")).exists():
        model = open_yolo(f"{name}.yaml")
        model.model, model.ckpt = type(model.model)(f"{name}.yaml", nc=1, verbose=False), {}
        weights.parent.mkdir(parents=True, exist_ok=True)
        model.save(weights)
    return str(weights)


def write_yolo_set(data: PreparedSet, images: Sequence[LabelledImage], folder: Path) -> Path:
    classes = data.read("train").classes
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for number, image in enumerate(images):
        source = (data.image_dir / image.file).resolve()
        (folder / "images" / f"{number}{source.suffix}").symlink_to(source)
        lines = [
            f"{classes.index(box.label)} {(box.x1 + box.x2) / 2 / image.width} "
            f"{(box.y1 + box.y2) / 2 / image.height} {(box.x2 - box.x1) / image.width} "
            f"{(box.y2 - box.y1) / image.height}\n"
            for box in image.boxes
        ]
        (folder / "labels" / f"{number}.txt").write_text("".join(lines))
    # Ultralytics insists on validating; nothing here reads that result.
    (folder / "few.txt").write_text("\n".join(map(str, sorted((folder / "images").iterdir())[:8])))
    description = {"path": str(folder), "train": "images", "val": "few.txt", "names": classes}
    (folder / "data.yaml").write_text(json.dumps(description))
    return folder / "data.yaml"


def train_for(
    minutes: float, start: str, data: PreparedSet, images: Sequence[LabelledImage], **settings: Any
) -> Any:
    """The model after a whole schedule, fitted to that time."""
    with tempfile.TemporaryDirectory() as scratch:
        model, description = open_yolo(start), write_yolo_set(data, images, Path(scratch))
        model.train(
            data=description,
            time=minutes / 60,
            project=scratch,
            **{"patience": 0, "val": False, "plots": False, **SHORT_RUN, **settings},
        )
        return open_yolo(model.trainer.last)


def score(
    model: Any, data: PreparedSet, images: Sequence[LabelledImage], size: int, nms_iou: float = 0.5
) -> list[ScoredFrame]:
    """By default, with the thresholds that ours are scored at."""
    scored = []
    for image in images:
        path = data.image_dir / image.file
        boxes = model.predict(path, imgsz=size, conf=0.001, iou=nms_iou, verbose=False)[0].boxes.cpu().numpy()
        scored.append(
            ScoredFrame(path, image, Detections(boxes.xyxy, boxes.conf, boxes.cls.astype(np.int64)))
        )
    return scored

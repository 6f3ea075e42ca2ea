"""Trains Ultralytics YOLOv8n on the frames that the shipped model learned from, and scores it as ours is."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from peers import open_yolo, write_yolo_set

from tcsn_yolo.data.frames import frames_of
from tcsn_yolo.data.prepared import LabelledImage, PreparedSet
from tcsn_yolo.evaluation.coco import ScoredFrame
from tcsn_yolo.evaluation.report import TestReport
from tcsn_yolo.runtime.detections import Detections
from tcsn_yolo.runtime.images import read_size


def with_frames(data: PreparedSet, splits: list[str], labels: list[str]) -> tuple[list[LabelledImage], int]:
    """The parts' listed images, then their other frames of those labels, and the number of the first kind."""
    images = {image.file: image for split in splits for image in data.read(split).images}
    listed = len(images)
    for row in frames_of(data, *splits):
        if row.label in labels:
            images.setdefault(row.file, LabelledImage(row.file, *read_size(data.image_dir / row.file)))
    return list(images.values()), listed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=35)
    parser.add_argument("--image-size", type=int, default=384)
    parser.add_argument("--start", default="yolov8n.yaml", help="or pretrained weights, such as yolov8n.pt")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/ultralytics_new_cameras"))
    args = parser.parse_args()
    data, folder = PreparedSet(args.data), args.work_dir.resolve()
    classes, last = data.read("train").classes, folder / "train" / "weights" / "last.pt"

    with tempfile.TemporaryDirectory() as scratch:
        images, _ = with_frames(data, ["train", "val"], ["clear"])
        open_yolo(args.start).train(
            data=write_yolo_set(data.image_dir, images, classes, Path(scratch)),
            time=args.minutes / 60,
            imgsz=args.image_size,
            # Its defaults suit 100 epochs: they would spend this run warming up, and step once in 64 images.
            **{"nbs": 16, "warmup_epochs": 0.5, "close_mosaic": 2, "cache": "ram", "patience": 0},
            # Its own choice for short runs. MuSGD computes in bf16, which many CPUs only emulate.
            **{"optimizer": "AdamW", "lr0": 0.002, "warmup_bias_lr": 0.0},
            **{"project": folder, "name": "train", "exist_ok": True, "plots": False},
        )

    model, scored = open_yolo(last), []
    images, listed = with_frames(data, ["test"], ["clear", "unlabelled"])
    for image in images:
        path = data.image_dir / image.file
        boxes = model.predict(path, imgsz=args.image_size, conf=0.001, iou=0.5, verbose=False)[
            0
        ].boxes.numpy()
        scored.append(
            ScoredFrame(path, image, Detections(boxes.xyxy, boxes.conf, boxes.cls.astype(np.int64)))
        )
    report = TestReport(folder, classes, scored[:listed], scored[listed:], frames_of(data, "test"), 0.25)
    report.save()
    report.show()


if __name__ == "__main__":
    main()

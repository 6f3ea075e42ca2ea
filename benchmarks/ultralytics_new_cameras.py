"""Trains Ultralytics YOLOv8n on the frames that the shipped model learned from, and scores it as ours is."""

import argparse
from pathlib import Path

from peers import score, train_for

from tcsn_yolo.data.frames import frames_of
from tcsn_yolo.data.prepared import LabelledImage, PreparedSet
from tcsn_yolo.evaluation.report import TestReport
from tcsn_yolo.media.images import read_size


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
    images, _ = with_frames(data, ["train", "val"], ["clear"])
    # By default it would step once in 64 images.
    model = train_for(args.minutes, args.start, data, images, imgsz=args.image_size, nbs=16, close_mosaic=2)
    images, listed = with_frames(data, ["test"], ["clear", "unlabelled"])
    classes, scored = data.read("train").classes, score(model, data, images, args.image_size)
    report = TestReport(folder, classes, scored[:listed], scored[listed:], frames_of(data, "test"), 0.25)
    report.save()
    report.show()


if __name__ == "__main__":
    main()

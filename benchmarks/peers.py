"""What the scripts here share to run Ultralytics. It needs `pip install -r requirements/peers.txt`."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tcsn_yolo.data.prepared import LabelledImage
from tcsn_yolo.runtime.engines import stop_telemetry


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


def write_yolo_set(
    image_dir: Path, images: Sequence[LabelledImage], classes: Sequence[str], folder: Path
) -> Path:
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for number, image in enumerate(images):
        source = (image_dir / image.file).resolve()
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

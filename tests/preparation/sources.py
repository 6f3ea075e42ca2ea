"""Generated sources in each format, and a way to read back what was prepared from them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

import cv2
import numpy as np

from tcsn_yolo.data.frames import Frame, read_frames
from tcsn_yolo.data.prepared import SPLITS, PreparedSet

WIDTH, HEIGHT = 160, 120
Row = tuple[str, float, float, float, float]
SMOKE: Row = ("smoke", 20, 30, 60, 45)
FIRE: Row = ("fire", 80, 15, 140, 90)


def view(camera: int, frame: int = 0) -> np.ndarray:
    """A relief that belongs to the camera, under light and grain that belong to the frame."""
    relief = np.random.default_rng(camera).uniform(30, 170, (15, 20, 3))
    random = np.random.default_rng((camera, frame))
    scene = cv2.resize(relief, (WIDTH, HEIGHT)) * random.uniform(0.7, 1.3)
    return (scene + random.uniform(0, 12, scene.shape)).astype(np.uint8)


def put(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def put_image(path: Path, camera: int, frame: int = 0) -> Path:
    return put(path, cv2.imencode(path.suffix, view(camera, frame))[1].tobytes())


def mask_of(rows: Sequence[Row]) -> np.ndarray:
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for _, x1, y1, x2, y2 in rows:
        pixels[y1:y2, x1:x2] = 255
    return pixels


def put_mask(path: Path, rows: Sequence[Row]) -> Path:
    return put(path, cv2.imencode(".png", mask_of(rows))[1].tobytes())


def voc(rows: Sequence[Row], size=(WIDTH, HEIGHT), filename="") -> str:
    objects = "".join(
        f"<object><name>{escape(name)}</name>\n<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for name, x1, y1, x2, y2 in rows
    )
    return (
        f'<?xml version="1.0"?>\n<annotation><filename>{filename}</filename>\n'
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n{objects}</annotation>\n"
    )


def put_voc(image: Path, camera: int, frame: int = 0, rows: Sequence[Row] = (SMOKE,), **more) -> None:
    put(put_image(image, camera, frame).with_suffix(".xml"), voc(rows, **more))


def yolo(rows: Sequence[Row]) -> str:
    return "".join(
        f"{['smoke', 'fire'].index(name)} {(x1 + x2) / 2 / WIDTH} {(y1 + y2) / 2 / HEIGHT} "
        f"{(x2 - x1) / WIDTH} {(y2 - y1) / HEIGHT}\n"
        for name, x1, y1, x2, y2 in rows
    )


def coco(labels: Mapping[str, Sequence[Row]]) -> dict:
    """As Roboflow writes it: ids from 0, and a dummy category first."""
    names = ["dummy", "smoke", "fire"]
    return {
        "categories": [{"id": number, "name": name} for number, name in enumerate(names)],
        "images": [
            {"id": number, "file_name": file, "width": WIDTH, "height": HEIGHT}
            for number, file in enumerate(labels)
        ],
        "annotations": [
            {"image_id": number, "category_id": names.index(name), "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for number, rows in enumerate(labels.values())
            for name, x1, y1, x2, y2 in rows
        ],
    }


def put_source(root: Path, label_format: str, labels: Mapping[str, Sequence[Row]]) -> Path:
    """Each image is from a camera of its own."""
    for camera, (file, rows) in enumerate(labels.items()):
        put_image(root / "images" / file, camera)
        if label_format == "voc":
            put((root / "annotations" / "xmls" / file).with_suffix(".xml"), voc(rows))
        elif label_format == "yolo":
            put((root / "labels" / file).with_suffix(".txt"), yolo(rows))
    if label_format == "yolo":
        put(root / "data.yaml", "train: /gone/images\nnames:\n  - smoke\n  - fire\n")
    elif label_format == "coco":
        put(root / "boxes.json", json.dumps(coco(labels), indent=1, ensure_ascii=False))
    elif label_format == "csv":
        lines = [",".join(map(str, (file, *row))) for file, rows in labels.items() for row in rows]
        put(root / "boxes.csv", "\n".join(["filename,class,xmin,ymin,xmax,ymax", *lines, ""]))
    return root


def put_cameras(root: Path, cameras: Sequence[int], frames: int = 4) -> Path:
    """A VOC source whose names do not tell a program the camera."""
    for camera in cameras:
        for frame in range(frames):
            put_voc(root / f"c{camera}f{frame}.jpg", camera, frame)
    return root


def boxes_of(root: Path, splits: Sequence[str] = SPLITS) -> dict[str, list[Row]]:
    return {
        image.file: [(box.label, *(round(corner, 2) for corner in box.corners)) for box in image.boxes]
        for split in splits
        for image in PreparedSet(root).read(split).images
    }


def frames_of(root: Path) -> dict[str, Frame]:
    return {frame.file: frame for frame in read_frames(PreparedSet(root).frames_file)}


def column(root: Path, name: str) -> dict[str, object]:
    return {file: getattr(frame, name) for file, frame in frames_of(root).items()}

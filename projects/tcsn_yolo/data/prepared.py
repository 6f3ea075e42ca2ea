"""A prepared data set: a folder with `images/` and COCO files `annotations/{train,val,test}.json`."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from tcsn_yolo.data.text import as_text, on_disk
from tcsn_yolo.errors import UserError

SPLITS = ("train", "val", "test")
FORMAT_VERSION = 1
UNLISTED = 0
"""The id of a frame that only frames.csv knows. The COCO files' images count from 1."""
MAX_ANNOTATION_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Box:
    """A labelled box: corners in pixels of the upright image. A crowd box is neither hit nor miss."""

    label: str
    x1: float
    y1: float
    x2: float
    y2: float
    crowd: bool = False

    @property
    def corners(self) -> tuple[float, float, float, float]:
        return self.x1, self.y1, self.x2, self.y2


@dataclass(frozen=True)
class LabelledImage:
    """An image and all its boxes. `file` is relative to `images/`, with forward slashes."""

    file: str
    width: int
    height: int
    boxes: tuple[Box, ...] = ()


@dataclass(frozen=True)
class Part:
    """One of train, val and test."""

    classes: tuple[str, ...]
    images: tuple[LabelledImage, ...]


@dataclass(frozen=True)
class PreparedSet:
    root: Path

    @property
    def image_dir(self) -> Path:
        return self.root / "images"

    @property
    def frames_file(self) -> Path:
        """Optional; `data.frames` reads and writes it."""
        return self.root / "frames.csv"

    @property
    def mask_dir(self) -> Path:
        return self.root / "masks"

    def mask_file(self, file: str) -> Path:
        """Where an image's mask is, if it has one: a PNG of its size that is white where there is smoke."""
        return (self.mask_dir / file).with_suffix(".png")

    def annotation_file(self, split: str) -> Path:
        return self.root / "annotations" / f"{split}.json"

    def read_for(self, split: str, classes: Sequence[str] | None) -> Part:
        """A part that has images, and boxes of no other classes than a model's."""
        part, source = self.read(split), self.annotation_file(split)
        if not part.images:
            raise UserError(f"{source} lists no images.")
        used = {box.label for image in part.images for box in image.boxes}
        if classes is not None and (unknown := sorted(used - set(classes))):
            raise UserError(
                f"Class names do not match: {source} has boxes of {unknown}, but the model's classes are "
                f"{list(classes)}. Rename or select classes with `tcsn-yolo prepare`."
            )
        return part

    def read(self, split: str) -> Part:
        path = self.annotation_file(split)
        if not path.is_file():
            raise UserError(
                f"No prepared data set: {path} is missing.\n"
                f"Make one from your annotations:  tcsn-yolo prepare SOURCE --out {self.root}\n"
                f"or download real smoke:          tcsn-yolo prepare hpwren --out {self.root}\n"
                "or name an existing set with --data DIR."
            )
        if path.stat().st_size > MAX_ANNOTATION_BYTES:
            raise UserError(f"{path} is larger than {MAX_ANNOTATION_BYTES // 10**9} GB.")
        try:
            return _from_coco(json.loads(path.read_bytes()))
        except KeyError as error:
            raise UserError(f"{path} is not valid COCO JSON: an entry lacks {error}.") from None
        except (AttributeError, TypeError, ValueError) as error:
            raise UserError(f"{path} cannot be used: {error}.") from None

    def write(self, split: str, part: Part) -> None:
        """Writes in place: build a new set under `files.atomic_path`."""
        path = self.annotation_file(split)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(to_coco(part.classes, part.images)), encoding="utf-8")


def to_coco(classes: Sequence[str], images: Sequence[LabelledImage]) -> dict[str, Any]:
    """COCO's layout. Every id is a position counted from 1, as pycocotools takes id 0 for "no match"."""
    category_ids = {name: number for number, name in enumerate(classes, 1)}
    boxes = [(image_id, box) for image_id, image in enumerate(images, 1) for box in image.boxes]
    return {
        "info": {"tcsn_yolo_format": FORMAT_VERSION},
        "categories": [{"id": number, "name": name} for name, number in category_ids.items()],
        "images": [
            {"id": number, "file_name": as_text(image.file), "width": image.width, "height": image.height}
            for number, image in enumerate(images, 1)
        ],
        "annotations": [
            {
                "id": number,
                "image_id": image_id,
                "category_id": category_ids[box.label],
                "bbox": [box.x1, box.y1, box.x2 - box.x1, box.y2 - box.y1],
                "area": (box.x2 - box.x1) * (box.y2 - box.y1),
                "iscrowd": int(box.crowd),
            }
            for number, (image_id, box) in enumerate(boxes, 1)
        ],
    }


def check_version(coco: dict[str, Any]) -> None:
    info = coco.get("info")
    version = info.get("tcsn_yolo_format", FORMAT_VERSION) if isinstance(info, dict) else FORMAT_VERSION
    if version > FORMAT_VERSION:
        raise ValueError(f"it has format {version}, so it needs a newer tcsn-yolo")


def _from_coco(coco: dict[str, Any]) -> Part:
    check_version(coco)
    names = {category["id"]: str(category["name"]) for category in coco["categories"]}
    if len(set(names.values())) != len(coco["categories"]):
        raise ValueError("two categories share an id or a name")
    boxes: dict[Any, list[Box]] = {image["id"]: [] for image in coco["images"]}
    if len(boxes) != len(coco["images"]):
        raise ValueError("two images share an id")
    for annotation in coco["annotations"]:
        image_id, category_id = annotation["image_id"], annotation["category_id"]
        if image_id not in boxes or category_id not in names:
            raise ValueError(
                f"a box names image {image_id} and category {category_id}, and one is not listed"
            )
        x, y, width, height = map(float, annotation["bbox"])
        if not (math.isfinite(x + y + width + height) and width > 0 and height > 0):
            raise ValueError(f"image {image_id} has the empty box {annotation['bbox']}")
        crowd = bool(annotation.get("iscrowd"))
        boxes[image_id].append(Box(names[category_id], x, y, x + width, y + height, crowd))
    images = tuple(
        LabelledImage(
            inside_images(image["file_name"]), int(image["width"]), int(image["height"]), tuple(found)
        )
        for image, found in zip(coco["images"], boxes.values(), strict=True)
    )
    return Part(tuple(names.values()), images)


def inside_images(file_name: str) -> str:
    """Pictures of results are saved under these names, so none may point out of its folder."""
    path = PurePosixPath(file_name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"the file name {file_name} points outside images/")
    return on_disk(str(path))

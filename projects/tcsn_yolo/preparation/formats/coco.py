"""COCO JSON: one file for many images."""

import json
import math
from pathlib import Path
from typing import Any

from pycocotools import mask as coco_masks

from tcsn_yolo.data.prepared import MAX_ANNOTATION_BYTES, Box, check_version
from tcsn_yolo.data.text import LabelError, parse_number, read_bytes
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.formats.shapes import (
    Corners,
    around_outline,
    around_rotated,
    is_angle,
    refuse_angle,
)
from tcsn_yolo.preparation.part_names import part_in_stem
from tcsn_yolo.preparation.records import Finding, Labels

_Entry = dict[str, Any]

_OTHER_SECTIONS = {"annotations", "categories"}
_SECTIONS = {"images", "info", "licenses", "type", *_OTHER_SECTIONS}
_IMAGE_KEYS = {"id", "file_name", "width", "height", "license", "date_captured", "coco_url", "flickr_url"}
_BOX_KEYS = {
    "id",
    "image_id",
    "category_id",
    "bbox",
    "bbox_mode",
    "segmentation",
    "area",
    "iscrowd",
    "ignore",
}


def read_coco(folder: Folder) -> Reading | None:
    reading = Reading()
    for path in folder.with_suffix(".json"):
        try:
            content = json.loads(read_bytes(path, MAX_ANNOTATION_BYTES), object_pairs_hook=_lower_keys)
        except (ValueError, RecursionError) as error:
            raise LabelError(path, f"it is not valid JSON ({error})") from None
        if not (isinstance(content, dict) and "images" in content and content.keys() & _OTHER_SECTIONS):
            continue
        reading.files.add(path)
        try:
            _read_file(folder, path, content, reading)
        except KeyError as error:
            raise LabelError(path, f"an entry lacks {error}") from None
        except AttributeError, TypeError:
            raise LabelError(
                path, "its images, annotations and categories are not laid out as COCO's"
            ) from None
        except ValueError as error:
            raise LabelError(path, str(error)) from None
    return reading if reading.files else None


def _lower_keys(pairs: list[tuple[str, Any]]) -> _Entry:
    entry: _Entry = {}
    for key, value in pairs:
        if entry.setdefault(key.strip().lower(), value) is not value and entry[key.strip().lower()] != value:
            raise ValueError(f"an entry has the key {key!r} twice")
    return entry


def _read_file(folder: Folder, path: Path, coco: _Entry, reading: Reading) -> None:
    check_version(coco)
    reading.pass_over((key for key in coco if key not in _SECTIONS), path)
    if coco.get("annotations") is None:
        return  # As in COCO's own test files: the images are listed, and their labels withheld.
    names = {key: _name(entry) for key, entry in _by_id(coco["categories"], "categories").items()}
    entries = _by_id(coco["images"], "images")
    reading.listed_classes += names.values()
    boxes: dict[str, list[Box]] = {key: [] for key in entries}
    faults: dict[str, tuple[Finding, str]] = {}
    stray = None
    for annotation in coco["annotations"]:
        image_id, category_id = _id(annotation["image_id"]), _id(annotation["category_id"])
        if image_id not in entries:
            stray = f"{folder.shown(path)}: a box on image id {image_id}"
            folder.findings.add(Finding.NO_IMAGE, stray)
        elif category_id not in names:
            faults[image_id] = Finding.UNKNOWN_CLASS_ID, f"category {category_id}"
        else:
            try:
                boxes[image_id].append(_box(annotation, names[category_id], path, reading))
            except ValueError as error:
                faults[image_id] = Finding.UNREADABLE_LABELS, str(error)
    part = part_in_stem(path) or folder.part_of(path)
    for image_id, entry in entries.items():
        shown = f"{folder.shown(path)}: {entry['file_name']}"
        unread = [key for key in entry if key not in _IMAGE_KEYS]
        reading.pass_over(unread, path)
        if not (image := folder.only(folder.find(entry["file_name"], path, part), shown)):
            continue
        if image_id in faults:
            folder.findings.add(faults[image_id][0], shown, faults[image_id][1])
            reading.faulty.add(image)
            continue
        size = _number(entry.get("width") or 0), _number(entry.get("height") or 0)
        reading.labels.append(Labels(image, tuple(boxes[image_id]), stated_size=size, split=part))
        if stray:
            reading.doubts[image] = f"{stray} fits no image, and may be its own"
        elif lists := [key for key in unread if isinstance(entry[key], list) and entry[key]]:
            reading.doubts[image] = f"its entry has {lists[0]!r}, which is not understood"


def _id(value: object) -> str:
    """Exporters write the same id as 1, 1.0 and "1"."""
    return str(value).strip().removesuffix(".0")


def _name(category: _Entry) -> str:
    if category["name"] is None:
        raise KeyError("name")
    return str(category["name"])


def _by_id(entries: list[_Entry], kind: str) -> dict[str, _Entry]:
    by_id: dict[str, _Entry] = {}
    for entry in entries:
        if by_id.setdefault(_id(entry["id"]), entry) != entry:
            raise ValueError(f"two {kind} have the id {entry['id']}")
    return by_id


def _number(value: object) -> float:
    return parse_number(str(value))


def _box(annotation: _Entry, label: str, path: Path, reading: Reading) -> Box:
    attributes = dict(annotation.get("attributes") or {})
    degrees = _number(attributes.pop("rotation", None) or 0)
    unread = {key: value for key, value in annotation.items() if key not in (*_BOX_KEYS, "attributes")}
    unread |= {f"attributes.{key}": value for key, value in attributes.items()}
    reading.pass_over(unread, path)
    for key, value in unread.items():
        if is_angle(key.removeprefix("attributes.")):
            refuse_angle(key, _number(value or 0))
    bbox = annotation.get("bbox") or []
    if not isinstance(bbox, list) or len(bbox) not in (0, 4):
        raise ValueError("a bbox is not four numbers")
    if any(map(_number, bbox[2:])):
        corners = around_rotated(_bbox_corners(annotation), degrees)
    else:
        corners = _segmentation_corners(annotation.get("segmentation"))
    crowd = any(_id(annotation.get(key)).lower() in ("1", "true") for key in ("iscrowd", "ignore"))
    return Box(label, *corners, crowd)


def _bbox_corners(annotation: _Entry) -> Corners:
    x, y, width, height = map(_number, annotation["bbox"])
    # Detectron2 writes the mode, which is 1 for COCO's own.
    if not _id(annotation.get("bbox_mode", 1)).upper().endswith(("1", "XYWH_ABS")):
        raise ValueError(f"the bbox_mode {annotation['bbox_mode']} is not COCO's x, y, width and height")
    area = annotation.get("area")
    if isinstance(area, int | float) and not annotation.get("segmentation") and width > x and height > y:
        as_corners, as_size = (width - x) * (height - y), width * height
        if math.isclose(area, as_corners, rel_tol=1e-3) and not math.isclose(area, as_size, rel_tol=0.05):
            raise ValueError("by its area, a bbox is two corners, not COCO's x, y, width and height")
    return x, y, x + width, y + height


def _segmentation_corners(segmentation: Any) -> Corners:
    if not segmentation:
        raise ValueError("an annotation has neither a bbox nor an outline")
    if isinstance(segmentation, dict):
        if isinstance(segmentation["counts"], list):
            segmentation = coco_masks.frPyObjects(segmentation, *segmentation["size"])
        if min(segmentation["size"]) < 1:
            raise ValueError("a run-length mask has no size")
        x, y, width, height = coco_masks.toBbox(segmentation).tolist()
        return x, y, x + width, y + height
    outlines = segmentation if isinstance(segmentation[0], list) else [segmentation]
    if any(len(outline) < 6 or len(outline) % 2 for outline in outlines):
        raise ValueError("an annotation has no bbox, and its outline is not three or more points")
    return around_outline([_number(value) for outline in outlines for value in outline])

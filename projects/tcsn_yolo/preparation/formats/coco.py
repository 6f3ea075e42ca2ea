"""COCO JSON: one file for many images."""

import json
from pathlib import Path
from typing import Any

from tcsn_yolo.data.prepared import MAX_ANNOTATION_BYTES, Box, check_version
from tcsn_yolo.data.text import LabelError, parse_number, read_bytes
from tcsn_yolo.media.names import part_in_stem
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.records import Finding, Labels

_OTHER_SECTIONS = {"annotations", "categories"}


def read_coco(folder: Folder) -> Reading | None:
    reading = Reading()
    for path in folder.with_suffix(".json"):
        try:
            content = json.loads(read_bytes(path, MAX_ANNOTATION_BYTES), object_hook=_lower_keys)
        except (ValueError, RecursionError) as error:
            raise LabelError(path, f"it is not valid JSON ({error})") from None
        if not (isinstance(content, dict) and "images" in content and content.keys() & _OTHER_SECTIONS):
            continue
        reading.files.add(path)
        try:
            _read_file(folder, path, content, reading)
        except KeyError as error:
            raise LabelError(path, f"an entry lacks {error}") from None
        except (AttributeError, TypeError):
            raise LabelError(
                path, "its images, annotations and categories are not laid out as COCO's"
            ) from None
        except ValueError as error:
            raise LabelError(path, str(error)) from None
    return reading if reading.files else None


def _lower_keys(entry: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in entry.items()}


def _read_file(folder: Folder, path: Path, coco: dict[str, Any], reading: Reading) -> None:
    check_version(coco)
    if coco.get("annotations") is None:
        return  # As in COCO's own test files: the images are listed, and their labels withheld.
    names = {key: str(entry["name"]) for key, entry in _by_id(coco["categories"], "categories").items()}
    entries = _by_id(coco["images"], "images")
    reading.listed_classes += names.values()
    boxes: dict[str, list[Box]] = {key: [] for key in entries}
    unknown = {}
    for annotation in coco["annotations"]:
        image_id, category_id = _id(annotation["image_id"]), _id(annotation["category_id"])
        if image_id not in entries:
            folder.findings.add(Finding.NO_IMAGE, f"{folder.shown(path)}: a box on image id {image_id}")
        elif category_id not in names:
            unknown[image_id] = category_id
        else:
            boxes[image_id].append(_box(annotation, names[category_id]))
    part = part_in_stem(path) or folder.part_of(path)
    for image_id, entry in entries.items():
        shown = f"{folder.shown(path)}: {entry['file_name']}"
        if not (image := folder.only(folder.find(entry["file_name"], path, part), shown)):
            continue
        if image_id in unknown:
            folder.findings.add(Finding.UNKNOWN_CLASS_ID, shown, f"category {unknown[image_id]}")
            reading.faulty.add(image)
        else:
            size = _number(entry.get("width") or 0), _number(entry.get("height") or 0)
            reading.labels.append(Labels(image, tuple(boxes[image_id]), stated_size=size, split=part))


def _id(value: object) -> str:
    """Exporters write the same id as 1, 1.0 and "1"."""
    return str(value).strip().removesuffix(".0")


def _by_id(entries: list[dict[str, Any]], kind: str) -> dict[str, dict[str, Any]]:
    by_id: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if by_id.setdefault(_id(entry["id"]), entry) != entry:
            raise ValueError(f"two {kind} have the id {entry['id']}")
    return by_id


def _number(value: object) -> float:
    return parse_number(str(value))


def _box(annotation: dict[str, Any], label: str) -> Box:
    bbox = annotation["bbox"]
    if not isinstance(bbox, list) or len(bbox) != 4:
        raise ValueError(f"a bbox on image id {annotation['image_id']} is not four numbers")
    x, y, width, height = map(_number, bbox)
    crowd = _id(annotation.get("iscrowd")).lower() in ("1", "true")
    return Box(label, x, y, x + width, y + height, crowd)

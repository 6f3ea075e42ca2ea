"""YOLO text: a file for each image, with a class id and a box or an outline on each line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tcsn_yolo.data.prepared import Box
from tcsn_yolo.data.text import LabelError, parse_number, read_text
from tcsn_yolo.preparation.folder import YAML_SUFFIXES, Folder, is_class_list, is_prose
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.formats.class_lists import (
    class_lists,
    names_for,
    read_yaml,
    unnamed_classes,
)
from tcsn_yolo.preparation.formats.shapes import Corners, around_centre, around_outline
from tcsn_yolo.preparation.formats.yolo_parts import add_parts
from tcsn_yolo.preparation.image_lists import is_image_list
from tcsn_yolo.preparation.part_names import part_named
from tcsn_yolo.preparation.records import MAX_FRACTION, Finding, Labels

_SETTINGS = frozenset({"names", "nc", "path", "kpt_shape", "flip_idx", "roboflow", "download"})
_SLACK = 0.01


@dataclass(frozen=True)
class Row:
    line: int
    class_id: int
    values: Sequence[float]
    """A centre and a size, or the points of an outline, as fractions of the image."""

    @property
    def corners(self) -> Corners:
        return around_centre(*self.values) if len(self.values) == 4 else around_outline(self.values)


def read_yolo(folder: Folder) -> Reading | None:
    reading = Reading()
    pairs = folder.pair(folder.with_suffix(".txt"))
    if not any(pairs.values()):
        return None
    lists = class_lists(folder, reading)
    settings = {path: read_yaml(path) for path in folder.with_suffix(*YAML_SUFFIXES)}
    add_parts(folder, settings, reading)
    for path in reading.files.intersection(settings):
        reading.pass_over(
            (key for key in settings[path] if not (key in _SETTINGS or part_named([key]))), path
        )
    pairs = {
        path: images
        for path, images in pairs.items()
        if path not in reading.files
        and (images or not (is_class_list(path) or is_prose(path) or is_image_list(path)))
    }
    reading.files.update(pairs)
    rows = _read_files(folder, pairs, _keypoint_values(settings))
    ids = {row.class_id for found in rows.values() for row in found if row.class_id >= 0}
    lists = lists or {folder.root: unnamed_classes(folder, ids)}
    for path, found in rows.items():
        names = names_for(path, lists)
        if unknown := [row.class_id for row in found if row.class_id not in names]:
            detail = f"id {unknown[0]}; the list has {len(names)}"
            folder.findings.add(Finding.UNKNOWN_CLASS_ID, folder.shown(path), detail)
        else:
            boxes = tuple(Box(names[row.class_id], *row.corners) for row in found)
            reading.labels.append(Labels(pairs[path][0], boxes, relative=True))
    with_file = {image for images in pairs.values() for image in images}
    reading.faulty = with_file - {labels.image for labels in reading.labels}
    # A folder in which no image has a label file was never labelled, rather than found empty.
    labelled_folders = {image.parent for image in with_file}
    reading.backgrounds = {image for image in folder.images if image.parent in labelled_folders} - with_file
    if stray := next((path for path, images in pairs.items() if not images), None):
        reading.doubts = dict.fromkeys(
            reading.backgrounds, f"{folder.shown(stray)} fits no image, and may be its own"
        )
    elif empty := next((path for path, found in rows.items() if not found), None):
        doubt = f"it has no label file, while a clear image has an empty one, as {folder.shown(empty)}"
        reading.doubts = dict.fromkeys(reading.backgrounds, doubt)
    return reading


def _read_files(folder: Folder, pairs: dict[Path, list[Path]], keypoint_values: int) -> dict[Path, list[Row]]:
    rows = {}
    for path, images in pairs.items():
        try:
            if folder.only(images, folder.shown(path)):
                rows[path] = read_rows(path, keypoint_values)
        except LabelError as error:
            folder.findings.add(Finding.UNREADABLE_LABELS, folder.shown(path), error.reason)
    # Outlines vary in length. A box with a score, a track or keypoints always has the same.
    outlines = [row for found in rows.values() for row in found if len(row.values) > 4]
    has_one_length = len({len(row.values) for row in outlines}) == 1
    are_boxes = has_one_length and 2 * sum(_may_be_box(row.values) for row in outlines) >= len(outlines)
    for path, found in list(rows.items()):
        for row in found:
            if len(row.values) > 4 and (are_boxes or _may_end_in_track(row.values)):
                reason = (
                    f"line {row.line} could be an outline, or have a score, a track or keypoints after its "
                    "shape; remove those, or give kpt_shape in data.yaml"
                )
                folder.findings.add(Finding.UNREADABLE_LABELS, folder.shown(path), reason)
                del rows[path]
                break
    return rows


def read_rows(path: Path, keypoint_values: int = 0) -> list[Row]:
    rows = []
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if text.strip() and not text.lstrip().startswith("#"):
            try:
                rows.append(Row(line, *_parse_row(text, keypoint_values)))
            except ValueError as error:
                raise LabelError(path, f"on line {line}, {error}") from None
    return rows


def _parse_row(text: str, keypoint_values: int) -> tuple[int, list[float]]:
    cells = text.replace(";", " ").replace(", ", " ").split()
    class_id, *values = map(parse_number, text.split(",") if len(cells) == 1 else cells)
    if keypoint_values:
        if len(values) not in (4, 4 + keypoint_values):
            raise ValueError(f"there are {len(values) + 1} numbers, which do not fit kpt_shape")
        values = values[:4]
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"there are {len(values) + 1} numbers, not a class id and a box or an outline")
    if not class_id.is_integer():
        raise ValueError(f"the class id {class_id} is not a whole number")
    if (worst := max(values, key=lambda value: abs(value - 0.5))) > MAX_FRACTION or worst < 1 - MAX_FRACTION:
        raise ValueError(f"{worst:g} is not a fraction of the image's size")
    return int(class_id), values


def _keypoint_values(settings_files: dict[Path, dict[str, Any]]) -> int:
    """How many numbers follow each box: kpt_shape is the count of keypoints, and of the numbers of each."""
    for path, settings in settings_files.items():
        if shape := settings.get("kpt_shape"):
            if not (isinstance(shape, list) and all(str(size).isdecimal() for size in shape)):
                raise LabelError(path, "kpt_shape is not a list of whole numbers")
            return math.prod(map(int, shape))
    return 0


def _may_be_box(values: Sequence[float]) -> bool:
    """Whether a row begins with a box inside the image, and goes on with two numbers or with keypoints."""
    x1, y1, x2, y2 = around_centre(*values[:4])
    if min(x1, y1, 1 - x2, 1 - y2) < -_SLACK:
        return False

    def is_inside(x: float, y: float) -> bool:
        return x1 - _SLACK <= x <= x2 + _SLACK and y1 - _SLACK <= y <= y2 + _SLACK

    rest = values[4:]
    if len(rest) == 2 or (len(rest) % 3 == 0 and all(flag in (0, 1) for flag in rest[2::3])):
        return True
    # A small outline lies inside its supposed box too, but then so does the point taken for the box's size.
    points = zip(rest[::2], rest[1::2], strict=True)
    return not is_inside(values[2], values[3]) and all(is_inside(x, y) or x == y == 0 for x, y in points)


def _may_end_in_track(values: Sequence[float]) -> bool:
    """A score and the track 1 look like a lone point on the image's lower edge."""
    return values[-1] == 1 and max(values[1:-1:2]) < 0.9

"""A CSV file with a box on each row, as Open Climate Tech and HPWREN publish."""

from collections import defaultdict
from pathlib import Path

from tcsn_yolo.data.prepared import Box
from tcsn_yolo.data.text import Columns, LabelError, MissingHeaderError, parse_number, read_table
from tcsn_yolo.media.names import part_in_stem
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.records import Labels

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_COLUMNS = Columns(
    {
        "file": {"file", "filename", "image", "imagename", "imagepath"},
        "xmin": {"xmin", "minx", "x1"},
        "ymin": {"ymin", "miny", "y1"},
        "xmax": {"xmax", "maxx", "x2"},
        "ymax": {"ymax", "maxy", "y2"},
        "class": {"class", "classname", "label", "category"},
    },
    required=("file", *_CORNERS),
)


def read_box_tables(folder: Folder) -> Reading | None:
    reading = Reading()
    for path in folder.with_suffix(".csv", ".tsv"):
        try:
            boxes = _read_boxes(path)
        except MissingHeaderError:
            if folder.other_files == [path] and path.name != "frames.csv":
                raise
            continue
        reading.files.add(path)
        part = part_in_stem(path)
        by_image: dict[Path, list[Box]] = defaultdict(list)
        for name, found in boxes.items():
            if image := folder.only(folder.find(name, path, part), f"{folder.shown(path)}: {name}"):
                by_image[image] += found
        reading.labels += [Labels(image, tuple(found), split=part) for image, found in by_image.items()]
    return reading if reading.files else None


def _read_boxes(path: Path) -> dict[str, list[Box]]:
    boxes = defaultdict(list)
    for line, cells in read_table(path, _COLUMNS):
        if missing := [name for name, cell in cells.items() if not cell]:
            raise LabelError(path, f"line {line} has no {missing[0]}")
        try:
            x1, y1, x2, y2 = (parse_number(cells[name]) for name in _CORNERS)
        except ValueError as error:
            raise LabelError(path, f"on line {line}, {error}") from None
        boxes[cells["file"]].append(Box(cells.get("class", "smoke"), x1, y1, x2, y2))
    corners = [corner for found in boxes.values() for box in found for corner in box.corners]
    if corners and max(corners) <= 1:
        raise LabelError(path, "its boxes are fractions of the image; give them in pixels")
    return boxes

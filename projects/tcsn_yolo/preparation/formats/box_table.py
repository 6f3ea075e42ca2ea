"""A CSV file with a box on each row, as Open Climate Tech and HPWREN publish."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from tcsn_yolo.data.prepared import Box
from tcsn_yolo.data.text import Columns, LabelError, MissingHeaderError, Table, parse_number, read_table
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.formats.class_lists import class_lists, names_for, unnamed_classes
from tcsn_yolo.preparation.formats.shapes import refuse_angle
from tcsn_yolo.preparation.part_names import part_in_stem, part_named
from tcsn_yolo.preparation.records import Finding, Labels

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_COLUMNS = Columns(
    {
        "file": {"file", "filename", "filepath", "image", "imagename", "imagepath", "imagefile"},
        "xmin": {"xmin", "minx", "x1", "left"},
        "ymin": {"ymin", "miny", "y1", "top"},
        "xmax": {"xmax", "maxx", "x2", "right"},
        "ymax": {"ymax", "maxy", "y2", "bottom"},
        "class": {"class", "classname", "label", "labelname", "category", "categoryname"},
        "name": {"name"},
        "class id": {"classid", "labelid", "categoryid"},
        "width": {"width", "imagewidth", "imgwidth"},
        "height": {"height", "imageheight", "imgheight"},
        "crowd": {"iscrowd", "crowd", "difficult", "ignore"},
        "part": {"split", "part", "set", "subset"},
        "angle": {"angle", "rotation", "theta"},
    },
    required=("file", *_CORNERS),
)
# In order of trust: beside a column `class`, a `name` is something else.
_CLASS_COLUMNS = ("class", "name", "class id")
_CROWD = {"": False, "0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}
_NEVER_CLASSES = frozenset(
    {"id", "index", "unnamed0", "area", "score", "confidence", "note", "notes", "comment", "comments"}
    | {"remarks", "date", "time", "timestamp", "camera", "source", "annotator"}
)

_Size = tuple[float, float]


@dataclass(frozen=True)
class _Row:
    file: str
    box: Box
    size: _Size | None
    part: str | None

    @property
    def states_box_size(self) -> bool:
        x1, y1, x2, y2 = self.box.corners
        return self.size is None or max(abs(x2 - x1 - self.size[0]), abs(y2 - y1 - self.size[1])) <= 1


def read_box_tables(folder: Folder) -> Reading | None:
    reading = Reading()
    for path in folder.with_suffix(".csv", ".tsv"):
        try:
            rows = _read_rows(path, reading)
        except MissingHeaderError:
            continue
        reading.files.add(path)
        by_name: dict[tuple[str, str | None], list[_Row]] = defaultdict(list)
        for row in _with_class_names(folder, path, rows, reading):
            by_name[row.file, row.part or part_in_stem(path)].append(row)
        by_image: dict[Path, list[_Row]] = defaultdict(list)
        for (name, part), found in by_name.items():
            if image := folder.only(folder.find(name, path, part), f"{folder.shown(path)}: {name}"):
                by_image[image] += found
        for image, found in by_image.items():
            (size, part), *others = {(row.size, row.part or part_in_stem(path)) for row in found}
            if others:
                raise LabelError(path, f"the rows of {found[0].file} differ in its size or its split")
            if any(row.box.label == "" for row in found):
                folder.findings.add(Finding.UNKNOWN_CLASS_ID, f"{folder.shown(path)}: {found[0].file}")
                reading.faulty.add(image)
            else:
                boxes = tuple(row.box for row in found)
                reading.labels.append(Labels(image, boxes, stated_size=size, split=part))
    return reading if reading.files else None


def why_no_box_table(path: Path) -> str | None:
    try:
        read_table(path, _COLUMNS)
    except LabelError as error:
        return error.reason
    return None


def _read_rows(path: Path, reading: Reading) -> list[_Row]:
    table = read_table(path, _COLUMNS)
    class_columns = [name for name in _CLASS_COLUMNS if name in table.columns]
    suspects = [heading for heading in table.unknown if Columns.plain(heading) not in _NEVER_CLASSES]
    if suspects and not class_columns:
        raise LabelError(
            path,
            f"the column {suspects[0]!r} is not understood. If it holds the classes, head it 'class'; "
            "if not, remove it or add a column 'class'",
        )
    if ("width" in table.columns) != ("height" in table.columns):
        raise LabelError(path, "it needs both a width and a height, or neither")
    reading.pass_over([*table.unknown, *(name for name in class_columns[1:] if name == "name")], path)
    _refuse_grouped_digits(path, table)
    rows = []
    for line, cells in table.rows:
        if missing := [name for name in (*_COLUMNS.required, *class_columns[:1]) if not cells[name]]:
            raise LabelError(path, f"line {line} has no {missing[0]}")
        try:
            rows.append(_parse_row(cells, cells[class_columns[0]] if class_columns else "smoke"))
        except ValueError as error:
            raise LabelError(path, f"on line {line}, {error}") from None
    # Some tables give each box's width and height, not the image's.
    return [replace(row, size=None) for row in rows] if all(row.states_box_size for row in rows) else rows


def _refuse_grouped_digits(path: Path, table: Table) -> None:
    """Where only numbers such as 1.280 have a point, a spreadsheet put it after the thousands."""
    numbers = (
        (line, cells.get(name, "")) for line, cells in table.rows for name in (*_CORNERS, "width", "height")
    )
    dotted = [(line, number) for line, number in numbers if "." in number]
    if dotted and all(re.fullmatch(r"[1-9]\.\d{3}", number) for _, number in dotted):
        line, number = dotted[0]
        raise LabelError(path, f"on line {line}, the point in {number} could mark thousands or decimals")


def _parse_row(cells: dict[str, str], label: str) -> _Row:
    x1, y1, x2, y2 = (parse_number(cells[name]) for name in _CORNERS)
    refuse_angle("angle", parse_number(cells.get("angle") or "0"))
    crowd, part = cells.get("crowd", "").lower().removesuffix(".0"), cells.get("part", "")
    if crowd not in _CROWD:
        raise ValueError(f"{crowd!r} is neither 0 nor 1")
    if part and not part_named([part]):
        raise ValueError(f"the split {part!r} is none of train, val and test")
    has_size = cells.get("width") or cells.get("height")
    size = (parse_number(cells["width"]), parse_number(cells["height"])) if has_size else None
    return _Row(cells["file"], Box(label, x1, y1, x2, y2, _CROWD[crowd]), size, part_named([part]))


def _with_class_names(folder: Folder, path: Path, rows: list[_Row], reading: Reading) -> list[_Row]:
    """Classes that are all numbers are ids, as in YOLO text. One beyond the list gets an empty name."""
    ids = [row.box.label.removesuffix(".0") for row in rows]
    if not rows or not all(map(str.isdecimal, ids)):
        return rows
    lists = class_lists(folder, reading)
    names = names_for(path, lists) if lists else unnamed_classes(folder, set(map(int, ids)))
    return [
        replace(row, box=replace(row.box, label=names.get(int(class_id), "")))
        for row, class_id in zip(rows, ids, strict=True)
    ]

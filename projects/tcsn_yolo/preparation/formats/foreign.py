"""Labelling tools' own formats, which are not read: which one a file has, and what to export instead."""

import re
from pathlib import Path

_HEAD_BYTES = 65_536
_SIGNS = {
    (".json", rb'"(shapes|imageData|imagePath)"\s*:'): "LabelMe JSON; convert it to COCO or Pascal VOC",
    (".xml", rb"<annotations[\s>]"): "CVAT XML; export the task as COCO 1.0",
    (".json", rb'"(from_name|rectanglelabels|polygonlabels|completed_by|annotator)"\s*:'): (
        "Label Studio JSON; export the project as COCO"
    ),
    (".csv", rb"rectanglelabels|polygonlabels"): "Label Studio CSV; export the project as COCO",
    (".json", rb'"(shape_attributes|_via_\w+)"\s*:'): "VIA JSON; export the project as COCO",
    (".csv", rb"region_shape_attributes"): "VIA CSV; export the project as COCO",
    (".json", rb'"coordinates"\s*:\s*\{'): "Create ML JSON; export the project as COCO",
}
_SPREADSHEETS = (".xlsx", ".xls", ".ods")


def foreign_format(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix in _SPREADSHEETS:
        return "a spreadsheet; save it as CSV"
    signs = [(sign, advice) for (kind, sign), advice in _SIGNS.items() if kind == suffix]
    if not signs:
        return None
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return next((advice for sign, advice in signs if re.search(sign, head)), None)

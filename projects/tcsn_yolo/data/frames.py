"""`frames.csv`: what is known about every image of a prepared set, with or without boxes."""

import csv
import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Literal, cast, get_args

from tcsn_yolo.data.prepared import SPLITS, PreparedSet, inside_images
from tcsn_yolo.data.text import Columns, LabelError, parse_number, read_table
from tcsn_yolo.files import atomic_path, from_spreadsheet, to_spreadsheet
from tcsn_yolo.media.names import fold

FrameLabel = Literal["smoke", "clear", "unlabelled"]


@dataclass(frozen=True, kw_only=True)
class Frame:
    """One row. None means unknown. An `unlabelled` frame may well hold smoke: it is never a negative."""

    file: str
    """Relative to `images/`, with forward slashes."""
    sequence: str | None = None
    camera: str | None = None
    unix_time: int | None = None
    offset_s: int | None = None
    """Seconds from ignition; negative before it."""
    label: FrameLabel
    split: str


_MAX_SECONDS = 10**11
_NAMES = [field.name for field in fields(Frame)]
_COLUMNS = Columns({name: {name.replace("_", "")} for name in _NAMES}, required=("file", "label", "split"))


def read_frames(path: Path) -> list[Frame]:
    """The rows in file order. Unknown columns are ignored."""
    frames: dict[str, Frame] = {}
    spellings: dict[tuple[str, str], str] = {}
    for line, cells in read_table(path, _COLUMNS).rows:
        # North and north, typed into a spreadsheet, are one camera.
        for name in cells.keys() & {"camera", "sequence"}:
            cells[name] = spellings.setdefault((name, fold(cells[name])), cells[name])
        try:
            frame = parse_frame({name: from_spreadsheet(cell) for name, cell in cells.items()})
        except ValueError as error:
            raise LabelError(path, f"on line {line}, {error}") from None
        if frames.setdefault(frame.file, frame) != frame:
            raise LabelError(path, f"line {line} lists {frame.file} again, differently")
    return list(frames.values())


def unknown_columns(path: Path) -> list[str]:
    return list(read_table(path, _COLUMNS).unknown)


def frames_of(prepared: PreparedSet, *splits: str) -> list[Frame]:
    """The rows of those parts; none if the set has no frames.csv."""
    path = prepared.frames_file
    return [frame for frame in read_frames(path) if frame.split in splits] if path.is_file() else []


def write_frames(path: Path, frames: Iterable[Frame]) -> None:
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream,
    ):
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(_NAMES)
        writer.writerows([to_spreadsheet(cell) for cell in astuple(frame)] for frame in frames)


def parse_frame(cells: dict[str, str]) -> Frame:
    label, split = cells["label"].lower(), cells["split"].lower()
    for name, value, allowed in (("label", label, get_args(FrameLabel)), ("split", split, SPLITS)):
        if value not in allowed:
            raise ValueError(f"the {name} {value!r} is none of {', '.join(allowed)}")
    if not cells["file"]:
        raise ValueError("the file is missing")
    return Frame(
        file=inside_images(cells["file"]),
        sequence=cells.get("sequence") or None,
        camera=cells.get("camera") or None,
        unix_time=_seconds(cells.get("unix_time", "")),
        offset_s=_seconds(cells.get("offset_s", "")),
        label=cast(FrameLabel, label),
        split=split,
    )


def _seconds(cell: str) -> int | None:
    if not cell:
        return None
    # A spreadsheet's 1.49841E+09 has lost the minutes, and 2.400 may mean 2400.
    if not re.fullmatch(r"[-+]?\d+([.,]0{1,2})?", cell):
        raise ValueError(f"{cell!r} is not a whole number of seconds")
    if abs(seconds := int(parse_number(cell))) > _MAX_SECONDS:
        raise ValueError(f"{cell} is too large for seconds; it may be milliseconds")
    return seconds

"""Reading label files and tables within a size limit, with errors that name the cause."""

import csv
import io
import math
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tcsn_yolo.errors import UserError

MAX_LABEL_BYTES = 1_000_000
MAX_TABLE_BYTES = 100_000_000
_TITLE_LINES = 30


class LabelError(UserError):
    """A label file that cannot be used."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return printable(f"Cannot use {self.path}: {self.reason}.")


def printable(text: str) -> str:
    """Names come from other people's files, and must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def as_text(name: str) -> str:
    """A file's name as a label file spells it. Under an ASCII locale, Python leaves its bytes undecoded."""
    return name.encode(errors="surrogateescape").decode(errors="surrogateescape")


def on_disk(name: str) -> str:
    """The reverse of `as_text`."""
    try:
        return os.fsdecode(os.fsencode(name))
    except UnicodeEncodeError:
        return os.fsdecode(name.encode(errors="surrogateescape"))


def read_bytes(path: Path, limit: int = MAX_LABEL_BYTES) -> bytes:
    if path.stat().st_size > limit:
        raise LabelError(path, f"it is larger than {limit // 10**6:,} MB")
    return path.read_bytes()


def read_text(path: Path, limit: int = MAX_LABEL_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LabelError(path, "it is not UTF-8 text; save it as UTF-8") from None


def parse_number(text: str) -> float:
    """A finite number, with a decimal point or a decimal comma."""
    text = text.strip()
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"the comma in {text!r} could mark thousands or decimals; write it without a comma")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{text[:40]!r} is not a number")
    return number


@dataclass(frozen=True)
class Columns:
    """The columns of a table: each one's accepted headings (lower case, letters and digits only)."""

    headings: Mapping[str, Collection[str]]
    required: Collection[str]

    @staticmethod
    def plain(heading: str) -> str:
        return re.sub(r"[\W_]", "", heading).lower()

    def positions(self, cells: list[str]) -> dict[str, list[int]]:
        plain = list(map(self.plain, cells))
        found = {
            name: [index for index, cell in enumerate(plain) if cell in accepted]
            for name, accepted in self.headings.items()
        }
        return {name: indices for name, indices in found.items() if indices}


class MissingHeaderError(LabelError):
    """A table of some other kind."""


@dataclass(frozen=True)
class Table:
    columns: Collection[str]
    unknown: Sequence[str]
    """The headings of the other columns that hold anything."""
    rows: Sequence[tuple[int, dict[str, str]]]
    """Each row's line number and cells."""


def read_table(path: Path, columns: Columns) -> Table:
    """Titles above the header, and blank rows, are skipped."""
    lines = io.StringIO(read_text(path, MAX_TABLE_BYTES), newline="").readlines()
    try:
        start, delimiter, header = _find_header(path, lines, columns)
        positions = columns.positions(header)
        for name, indices in positions.items():
            if len(indices) > 1:
                raise LabelError(path, f"{len(indices)} columns could be the {name}; keep one")
        known = {index for (index,) in positions.values()}
        rows, unknown = [], set()
        for line, cells in _rows(path, lines, start, delimiter, header):
            rows.append((line, {name: cells[index] for name, (index,) in positions.items()}))
            unknown |= {index for index, cell in enumerate(cells) if cell and index not in known}
    except csv.Error as error:
        raise LabelError(path, f"it is not valid CSV ({error})") from None
    # A first column without a heading is pandas' numbering of the rows.
    headings = [
        header[index].strip() or (f"number {index + 1}" if index else "index") for index in sorted(unknown)
    ]
    return Table(positions.keys(), headings, rows)


def _rows(
    path: Path, lines: list[str], start: int, delimiter: str, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    for line, cells in enumerate(csv.reader(lines[: start - 1], delimiter=delimiter), 1):
        if (
            len(cells) == len(header)
            and sum(bool(re.fullmatch(r"\s*[-+\d.,]+\s*", cell)) for cell in cells) > 1
        ):
            raise LabelError(path, f"line {line} is a row above the header; move the header to the top")
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    for cells in rows:
        line = start + rows.line_num
        if "".join(cells[len(header) :]).strip():
            raise LabelError(path, f"line {line} has more cells than the header")
        if cells != header and "".join(cells).strip():
            yield line, [cell.strip() for cell in cells] + [""] * (len(header) - len(cells))


def _find_header(path: Path, lines: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    fewest = list(columns.required)
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            missing = [name for name in columns.required if name not in columns.positions(cells)]
            if not missing:
                return number, delimiter, cells
            fewest = min(fewest, missing, key=len)
    raise MissingHeaderError(path, f"it has no header with the columns {', '.join(fewest)}")

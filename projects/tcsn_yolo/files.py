"""Writing files safely: a crash never leaves half of one, and text in a CSV stays text."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

WORK_ROOT = Path("work_dirs")
STAGING_PREFIX = ".partial-"
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[-+=@\t\r]")


@contextmanager
def atomic_path(target: Path, durable: bool = True) -> Iterator[Path]:
    """Yields a free path; the file or folder made there becomes `target` if the block succeeds.

    A file replaces an existing file. A folder replaces only an empty folder. A `durable` file also
    survives a power cut, at the price of waiting for the disk.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=target.parent))
    try:
        partial = staging / target.name
        yield partial
        if durable and partial.is_file():
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
        partial.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def write_text(target: Path, text: str) -> None:
    with atomic_path(target) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(target: Path, content: object) -> None:
    write_text(target, json.dumps(content, indent=1) + "\n")


def to_spreadsheet(cell: object) -> object:
    """Makes text in a CSV cell stay text."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def from_spreadsheet(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

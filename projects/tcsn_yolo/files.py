"""Writing files safely: none is left half written, none of the user's is replaced, and text stays text."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tcsn_yolo.errors import UserError

WORK_ROOT = Path("work_dirs")
STAGING_PREFIX = ".partial-"
_LEDGER = ".tcsn-yolo-written"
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
        if partial.is_file() and (ledger := target.with_name(_LEDGER)).is_file():
            with ledger.open("ab") as entries:
                entries.write(_fingerprint(partial) + b"\n")
        partial.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def claim(targets: Iterable[Path], option: str) -> None:
    """Refuses targets that are the user's files, and has `atomic_path` note from now on which are ours.

    Args:
        option: The command's option that chooses another folder.
    """
    targets = list(targets)
    ours = written_by_us(targets)
    if taken := [path for path in targets if os.path.lexists(path) and path not in ours]:
        more = f" and {len(taken) - 1} more files" if len(taken) > 1 else ""
        raise UserError(
            f"This would overwrite {taken[0]}{more}, which no earlier run is known to have written. "
            f"Choose another {option}."
        )
    for folder in {path.parent for path in targets}:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _LEDGER).touch()


def written_by_us(files: Iterable[Path]) -> set[Path]:
    """Those that were written into a claimed folder, and have not been changed since."""

    @cache
    def entries(ledger: Path) -> set[bytes]:
        return set(ledger.read_bytes().split()) if ledger.is_file() else set()

    return {
        file
        for file in files
        if file.is_file() and (known := entries(file.with_name(_LEDGER))) and _fingerprint(file) in known
    }


def _fingerprint(file: Path) -> bytes:
    digest = hashlib.sha256(os.fsencode(file.name))
    with file.open("rb") as content:
        while chunk := content.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()[:32].encode()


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

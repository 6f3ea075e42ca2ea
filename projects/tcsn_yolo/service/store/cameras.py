"""What each camera has learned: a small row that follows every look, and a file for each view."""

import hashlib
import json
import logging
import re
import shutil
import time
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tcsn_yolo.files import STAGING_PREFIX, atomic_path
from tcsn_yolo.inference.saved import Saved
from tcsn_yolo.service.store.database import Change, Database
from tcsn_yolo.service.store.writer import Writer

FORGET_SECONDS = 7 * 86_400
# A young history changes fast, so it is saved after 1, 2, 4 and 8 minutes.
_SHORTEST_WAIT, _LONGEST_WAIT = 60, 900
_SMALLEST_IMAGE = 1000
_FOLDER = re.compile(r"[0-9a-f]{24}")
_HEADING = "heading.json"

log = logging.getLogger(__name__)


@dataclass
class _Copy:
    """What the disk has of one part of a camera's state."""

    born: float
    seconds: float
    revision: int


class Memory:
    """One camera's place in the store."""

    def __init__(self, source: str, part: str, folder: Path, database: Database, writer: Writer) -> None:
        self.key = _stored(source), _stored(part)
        self._folder = folder / _digest(self.key)
        self._database, self._writer = database, writer
        self._copies: dict[str, _Copy] = {}

    def row(self, state: object) -> Change:
        values = [*self.key, time.time(), json.dumps(state)]
        return Change(self.key, "REPLACE INTO cameras VALUES (?, ?, ?, ?)", values)

    def load_views(self, seconds: float) -> dict[str, Saved]:
        parts = {}
        for file in self._folder.glob("*.npz"):
            try:
                with file.open("rb") as content, np.load(content) as stored:
                    arrays = {name: _recast(stored[name], np.float16, np.float32) for name in stored}
                name, revision, data = json.loads(str(arrays.pop(_HEADING)))
            except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
                log.warning("%s is damaged, so that view is learned again", file)
                self._writer.do(file, partial(file.unlink, missing_ok=True))
            else:
                parts[name] = Saved(revision, data, arrays)
                self._copies[name] = _Copy(seconds - _LONGEST_WAIT, seconds - _LONGEST_WAIT / 2, revision)
        return parts

    def save_views(self, parts: Mapping[str, Saved], seconds: float, at_once: bool = False) -> None:
        """Writes the parts that have changed and are due. A view that is seen only once is never due."""
        for name in self._copies.keys() - parts.keys():
            del self._copies[name]
            self._writer.do(self._file(name), partial(self._file(name).unlink, missing_ok=True))
        for name, part in parts.items():
            is_new = name not in self._copies
            copy = self._copies.setdefault(name, _Copy(seconds, seconds, part.revision))
            wait = min(max(copy.seconds - copy.born, _SHORTEST_WAIT), _LONGEST_WAIT)
            if (is_new and at_once) or (
                part.revision != copy.revision and (at_once or seconds - copy.seconds >= wait)
            ):
                copy.seconds, copy.revision = seconds, part.revision
                self._writer.do(self._file(name), partial(self._write, name, part))

    def forget(self) -> None:
        self._database.write(
            [Change(self.key, "DELETE FROM cameras WHERE source = ? AND part = ?", self.key)]
        )
        self._writer.do(self._folder, partial(shutil.rmtree, self._folder, ignore_errors=True))

    def _file(self, name: str) -> Path:
        return self._folder / f"{_digest(name)}.npz"

    def _write(self, name: str, part: Saved) -> None:
        arrays = {key: _recast(array, np.float32, np.float16) for key, array in part.arrays.items()}
        arrays[_HEADING] = json.dumps([name, part.revision, part.data])
        with atomic_path(self._file(name), durable=False) as path:
            np.savez(path, **arrays)


class Cameras:
    def __init__(self, folder: Path, database: Database, writer: Writer) -> None:
        self._folder, self._database, self._writer = folder / "views", database, writer

    def memory(self, source: str, part: str) -> Memory:
        return Memory(source, part, self._folder, self._database, self._writer)

    def states(self, source: str) -> dict[str, Any]:
        """The rows of a source's cameras, by their parts."""
        rows = self._database.read("SELECT part, state FROM cameras WHERE source = ?", _stored(source))
        return {json.loads(part): json.loads(state) for part, state in rows}

    def tidy(self, sources: Collection[str]) -> None:
        """Forgets sources that have not been watched for a week, and what a kill left half written."""
        for source, part, saved in self._database.read("SELECT source, part, saved FROM cameras"):
            if json.loads(source) not in sources and time.time() - saved > FORGET_SECONDS:
                self.memory(json.loads(source), json.loads(part)).forget()
        for path in self._folder.glob(f"*/{STAGING_PREFIX}*"):
            if _FOLDER.fullmatch(path.parent.name):
                shutil.rmtree(path, ignore_errors=True)


def _recast(array: Any, old: type, new: type) -> Any:
    """Images lose nothing that matters at half precision, and wear the disk half as much."""
    return array.astype(new) if array.dtype == old and array.size > _SMALLEST_IMAGE else array


def _stored(name: str) -> str:
    """SQLite takes only Unicode, and a folder's name need not be that."""
    return json.dumps(name)


def _digest(name: object) -> str:
    return hashlib.sha256(json.dumps(name).encode()).hexdigest()[:24]

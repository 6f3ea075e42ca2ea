"""What each camera has learned: a small row that follows every look, its views, and its last frames.

A view's history is megabytes, so it is written seldom. At a start, the later frames bring it up to date.
"""

import hashlib
import json
import logging
import math
import re
import shutil
import time
import zipfile
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tcsn_yolo.files import STAGING_PREFIX, atomic_path
from tcsn_yolo.inference.saved import Saved
from tcsn_yolo.service.clock import Moment
from tcsn_yolo.service.store.database import Change, Database
from tcsn_yolo.service.store.writer import Writer, write_bytes

FORGET_SECONDS = 7 * 86_400
CHECKPOINT_SECONDS = 900
_RETRY_SECONDS = 60
_SMALLEST_IMAGE = 1000
_FOLDER = re.compile(r"[0-9a-f]{24}")
_FRAME = re.compile(r"(-?\d+(?:\.\d+)?)_(-?\d+)_(\w+)\.jpg")
_HEADING = "heading.json"

log = logging.getLogger(__name__)


class Kept(NamedTuple):
    """A clean frame, as JPEG."""

    moment: Moment
    view: str
    content: bytes | Path


class Memory:
    """One camera's place in the store."""

    def __init__(self, source: str, part: str, folder: Path, database: Database, writer: Writer) -> None:
        self.key = _stored(source), _stored(part)
        self.id = _digest(self.key)
        self._folder = folder / self.id
        self._database, self._writer = database, writer
        self.checkpoint = -math.inf
        """The camera's time when its views were last written."""
        self._unsaved: dict[str, int] = {}
        self._saved: set[str] = set()
        self._on_disk: dict[str, int] = {}
        """The revisions. After the start, only the writer's thread uses it."""

    def row(self, state: object) -> Change:
        values = [*self.key, time.time(), json.dumps(state)]
        return Change(self.key, "REPLACE INTO cameras VALUES (?, ?, ?, ?)", values)

    def load_views(self) -> dict[str, Saved]:
        parts = {}
        for file in self._folder.glob("*.npz"):
            try:
                with file.open("rb") as content, np.load(content) as stored:
                    arrays = {name: _recast(stored[name], np.float16, np.float32) for name in stored}
                name, revision, seconds, data = json.loads(str(arrays.pop(_HEADING)))
            except OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile:
                log.warning("%s is damaged, so that view is learned again", file)
                self._writer.do(file, partial(file.unlink, missing_ok=True))
            else:
                parts[name], self._on_disk[name] = Saved(revision, data, arrays), revision
                self.checkpoint = max(self.checkpoint, seconds)
        self._saved = set(parts)
        return parts

    def save_views(self, parts: Mapping[str, Saved], seconds: float) -> None:
        """Call it after each look. It writes when that is due, or a new view has been seen twice."""
        self._unsaved = {
            name: self._unsaved.get(name, parts[name].revision) for name in parts.keys() - self._saved
        }
        # Without its view, a restart would take a plume that has alarmed for a new one.
        has_news = any(parts[name].revision != first for name, first in self._unsaved.items())
        if has_news or abs(seconds - self.checkpoint) >= CHECKPOINT_SECONDS:
            self.checkpoint = seconds
            self._saved = set(parts)
            self._writer.do(self._folder, partial(self._checkpoint, parts, seconds))

    def load_frames(self) -> list[Kept]:
        names = ((file, _FRAME.fullmatch(file.name)) for file in self._folder.glob("*.jpg"))
        return sorted(
            Kept(Moment(float(name[1]), float(name[2])), name[3], file) for file, name in names if name
        )

    def save_frame(self, moment: Moment, view: str, jpeg: bytes) -> Path:
        path = self._folder / f"{moment.seconds!r}_{moment.taken:.0f}_{view}.jpg"
        self._writer.do(path, partial(write_bytes, path, jpeg), len(jpeg))
        return path

    def drop_frame(self, path: Path) -> None:
        self._writer.do(("drop", path), partial(path.unlink, missing_ok=True))

    def forget(self) -> None:
        self._database.write(
            [Change(self.key, "DELETE FROM cameras WHERE source = ? AND part = ?", self.key)]
        )
        self._writer.do(self._folder, partial(shutil.rmtree, self._folder, ignore_errors=True))

    def _file(self, name: str) -> Path:
        return self._folder / f"{_digest(name)}.npz"

    def _checkpoint(self, parts: Mapping[str, Saved], seconds: float) -> None:
        try:
            self._write_views(parts, seconds)
        except OSError:
            self.checkpoint = seconds - CHECKPOINT_SECONDS + _RETRY_SECONDS
            raise

    def _write_views(self, parts: Mapping[str, Saved], seconds: float) -> None:
        for name in self._on_disk.keys() - parts.keys():
            self._file(name).unlink(missing_ok=True)
            del self._on_disk[name]
        for name, part in parts.items():
            if self._on_disk.get(name) != part.revision:
                arrays = {key: _recast(array, np.float32, np.float16) for key, array in part.arrays.items()}
                arrays[_HEADING] = json.dumps([name, part.revision, seconds, part.data])
                with atomic_path(self._file(name), durable=False) as path:
                    np.savez(path, **arrays)
                self._on_disk[name] = part.revision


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

"""A folder that one camera or several fill up."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterable
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from tcsn_yolo.media.cameras import by_camera, camera_folder
from tcsn_yolo.media.folders import find_files
from tcsn_yolo.media.images import IMAGE_SUFFIXES, PICTURE_SUFFIXES, ImageError, decode_reduced, read_bytes
from tcsn_yolo.media.times import name_order, stated_times
from tcsn_yolo.media.video import VIDEO_SUFFIXES
from tcsn_yolo.service.sources.frames import Failure, Feed, Frame, Part, Parts, Skipped, padded

POLL_SECONDS = 1.0
CATCH_UP_SECONDS = 60.0
"""After so long on one listing, only each camera's newest files are still looked at."""
_NEWEST = 10
_BACKLOG_SECONDS = 1800
_KNOWN_SECONDS = 86_400
_PATIENCE_SECONDS = 30.0
_COPY_SECONDS = 5
# Earlier files show which names are cameras, and which numbers in them are times.
_EXAMPLES, _EXAMPLES_UNTIL_TOLD_APART, _EXAMPLES_AT_START = 4, 64, 2000

log = logging.getLogger(__name__)


class _Mark(NamedTuple):
    written: float
    size: int


def by_part(files: Iterable[Path], root: Path) -> dict[Part, list[Path]]:
    return {
        Part("/".join(key.folder.relative_to(root).parts), key.prefix): own
        for key, own in by_camera(files, root).items()
    }


class Folder:
    def __init__(self, root: Path, skip: Path, zone: tzinfo | None) -> None:
        self._root, self._skip, self._zone = root, skip, zone
        self._done: dict[Path, _Mark] = {}
        self._backlog: dict[Path, _Mark] | None = None
        self._broken_since: dict[Path, float] = {}
        self._examples: dict[Path, list[Path]] = {}
        self._unread: set[str] = set()
        self._last: dict[Path, tuple[int, float]] = {}

    def frames(self, stop: threading.Event) -> Feed:
        """New and rewritten files. Those of the last half hour count as new."""
        while not stop.is_set():
            started, pause = time.thread_time(), POLL_SECONDS
            try:
                present = self.listing()
                # Listing a huge folder must not take up a core.
                pause = max(pause, 20 * (time.thread_time() - started))
            except OSError as error:
                yield Failure(f"{error.filename or self._root}: {error.strerror}")
            else:
                yield from self._news(present)
            stop.wait(pause)

    def listing(self) -> dict[Path, _Mark]:
        files = list(find_files(self._root, PICTURE_SUFFIXES | VIDEO_SUFFIXES, self._skip))
        counts = Counter(file.suffix.lower() for file in files)
        for suffix in counts.keys() - IMAGE_SUFFIXES - self._unread:
            self._unread.add(suffix)
            log.warning(
                "%s: %d %s files are not watched, nor will later ones be.", self._root, counts[suffix], suffix
            )
        marks = ((file, _mark(file)) for file in files if file.suffix.lower() in IMAGE_SUFFIXES)
        return {file: mark for file, mark in marks if mark}

    def _news(self, present: dict[Path, _Mark]) -> Feed:
        if self._backlog is None:
            ages = {file: time.time() - mark.written for file, mark in present.items()}
            self._done = {file: present[file] for file in present if ages[file] > _BACKLOG_SECONDS}
            self._backlog = {file: present[file] for file in present if file not in self._done}
            # A camera that stopped yesterday should be missed.
            recent = sorted(
                (file for file in present if ages[file] < _KNOWN_SECONDS), key=present.__getitem__
            )
            yield Parts(list(self._group(recent[-_EXAMPLES_AT_START:])))
        self._done = {file: mark for file, mark in self._done.items() if present.get(file) == mark}
        self._broken_since = {file: since for file, since in self._broken_since.items() if file in present}
        fresh = {file: mark for file, mark in present.items() if file not in self._done}
        if not fresh:
            return
        queues = {
            part: queue
            for part, files in self._group(sorted(fresh, key=fresh.__getitem__)).items()
            if (queue := self._newest_first(files, fresh))
        }
        yield Parts(list(queues))
        deadline = time.monotonic() + CATCH_UP_SECONDS
        # The cameras take turns.
        while queues := {part: queue for part, queue in queues.items() if queue}:
            for part, queue in queues.items():
                if time.monotonic() > deadline and (skipped := queue[_NEWEST:]):
                    self._done.update((file, fresh[file]) for _, file in skipped)
                    del queue[_NEWEST:]
                    yield Skipped(len(skipped))
                stated, file = queue.pop()
                yield from self._read(part, file, fresh[file], stated)
                if file not in self._done:
                    queue.clear()

    def _group(self, files: list[Path]) -> dict[Part, list[Path]]:
        """The files, with some earlier ones of the same subfolders."""
        folders = {camera_folder(file, self._root) for file in files}
        earlier = [file for folder in folders for file in self._examples.pop(folder, ())]
        groups = by_part(dict.fromkeys([*earlier, *files]), self._root)
        for part, own in groups.items():
            count = _EXAMPLES if part.prefix else _EXAMPLES_UNTIL_TOLD_APART
            self._examples.setdefault(self._root / part.folder, []).extend(own[-count:])
        return groups

    def _newest_first(self, files: list[Path], fresh: dict[Path, _Mark]) -> list[tuple[float | None, Path]]:
        if not (new := [file for file in files if file in fresh]):
            return []
        stated = stated_times([*[file for file in files if file not in fresh][-_EXAMPLES:], *new], self._zone)
        new.sort(key=lambda file: (stated.get(file, fresh[file].written), name_order(file)), reverse=True)
        return [(stated.get(file), file) for file in new]

    def _read(self, part: Part, file: Path, mark: _Mark, stated: float | None) -> Feed:
        """A file that does not decode may still be being written, and is left for the next listing."""
        try:
            content = read_bytes(file)
            decode_reduced(file, padded(content), lambda _: 1)
        except ImageError as error:
            since = self._broken_since.setdefault(file, time.monotonic())
            if max(time.monotonic() - since, time.time() - mark.written) > _PATIENCE_SECONDS:
                self._done[file] = mark
                yield Failure(str(error), part)
            return
        self._done[file] = _mark(file) or mark
        self._broken_since.pop(file, None)
        folder = self._root / str(part)
        (last, written), self._last[folder] = self._last.get(folder, (0, 0.0)), (hash(content), mark.written)
        # Many cameras also store each frame as latest.jpg.
        if stated is None and last == hash(content) and abs(mark.written - written) < _COPY_SECONDS:
            return
        is_backlog = self._backlog is not None and self._backlog.pop(file, None) == mark
        yield Frame(str(file), content, mark.written, stated, part, is_backlog=is_backlog)


def _mark(file: Path) -> _Mark | None:
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    return _Mark(status.st_mtime, status.st_size)

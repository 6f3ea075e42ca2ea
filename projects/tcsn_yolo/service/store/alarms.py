"""Each alarm's row, picture and clean frames, within a limit on disk."""

import json
import logging
import re
import shutil
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from tcsn_yolo.alarms.events import Alarm, Located, PlumeEvent
from tcsn_yolo.data import alarms as layout
from tcsn_yolo.service.store.database import Change, plume_row
from tcsn_yolo.service.store.review import Review
from tcsn_yolo.service.store.writer import Writer, write_bytes
from tcsn_yolo.service.vitals import Vitals

# Only files with such names are ever deleted.
_NAME = re.compile(r"[\w-]+_-?\d+_([0-9a-f]{32})")

Pictures = Mapping[str, "Future[Path | None]"]
"""Those that are being saved, by their alarms' ids."""

log = logging.getLogger(__name__)


def file_name(alarm: PlumeEvent) -> str:
    return layout.file_name(alarm.camera, alarm.time, alarm.id)


class Alarms:
    """The oldest alarms go first, but those with a verdict stay while they fill under half of the room."""

    def __init__(
        self, folder: Path, most_bytes: float, review: Review, writer: Writer, vitals: Vitals
    ) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        self._review, self._writer, self._vitals = review, writer, vitals
        self._sizes: dict[str, int] = {}
        """Oldest first. Only the writer's thread uses it."""
        writer.do("measure", self._measure)

    def row(self, message: Mapping[str, Any]) -> list[Change]:
        """What an event changes in the table of alarms."""
        key, text = (message["event"], message["id"]), json.dumps(message)
        if message["event"] == Alarm.kind:
            return [plume_row("alarms", message)]
        if message["event"] == Located.kind:
            sql = "UPDATE alarms SET alarm = json_set(alarm, '$.located', json(?)) WHERE id = ?"
            return [Change((*key, alarm), sql, [text, alarm]) for alarm in message["alarms"]]
        if "box" in message:
            return [Change(key, "UPDATE alarms SET ending = ? WHERE id = ?", [text, message["id"]])]
        return []

    def save_picture(self, name: str, jpeg: bytes) -> Future[Path | None]:
        """On a thread of its own, as the alarm waits a moment for it."""
        saved: Future[Path | None] = Future()
        path = layout.picture_file(self._folder, name)

        def save() -> None:
            try:
                path.write_bytes(jpeg)
            except OSError as error:
                log.error("An alarm's picture was not saved: %s", error)
                with suppress(OSError):
                    path.unlink()
                saved.set_result(None)
            else:
                saved.set_result(path)
                self._writer.do(path, lambda: self._count(name, len(jpeg)))

        self._vitals.start(save)
        return saved

    def save_frame(self, name: str, taken: float, content: bytes | Path) -> None:
        path = layout.frames_folder(self._folder, name) / f"{taken:.0f}.jpg"

        def save() -> None:
            try:
                jpeg = content if isinstance(content, bytes) else content.read_bytes()
            except FileNotFoundError:
                # It came while the disk was full.
                return
            # This makes room first.
            self._count(name, len(jpeg))
            try:
                write_bytes(path, jpeg)
            except OSError:
                self._count(name, -len(jpeg))
                raise

        self._writer.do(path, save, len(content) if isinstance(content, bytes) else 0)

    def _measure(self) -> None:
        found = [*self._folder.glob("*.jpg"), *self._folder.glob("frames/*")]
        for path in sorted((path for path in found if _NAME.fullmatch(path.stem)), key=_written):
            files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
            self._sizes[path.stem] = self._sizes.get(path.stem, 0) + sum(
                file.stat().st_size for file in files
            )

    def _count(self, name: str, size: int) -> None:
        # An alarm that still gets frames is among the newest.
        self._sizes[name] = self._sizes.pop(name, 0) + size
        if (excess := sum(self._sizes.values()) - self._most_bytes) <= 0:
            return
        for oldest in self._spare(name):
            self._review.forget(_id(oldest))
            layout.picture_file(self._folder, oldest).unlink(missing_ok=True)
            shutil.rmtree(layout.frames_folder(self._folder, oldest), ignore_errors=True)
            if (excess := excess - self._sizes.pop(oldest)) <= 0:
                break

    def _spare(self, growing: str) -> list[str]:
        """The other alarms, in the order in which they go."""
        room, spared = self._most_bytes / 2, set()
        for name, size in reversed(self._sizes.items()):
            if _id(name) in self._review.judged and (room := room - size) >= 0:
                spared.add(name)
        return sorted((name for name in self._sizes if name != growing), key=spared.__contains__)


def _id(name: str) -> str:
    return name.rpartition("_")[2]


def _written(path: Path) -> float:
    return path.stat().st_mtime

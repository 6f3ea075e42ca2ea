"""A durable queue of events for each receiver."""

import json
import logging
import threading
import uuid
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tcsn_yolo.service.store.database import Change, Database

MOST_WAITING = 10_000
_MOST_REFUSED = 1000
_FORMAT_1_FILES = "outbox/" + "[0-9]" * 12 + "-*.json"
_SAVING_SECONDS = 2

log = logging.getLogger(__name__)


class Letter(NamedTuple):
    name: str
    message: dict[str, Any]

    @classmethod
    def of(cls, message: dict[str, Any]) -> Letter:
        return cls(uuid.uuid4().hex, message)


class Queue:
    """Works from memory, and keeps the store in step if it has a `key`."""

    def __init__(self, database: Database, key: str | None) -> None:
        self._database, self._key = database, key
        self._letters = deque(_stored(database, key))
        self._changed = threading.Condition()
        self._is_closed = False

    def __len__(self) -> int:
        return len(self._letters)

    def saving(self, letter: Letter) -> list[Change]:
        """For the caller's own transaction, which comes before `add`."""
        sql = "INSERT OR IGNORE INTO outbox (receiver, letter, event) VALUES (?, ?, ?)"
        return self._change(letter, sql, json.dumps(letter.message))

    def add(self, letter: Letter) -> None:
        with self._changed:
            self._letters.append(letter)
            if len(self._letters) > MOST_WAITING:
                minor = (old for old in self._letters if old.message["event"] != "alarm")
                self.remove(dropped := next(minor, self._letters[0]))
                log.error("Over %d events wait, so one is dropped: %s", MOST_WAITING, dropped.message)
            self._changed.notify()

    def wait(self) -> Letter | None:
        """The oldest letter, which stays in the queue. None once the queue is closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._letters or self._is_closed)
            return self._letters[0] if self._letters else None

    def remove(self, letter: Letter) -> None:
        self._end(letter, self._change(letter, "DELETE FROM outbox WHERE receiver = ? AND letter = ?"))

    def refuse(self, letter: Letter, reason: str) -> None:
        sql = "REPLACE INTO outbox (receiver, letter, event, refusal) VALUES (?, ?, ?, ?)"
        trim = (
            "DELETE FROM outbox WHERE rowid IN "
            "(SELECT rowid FROM outbox WHERE refusal IS NOT NULL ORDER BY rowid DESC LIMIT -1 OFFSET ?)"
        )
        kept = self._change(letter, sql, json.dumps(letter.message), reason)
        self._end(letter, [*kept, Change(trim, trim, [_MOST_REFUSED])])

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def _end(self, letter: Letter, changes: list[Change]) -> None:
        self._database.write(changes)
        with self._changed:
            if letter in self._letters:
                self._letters.remove(letter)

    def _change(self, letter: Letter, sql: str, *values: object) -> list[Change]:
        return [Change((self._key, letter.name), sql, (self._key, letter.name, *values))] if self._key else []


def open_queues(database: Database, keys: Sequence[str | None]) -> list[Queue]:
    """The events of a receiver that is gone pass to new ones of its kind, as when an address is mended."""
    queues = [Queue(database, key) for key in keys]
    known = {key for (key,) in database.read("SELECT key FROM receivers")}
    changes = [Change(key, "INSERT OR IGNORE INTO receivers VALUES (?)", [key]) for key in keys if key]
    for gone in sorted(known - set(keys)):
        heirs = [
            queue
            for key, queue in zip(keys, queues, strict=True)
            if key and key not in known and _kind(key) == _kind(gone)
        ]
        letters = _stored(database, gone)
        if letters and not heirs:
            log.warning("%d events wait for a receiver that is not given now (%s)", len(letters), _kind(gone))
            continue
        changes += _hand_over(letters, heirs)
        changes += [
            Change((sql, gone), sql, [gone])
            for sql in (
                "DELETE FROM outbox WHERE receiver = ? AND refusal IS NULL",
                "DELETE FROM receivers WHERE key = ?",
            )
        ]
    database.write(changes)
    return queues


def import_format_1(folder: Path, database: Database, queues: Sequence[Queue]) -> None:
    """Release 0.3.0 kept each unsent event of its webhook as a file. It goes once the store has it."""
    letters: dict[Path, Letter] = {}
    for file in sorted(folder.glob(_FORMAT_1_FILES)) if queues else ():
        try:
            message = json.loads(file.read_bytes())
        except OSError, ValueError:
            message = None
        match message:
            case {"event": str(), "camera": str(), "time": int() | float() as time} if abs(time) < 1e11:
                letters[file] = Letter(file.stem, message)
            case _:
                log.error("%s is not an event, and is left unsent", file)
    if letters and database.write(_hand_over(list(letters.values()), queues), True).wait(_SAVING_SECONDS):
        for file in letters:
            try:
                file.unlink()
            except OSError as error:
                log.warning("An old event will be sent again at the next start: %s", error)


def _hand_over(letters: Sequence[Letter], queues: Sequence[Queue]) -> list[Change]:
    changes = []
    for queue in queues:
        for letter in letters:
            changes += queue.saving(letter)
            queue.add(letter)
    return changes


def _stored(database: Database, key: str | None) -> list[Letter]:
    sql = "SELECT letter, event FROM outbox WHERE receiver = ? AND refusal IS NULL ORDER BY rowid"
    return [Letter(name, json.loads(event)) for name, event in database.read(sql, key)]


def _kind(key: str) -> str:
    return key.partition(":")[0]

"""The locked, versioned SQLite file. It is read at the start, and written by a thread of its own."""

import json
import logging
import shutil
import sqlite3
import threading
import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tcsn_yolo.data.alarms import DATABASE, FORMAT_VERSION
from tcsn_yolo.errors import UserError
from tcsn_yolo.service.vitals import Vitals

RETRY_SECONDS = 1.0
_PART = "The store"
_RESERVE_BYTES = 2_000_000
# What each format adds to the one before. Format 1 had no database.
_UPGRADES = {
    2: """
CREATE TABLE cameras (source TEXT, part TEXT, saved REAL, state TEXT, PRIMARY KEY (source, part));
CREATE TABLE alarms (id TEXT PRIMARY KEY, camera TEXT, time REAL, alarm TEXT, ending TEXT);
CREATE INDEX alarms_by_time ON alarms (time);
CREATE TABLE receivers (key TEXT PRIMARY KEY);
CREATE TABLE outbox (receiver TEXT, letter TEXT, event TEXT, refusal TEXT, UNIQUE (receiver, letter));
""",
    3: """
CREATE TABLE held (id TEXT PRIMARY KEY, camera TEXT, time REAL, alarm TEXT, ending TEXT);
CREATE INDEX held_by_time ON held (time);
CREATE VIEW raised AS SELECT * FROM alarms UNION ALL SELECT * FROM held;
CREATE TABLE details (id TEXT PRIMARY KEY, memory TEXT, view TEXT, appearances BLOB);
CREATE TABLE verdicts (id TEXT PRIMARY KEY, verdict TEXT, time REAL, until REAL);
CREATE TABLE masks (id TEXT PRIMARY KEY, memory TEXT, view TEXT, box TEXT);
""",
}

log = logging.getLogger(__name__)


class Change(NamedTuple):
    key: Hashable
    """A later change with the same key makes this one needless."""
    sql: str
    values: Sequence[object] = ()


def plume_row(table: str, message: Mapping[str, Any]) -> Change:
    """A new row of `alarms` or `held`."""
    values = [message["id"], json.dumps(message["camera"])[1:-1], message["time"], json.dumps(message)]
    return Change(
        (message["event"], message["id"]), f"REPLACE INTO {table} VALUES (?, ?, ?, ?, NULL)", values
    )


class Database:
    """While the disk fails, changes wait in memory."""

    def __init__(self, folder: Path, vitals: Vitals) -> None:
        self.path = folder / DATABASE
        self._vitals = vitals
        self._lock: sqlite3.Connection | None = None
        self._connection: sqlite3.Connection | None = None
        self._waiting: dict[Hashable, Change] = {}
        self._urgent: list[threading.Event] = []
        self._changed = threading.Condition()
        self._in_use = threading.Lock()
        self._is_closing = False
        self.is_failing = False
        self._commit([], durable=False)
        self._thread = vitals.start(self._run)

    def read(self, sql: str, *values: object) -> list[Any]:
        with self._in_use:
            return self._connection.execute(sql, values).fetchall() if self._connection else []

    def write(self, changes: Iterable[Change], durable: bool = False) -> threading.Event:
        """One transaction, after all earlier ones. The result is set once a `durable` one is on the disk."""
        done = threading.Event()
        with self._changed:
            self._waiting.update((change.key, change) for change in changes)
            self._urgent += [done] * durable
            self._changed.notify()
        return done

    def close(self, seconds: float) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(seconds)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._urgent or self._is_closing)
                changes, urgent, is_last = self._waiting, self._urgent, self._is_closing
                self._waiting, self._urgent = {}, []
            if self._commit(changes.values(), durable=bool(urgent)):
                for done in urgent:
                    done.set()
            elif not is_last:
                with self._changed:
                    self._waiting, self._urgent = {**changes, **self._waiting}, urgent + self._urgent
                    self._changed.wait_for(lambda: self._is_closing, RETRY_SECONDS)
            if is_last:
                break
        with self._in_use:
            for connection in filter(None, (self._connection, self._lock)):
                connection.close()
            self._connection = None

    def _commit(self, changes: Iterable[Change], durable: bool) -> bool:
        try:
            with self._in_use, self._vitals.task(_PART):
                self._connection = connection = self._connection or self._open()
                connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                with connection:
                    for change in changes:
                        connection.execute(change.sql, change.values)
        except (OSError, sqlite3.OperationalError) as error:
            self._vitals.fails(_PART, f"{error}; until it works, a restart loses what is new")
            self.is_failing = True
        else:
            self._vitals.works(_PART)
            self.is_failing = False
        return not self.is_failing

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = self._lock or _take_lock(self.path.with_suffix(".lock"))
        try:
            return _connect(self.path, "NORMAL")
        except sqlite3.OperationalError:
            # Letting other programs read needs a file of its own, for which a full disk has no room.
            return _connect(self.path, "EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            kept = self.path.replace(self.path.with_name(f"damaged-{time.time():.0f}-{DATABASE}"))
            log.error("The store is damaged (%s). It is kept as %s, and a new one begins.", error, kept)
            return _connect(self.path, "NORMAL")


def _take_lock(path: Path) -> sqlite3.Connection:
    """SQLite's locks work on every system, and end with their process."""
    lock = sqlite3.connect(path, timeout=0, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        if "locked" not in str(error):
            raise
        raise UserError(f"Another watch is using {path.parent}. Give this one its own --out.") from None
    return lock


def _connect(path: Path, locking: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    try:
        connection.execute(f"PRAGMA locking_mode = {locking}")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise UserError(f"{path} has format {version}, so it needs a newer tcsn-yolo.")
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 200")
        for newer, script in _UPGRADES.items():
            if newer > version:
                connection.executescript(f"BEGIN; {script} PRAGMA user_version = {newer}; COMMIT")
        with closing(connection.execute("PRAGMA quick_check(1)")) as check:
            if (verdict := check.fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
    except BaseException:
        connection.close()
        raise
    with suppress(sqlite3.OperationalError):
        # On a disk that is already full, this would use up what is left.
        if shutil.disk_usage(path.parent).free > 4 * _RESERVE_BYTES:
            _reserve(connection)
    return connection


def _reserve(connection: sqlite3.Connection) -> None:
    """SQLite uses freed space again, so this keeps room for events on a disk that fills up later."""
    connection.executescript(
        f"DROP TABLE IF EXISTS reserve; CREATE TABLE reserve AS SELECT zeroblob({_RESERVE_BYTES});"
        "DROP TABLE reserve"
    )

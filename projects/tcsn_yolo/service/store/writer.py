"""A thread for the store's large files."""

import tempfile
import threading
import time
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path

from tcsn_yolo.files import atomic_path
from tcsn_yolo.service.vitals import Vitals

PROBE_SECONDS = 5.0
_MOST_WAITING_BYTES = 64_000_000
_JOB_BYTES = 1000
_PART = "Saving frames and views"


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path, durable=False) as unfinished:
        unfinished.write_bytes(content)


def probe(folder: Path) -> None:
    """Raises an OSError unless the folder takes a megabyte."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(bytes(10**6))


class Writer:
    """Does jobs in order. One that fails is given up."""

    def __init__(self, folder: Path, vitals: Vitals) -> None:
        self._folder, self._vitals = folder, vitals
        self._jobs: dict[Hashable, tuple[Callable[[], None], int]] = {}
        self._bytes = 0
        self._changed = threading.Condition()
        self._is_closing = False
        self._thread = vitals.start(self._run)

    def do(self, key: Hashable, job: Callable[[], None], size: int = 0) -> None:
        """It replaces a waiting job with the same key. On a disk that hangs, jobs are dropped in the end."""
        with self._changed:
            if key in self._jobs or self._bytes < _MOST_WAITING_BYTES:
                self._bytes += size + _JOB_BYTES - self._jobs.get(key, (job, 0))[1]
                self._jobs[key] = job, size + _JOB_BYTES
                self._changed.notify()

    def close(self, seconds: float) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(seconds)

    def _run(self) -> None:
        # Small jobs succeed on a full disk too, so only a probe shows that it is back.
        next_probe: float | None = None
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._is_closing, next_probe and PROBE_SECONDS)
                if self._is_closing and not self._jobs:
                    return
                job, size = self._jobs.pop(next(iter(self._jobs))) if self._jobs else (None, 0)
                self._bytes -= size
            if job and not self._try(job):
                next_probe = next_probe or time.monotonic() + PROBE_SECONDS
            elif next_probe and time.monotonic() >= next_probe:
                next_probe = time.monotonic() + PROBE_SECONDS
                if self._try(partial(probe, self._folder)):
                    next_probe = None
                    self._vitals.works(_PART)

    def _try(self, job: Callable[[], None]) -> bool:
        try:
            with self._vitals.task(_PART):
                job()
        except OSError as error:
            self._vitals.fails(_PART, error.strerror or "a file was cut short")
            return False
        return True

"""A thread for the store's large files."""

import threading
from collections.abc import Callable, Hashable

from tcsn_yolo.service.store import database
from tcsn_yolo.service.vitals import Vitals

_MOST_WAITING = 2000
_PART = "Saving frames and views"


class Writer:
    """Does jobs in order. One that fails is given up, but for the last, which shows when the disk is back."""

    def __init__(self, vitals: Vitals) -> None:
        self._vitals = vitals
        self._jobs: dict[Hashable, Callable[[], None]] = {}
        self._changed = threading.Condition()
        self._is_closing = False
        self._thread = vitals.start(self._run)

    def do(self, key: Hashable, job: Callable[[], None]) -> None:
        """It replaces a waiting job with the same key."""
        with self._changed:
            if key in self._jobs or len(self._jobs) < _MOST_WAITING:
                self._jobs[key] = job
                self._changed.notify()

    def close(self, seconds: float) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(seconds)

    def _run(self) -> None:
        failed: Callable[[], None] | None = None
        while True:
            with self._changed:
                patience = 5 * database.RETRY_SECONDS if failed else None
                self._changed.wait_for(lambda: self._jobs or self._is_closing, patience)
                if self._is_closing and not self._jobs:
                    return
                job = self._jobs.pop(next(iter(self._jobs))) if self._jobs else failed
            assert job
            try:
                with self._vitals.task(_PART):
                    job()
            except OSError as error:
                failed = job
                self._vitals.fails(_PART, error.strerror)
            else:
                failed = None
                self._vitals.works(_PART)

"""The order in which cameras get the cores."""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import PriorityQueue


class Turns(ThreadPoolExecutor):
    """A pool in which a job may pass those that came a little before it, so that none waits for ever."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._jobs: PriorityQueue[tuple[float, int, Future[None], Callable[[], None]]] = PriorityQueue()
        self._numbers = itertools.count()

    def take(self, job: Callable[[], None], head_start: float) -> Future[None]:
        """Queues the job as if it had come `head_start` seconds ago."""
        future: Future[None] = Future()
        self._jobs.put((time.monotonic() - head_start, next(self._numbers), future, job))
        self.submit(self._run_first).add_done_callback(self._cancel_with)
        return future

    def _run_first(self) -> None:
        *_, future, job = self._jobs.get()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)

    def _cancel_with(self, turn: Future[None]) -> None:
        if turn.cancelled():
            self._jobs.get()[2].cancel()

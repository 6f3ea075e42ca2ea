"""Giving up on work that may hang, as a disk or a receiver can."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait


def within[T](seconds: float, work: Callable[[], T]) -> T:
    """Its result or its error, or else a TimeoutError. What still runs then cannot keep the process alive."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([outcome], seconds).done:
        raise TimeoutError
    return outcome.result()

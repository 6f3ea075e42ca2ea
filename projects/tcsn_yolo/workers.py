"""Spreading work over the cores. Decoders and engines release Python's lock, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# This bounds the memory that large images take while they are decoded.
_MOST_DECODERS = 8


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None, ahead: int = 2
) -> Iterator[Result]:
    """Results in order. Unlike Executor.map it takes only `ahead` items a worker, so memory stays flat."""
    workers = workers or cores()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_files(function: Callable[[Item], Result], files: Iterable[Item]) -> Iterator[Result]:
    """For work that decodes an image and returns little."""
    return map_ahead(function, files, min(cores(), _MOST_DECODERS), ahead=64)

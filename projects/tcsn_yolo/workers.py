"""Spreading work over the cores. Decoders and engines release Python's lock, so threads are enough."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

# This bounds the memory that large images take while they are decoded.
_MOST_DECODERS = 8
_SYSTEM_ROOT = Path("/")


def cores() -> int:
    """The cores that this process may use, within a container's or a service's CPU quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *_quotas(_SYSTEM_ROOT)])


@cache
def _quotas(root: Path) -> list[int]:
    """Those of this process's control groups and their parents, in whole cores."""
    quotas = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 names no controllers. In a container, the process's own group is mounted as the top.
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / ("cpu" if controllers else "") / level
            words = [word for name in names for word in _read(folder / name).split()]
            if len(words) == 2 and all(word.isdecimal() for word in words):
                quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return quotas


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""


def map_ahead[Item, Result](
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


def map_files[Item, Result](function: Callable[[Item], Result], files: Iterable[Item]) -> Iterator[Result]:
    """For work that decodes an image and returns little."""
    return map_ahead(function, files, min(cores(), _MOST_DECODERS), ahead=64)

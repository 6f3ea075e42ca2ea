"""Local times as Unix seconds, also in the hour that comes twice when summer time ends."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime, tzinfo
from itertools import pairwise
from pathlib import Path

_HOUR = 3600
# A camera's file is written within this time of its taking.
_UPLOAD_SECONDS = 600


def to_unix(
    stated: Mapping[Path, datetime], zone: tzinfo | None, written: Callable[[Path], float]
) -> dict[Path, float]:
    """`stated` holds one camera's files in name order. `written` gives the time of a file's writing."""
    times: dict[Path, float] = {}
    nights: dict[date, dict[Path, tuple[float, float]]] = defaultdict(dict)
    for file, time in stated.items():
        first, second = (time.replace(tzinfo=time.tzinfo or zone, fold=fold).timestamp() for fold in (0, 1))
        if first >= second or abs(written(file) - first) < _UPLOAD_SECONDS:
            times[file] = first
        elif abs(written(file) - second) < _UPLOAD_SECONDS:
            times[file] = second
        else:
            nights[time.date()][file] = first, second
    for night in nights.values():
        first_times = {file: pair[0] for file, pair in night.items()}
        start = min(first_times.values())
        around = sorted(time for time in times.values() if abs(time - start) < 3 * _HOUR)
        readings = (
            {file: pair[file in later] for file, pair in night.items()}
            for later in _second_passes(first_times, around, written)
        )
        times |= min(readings, key=lambda reading: _unevenness([*around, *reading.values()]))
    return times


def goes_back_an_hour(stated: Mapping[Path, float], written: Mapping[Path, float]) -> bool:
    """Whether the stated times fall an hour behind those of writing, as they do in the wrong zone."""
    files = sorted(stated, key=written.__getitem__)
    delays = [written[file] - stated[file] for file in files]
    return any(
        stated[files[index]] < stated[files[index - 1]]
        and all(abs(delay - delays[index - 1] - _HOUR) < 30 for delay in delays[index : index + 3])
        for index in range(1, len(files) - 2)
    )


def _second_passes(
    times: Mapping[Path, float], around: Sequence[float], written: Callable[[Path], float]
) -> Iterator[set[Path]]:
    """Guesses at which copied files are of the hour's second pass. `times` take all to be of the first."""
    by_time = sorted(times, key=times.__getitem__)
    # Names with a running number, and copies made in order, show where the clock went back.
    for order in (list(times), sorted(by_time, key=written)):
        steps = [index for index in range(1, len(order)) if times[order[index]] < times[order[index - 1]]]
        if len(steps) == 1:
            yield set(order[steps[0] :])
            return
    yield from (set(), set(times))
    if len(by_time) > 1:
        # Less than an hour of frames: they begin after the widest gap.
        start = max(range(1, len(by_time)), key=lambda n: times[by_time[n]] - times[by_time[n - 1]])
        yield set(by_time[:start])
        # The passes lie between each other.
        yield from (set(by_time[::2]), set(by_time[1::2]))
    if len(around) > 1:
        gap = statistics.median(later - earlier for earlier, later in pairwise(around))
        yield set(times) - _in_step(by_time, times, around, gap, 0)
        yield _in_step(by_time[::-1], times, around, gap, _HOUR)


def _in_step(
    files: Sequence[Path], times: Mapping[Path, float], around: Sequence[float], gap: float, shift: float
) -> set[Path]:
    """The files that keep the beat of the nearest frame outside the hour."""
    last, kept = min(around, key=lambda time: abs(time - times[files[0]] - shift)), set()
    for file in files:
        if abs(abs(times[file] + shift - last) - gap) <= max(1, gap / 20):
            last = times[file] + shift
            kept.add(file)
    return kept


def _unevenness(times: Sequence[float]) -> float:
    gaps = [later - earlier for earlier, later in pairwise(sorted(times))] or [0]
    usual = statistics.median(gaps)
    return sum(abs(gap - usual) for gap in gaps) / max(usual, 1)

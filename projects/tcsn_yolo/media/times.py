"""When a camera's frames were taken: the one reader that `prepare`, `predict` and `watch` share.

`zone` is that of the names and EXIF dates that state none. None is this machine's.
"""

import re
import statistics
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tcsn_yolo.errors import UserError
from tcsn_yolo.media.repeated_hour import goes_back_an_hour, to_unix
from tcsn_yolo.media.stamps import Stamp, date_in_exif, date_in_name, unix_times_in_name

ASSUMED_INTERVAL = 60.0
# Files that were written faster than this were copied, downloaded or cut from a video.
_COPIED_SECONDS = 5
# The model learns a view, and an alarm gathers its evidence, over minutes.
_SHORTEST_SECONDS = 180
_LONGEST_USUAL_GAP = 1800


class PaceError(UserError):
    """Frames whose times the model cannot work with."""


def read_zone(text: object) -> tzinfo:
    """A zone's name, or an offset from UTC. The ValueError does not quote the text."""
    if offset := re.fullmatch(r"(?:UTC)?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?", str(text)):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    try:
        return ZoneInfo(str(text))
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError("It should be a time zone such as Europe/Madrid, UTC or UTC-07:00") from None


def stated_times(files: Sequence[Path], zone: tzinfo | None = None) -> dict[Path, float]:
    """Unix seconds for those of one camera's files whose name, or else EXIF data, states them.

    Seen together, the files show which numbers are times, and their order in the hour that repeats in autumn.
    """
    files = sorted(files, key=name_order)
    stated: dict[Path, datetime] = {}
    readers: list[Callable[[Sequence[Path]], dict[Path, datetime]]] = [
        _dates_in_names,
        lambda rest: _read(rest, lambda file: next(reversed(unix_times_in_name(file)), None)),
        lambda rest: _read(rest, lambda file: next(iter(unix_times_in_name(file)), None)),
        lambda rest: _read(rest, date_in_exif),
    ]
    for reader in readers:
        found = reader([file for file in files if file not in stated])
        # What never changes is a serial number, or the start of a video. Up to 30 frames share a second.
        if len(found) == 1 or len(set(found.values())) > max(1, len(found) / 31):
            stated |= found
    return to_unix({file: stated[file] for file in files if file in stated}, zone, _written)


def stated_time(file: Path, zone: tzinfo | None = None) -> float | None:
    """For a file that has just arrived. Prefer `stated_times` where the camera's other files are known."""
    return stated_times([file], zone).get(file)


def in_time_order(
    files: Sequence[Path], interval: float | None = None, zone: tzinfo | None = None
) -> list[tuple[float, Path]]:
    """One camera's files, each with a time. With `interval`, they are that far apart."""
    files = sorted(files, key=name_order)
    written = {file: _written(file) for file in files}
    stated = stated_times(files, zone)
    if 2 * len(stated) > len(files):
        if interval is None and goes_back_an_hour(stated, written):
            raise PaceError(
                f"{files[0].parent}: the files' times go back by an hour, as when summer time ends. "
                "Name the camera's zone with --timezone."
            )
        # A stray file without a time gets that of its writing.
        times = written | stated
    elif interval is None and _usual_gap(written.values()) >= _COPIED_SECONDS:
        times = written
    else:
        times = dict.fromkeys(files, written[files[0]])
        if interval is None:
            interval = ASSUMED_INTERVAL
            print(
                f"{files[0].parent}: the files do not say when they were taken, so they count as a minute "
                "apart in name order. --interval sets another gap.",
                file=sys.stderr,
            )
    files.sort(key=times.__getitem__)
    if interval is None:
        return [(times[file], file) for file in files]
    return [(times[files[0]] + number * interval, file) for number, file in enumerate(files)]


def check_pace(source: object, times: Sequence[float]) -> None:
    """Raises a PaceError if one camera's recorded frames, at these times, could pass without an alarm."""
    remedy = "give the real seconds between frames with --interval."
    if max(times, default=0) - min(times, default=0) < _SHORTEST_SECONDS:
        raise PaceError(
            f"{source}: its frames span under {_SHORTEST_SECONDS // 60} minutes, too short for the model to "
            f"learn a view and see smoke grow. If it is a time-lapse, {remedy}"
        )
    if (gap := _usual_gap(times)) > _LONGEST_USUAL_GAP:
        raise PaceError(
            f"{source}: its frames are {gap / 60:.0f} minutes apart, too far for the model to compare them. "
            f"If those times are wrong, {remedy}"
        )


def name_order(path: Path) -> list[list[str | int]]:
    """A sort key that puts frame9 before frame10."""
    return [
        [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d{1,100})", part))]
        for part in path.parts
    ]


def _read(files: Sequence[Path], reader: Callable[[Path], Stamp | None]) -> dict[Path, datetime]:
    return {file: stamp.time for file in files if (stamp := reader(file))}


def _dates_in_names(files: Sequence[Path]) -> dict[Path, datetime]:
    stamps = {file: stamp for file in files if (stamp := date_in_name(file))}
    # 20240701_0001, 20240701_0002 and so on are a day's frames, unless they go on from 0059 to 0100.
    numbers = [stamp.number for stamp in stamps.values()]
    if numbers[:3] in ([0, 1, 2], [1, 2, 3]) and 100 not in numbers:
        return {}
    shapes = {_shape(file) for file, stamp in stamps.items() if stamp.number is not None}
    if sum(file not in stamps and _shape(file) in shapes for file in files) > len(stamps) / 10:
        return {}
    if any(stamp.is_numbered for stamp in stamps.values()):
        # Among -0099 and -0101, -0100 is no zone.
        return {file: stamp.time.replace(tzinfo=None) for file, stamp in stamps.items()}
    return {file: stamp.time for file, stamp in stamps.items()}


def _shape(file: Path) -> str:
    return re.sub(r"\d", "0", str(file))


def _written(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except OSError:
        # Reading it later says what is wrong with it.
        return 0.0


def _usual_gap(times: Iterable[float]) -> float:
    gaps = [later - earlier for earlier, later in pairwise(sorted(times))]
    return statistics.median(gaps) if gaps else ASSUMED_INTERVAL

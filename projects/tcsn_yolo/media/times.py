"""When a frame was taken, and the order of a camera's files."""

import re
import statistics
import sys
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from PIL import ExifTags, Image

from tcsn_yolo.media.names import parse_shot

ASSUMED_INTERVAL = 60.0
# Files whose times lie closer than this were written in one go, not by a camera.
_COPIED_SECONDS = 0.5
_DATE = re.compile(
    r"(?<!\d)(20\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)[-_ T]?(\d\d)[-_.:;h]?(\d\d)[-_.:;m]?(\d\d)(?:\d{2,3})?(?!\d)"
)
_UNIX = re.compile(r"(?<![\da-f])(1\d{9})(\d{3})?(?![\da-f])")


def stated_time(path: Path) -> float | None:
    """Unix seconds from the file's name or else its EXIF data. Dates without a zone are local time."""
    if (seconds := parse_shot(path).unix_time) is not None:
        return seconds
    if unix := _UNIX.search(path.stem):
        return int(unix[1]) + int(unix[2] or 0) / 1000
    return _from_date(path.stem) or _from_date(_exif_date(path))


def _from_date(text: str) -> float | None:
    try:
        return datetime(*map(int, match.groups())).timestamp() if (match := _DATE.search(text)) else None  # type: ignore[arg-type]
    except ValueError:
        return None


def _exif_date(path: Path) -> str:
    try:
        with Image.open(path, formats=["JPEG", "TIFF"]) as image:
            return str(image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        # Decoding it later says what is wrong with the file.
        return ""


def name_order(path: Path) -> list[list[str | int]]:
    """A sort key that puts frame9 before frame10."""
    return [
        [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d{1,100})", part))]
        for part in path.parts
    ]


def in_time_order(files: Sequence[Path], interval: float | None = None) -> list[tuple[float, Path]]:
    """One camera's files with their times. With `interval`, they are that far apart in name order."""
    files = sorted(files, key=name_order)
    # Reading a missing file later says what is wrong with it.
    written = [file.stat().st_mtime if file.exists() else 0.0 for file in files]
    if interval is None:
        stated = [stated_time(file) for file in files]
        if 2 * len(set(stated) - {None}) > len(files):
            # A stray file without a time gets that of its writing.
            times = [own or other for own, other in zip(stated, written, strict=True)]
            return sorted(zip(times, files, strict=True), key=lambda timed: timed[0])
        gaps = [later - earlier for earlier, later in pairwise(sorted(written))]
        if not gaps or statistics.median(gaps) >= _COPIED_SECONDS:
            return sorted(zip(written, files, strict=True), key=lambda timed: timed[0])
        interval = ASSUMED_INTERVAL
        print(
            f"{files[0].parent}: the files do not say when they were taken, so they count as a minute apart "
            "in name order. --interval sets another gap.",
            file=sys.stderr,
        )
    return [(written[0] + number * interval, file) for number, file in enumerate(files)]

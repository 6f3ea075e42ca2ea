"""The ways in which a file's name or EXIF data states when its frame was taken."""

import re
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path, PurePath
from typing import NamedTuple

from PIL import ExifTags, Image

from tcsn_yolo.media.names import roboflow_original

# Hours east of Greenwich. CST and IST each name several zones.
_ZONES = dict(z=0, utc=0, gmt=0, cet=1, cest=2, edt=-4, est=-5, mdt=-6, mst=-7, pdt=-7, pst=-8)
# After 12:00, -07 begins an offset and is not the seconds.
# As a look-ahead, so that a serial number which resembles a date cannot hide the date after it.
_DATE = re.compile(
    rf"""(?<!\d)(?=
    (?P<year>20\d\d)(?P<dash>[-_.:/]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)(?:[-_. t/]{{0,3}}|[ _]at[ _])
    (?P<clock>(?P<hour>\d\d|(?<!\d)\d(?=\D))[-_.:;h /]?(?P<minute>\d\d)
        (?:(?!(?<=:\d\d)-)[-_.:;m /]?(?P<second>\d\d)
        (?:(?:[.,]|(?=\d\d\d?(?!\d)))(?P<fraction>\d{{1,9}}))?s?)?)(?!\d)
    (?:[\s_]?(?P<half>[ap]m)(?![a-z]))?
    (?:(?:[ _]?(?:utc|gmt))?(?P<offset>[-+]\d\d[:_-]?\d\d|\+\d\d)(?!\d)
        |[-_ ]?(?P<zone>{"|".join(_ZONES)})(?![a-z\d]))?
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_OFFSET = re.compile(r"([-+])(0\d|1[0-4])[:_-]?(00|30|45)?")
_UNIX = re.compile(r"(?<![\da-f])(1\d{9})(?:\.(\d{1,9})|((?:\d{3}){1,3}))?(?![\da-f])", re.IGNORECASE)


class Stamp(NamedTuple):
    """A time as a name states it.

    Attributes:
        time: Without a zone if the name states none.
        prefix: What comes before it, which often names the camera.
        number: The time of day as one number, if it is written as a frame's number could be.
        is_numbered: It is followed by something like -0017, which is no zone's offset.
    """

    time: datetime
    prefix: str = ""
    number: int | None = None
    is_numbered: bool = False


def date_in_name(path: PurePath) -> Stamp | None:
    """A date and a time of day, which may begin in the folders, as in `2024/07/01/120030.jpg`."""
    stem = _stem(path)
    whole = "/".join([*path.parts[-6:-1], stem])
    return _last_date(stem, 0) or _last_date(whole, len(whole) - len(stem))


def unix_times_in_name(path: PurePath) -> list[Stamp]:
    """Each number that could be Unix seconds, or their thousandths. Some are serial numbers."""
    stem = _stem(path)
    return [
        Stamp(
            datetime.fromtimestamp(float(f"{match[1]}.{match[2] or match[3] or 0}"), UTC),
            stem[: match.start()],
        )
        for match in _UNIX.finditer(stem)
    ]


def date_in_exif(path: Path) -> Stamp | None:
    try:
        with Image.open(path) as image:
            # Without this test, Pillow decodes a whole PNG in search of a late EXIF chunk.
            if image.format == "PNG" and "exif" not in image.info:
                return None
            tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        # Decoding it later says what is wrong with the file.
        return None
    date, fraction, offset = (
        str(tags.get(ExifTags.Base[name], "")).strip("\0 ")
        for name in ("DateTimeOriginal", "SubsecTimeOriginal", "OffsetTimeOriginal")
    )
    return _last_date(f"{date}.{fraction or 0}{offset}", 0)


def _stem(path: PurePath) -> str:
    return roboflow_original(path) or path.stem


def _last_date(text: str, name_start: int) -> Stamp | None:
    """The last valid date that reaches into the name; one with seconds comes before one without."""
    matches = [match for match in _DATE.finditer(text) if match.end("clock") > name_start]
    for match in sorted(matches, key=lambda match: (not match["second"], -match.start())):
        try:
            time = _to_time(match)
        except ValueError:
            continue
        number = int(match["clock"]) if match["clock"].isdecimal() else None
        is_numbered = bool(match["offset"]) and time.tzinfo is None
        return Stamp(time, text[name_start : match.start()], number, is_numbered)
    return None


def _to_time(match: re.Match[str]) -> datetime:
    year, month, day, hour, minute, second = (
        int(match[name] or 0) for name in ("year", "month", "day", "hour", "minute", "second")
    )
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    zone = None
    if match["zone"]:
        zone = timezone(timedelta(hours=_ZONES[match["zone"].lower()]))
    elif offset := _OFFSET.fullmatch(match["offset"] or ""):
        sign, hours, minutes = offset.groups("0")
        zone = timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    microsecond = int((match["fraction"] or "").ljust(6, "0")[:6])
    return datetime(year, month, day, hour, minute, second, microsecond, zone)

"""What the names of files and folders tell: the camera, the sequence and the time."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePath
from zoneinfo import ZoneInfo

_CONTAINERS = frozenset(
    {"images", "image", "imgs", "img", "jpegimages", "labels", "label", "annotations", "xmls", "xml"}
)
_SEQUENCE = re.compile(r"\d{8}[-_].+")
# As in wc-s-mobo-c: site, bearing, make, and colour or monochrome. The last two do not change the view.
_DEVICE = r"(?P<device>(?P<camera>{site}-(?:[nesw]|tcs\d+))(?:-(?:mobo|iqeye|axis)(?:-[cm])?)?)"
_SEQUENCE_DEVICE = re.compile(r"[-_]" + _DEVICE.format(site="[a-z0-9]+") + "$")
_FIGLIB_FRAME = re.compile(r"(\d{9,10})_([-+]?\d{1,6})")
_ARCHIVE_FRAME = re.compile(r"(?P<device>.+)__(?P<time>\d{4}-\d\d-\d\dt\d\d[;:_]\d\d[;:_]\d\d)")
_PACIFIC = ZoneInfo("America/Los_Angeles")
_ROBOFLOW_ENDING = re.compile(r"(_[a-z]{3,4})?\.rf\.[0-9a-z]+$")
_VIDEO_FRAME = re.compile(r"(.+[_.](?:mp4|avi|mov|mkv|webm))-\d+")


@dataclass(frozen=True)
class Shot:
    """Where and when a frame was taken, as far as its path says. A camera may have several devices."""

    camera: str | None = None
    device: str | None = None
    sequence: str | None = None
    unix_time: int | None = None
    offset_s: int | None = None


def fold(name: str) -> str:
    """One spelling for names that macOS or Windows take to be the same."""
    return unicodedata.normalize("NFC", name).casefold()


def is_container(folder: str) -> bool:
    """Whether a folder's name says only what kind of file it holds."""
    return fold(folder) in _CONTAINERS


def roboflow_original(path: PurePath) -> str | None:
    """The name that Roboflow's flipped and cropped copies of one image share."""
    original, found = _ROBOFLOW_ENDING.subn("", fold(path.stem))
    return original if found else None


def parse_shot(path: PurePath) -> Shot:
    """Reads FIgLib's `<date>_<fire>_<device>/<unix time>_<offset>`, Open Climate Tech's
    `<device>__<local time>` and Roboflow's `<video>_mp4-<frame>`. `times` reads dates."""
    stem = roboflow_original(path) or fold(path.stem)
    folder = next((name for name in reversed(path.parts[:-1]) if not is_container(name)), "")
    if frame := _FIGLIB_FRAME.fullmatch(stem):
        is_sequence = bool(_SEQUENCE.fullmatch(folder))
        device = _SEQUENCE_DEVICE.search(fold(folder)) if is_sequence else None
        return Shot(
            camera=device["camera"] if device else None,
            device=device["device"] if device else None,
            sequence=folder if is_sequence else None,
            unix_time=int(frame[1]),
            offset_s=int(frame[2]),
        )
    if frame := _ARCHIVE_FRAME.fullmatch(stem):
        device = re.fullmatch(_DEVICE.format(site=".+?"), frame["device"])
        camera = device["camera"] if device else frame["device"]
        return Shot(camera=camera, device=frame["device"])
    if frame := _VIDEO_FRAME.fullmatch(stem):
        return Shot(sequence=frame[1])
    return Shot()


def parse_listed_shot(path: PurePath) -> Shot:
    """For a name in one of Open Climate Tech's lists of boxes, which are in Pacific time."""
    shot = parse_shot(path)
    if frame := _ARCHIVE_FRAME.fullmatch(fold(path.stem)):
        with suppress(ValueError):
            local = datetime.strptime(re.sub(r"\D", "", frame["time"]), "%Y%m%d%H%M%S")
            return replace(shot, unix_time=int(local.replace(tzinfo=_PACIFIC).timestamp()))
    return shot

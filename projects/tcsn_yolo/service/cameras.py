"""Reading the cameras and masks that `watch` is given."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tcsn_yolo.alarms.events import Corners
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.video import is_video
from tcsn_yolo.service.addresses import Address

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_NAMED = re.compile(r"([\w .-]+)=(.+)", re.DOTALL)


@dataclass(frozen=True)
class CameraSpec:
    name: str
    source: Path | Address
    masks: list[Corners] = field(default_factory=list)


def read_cameras(sources: Sequence[str], masks: Sequence[str], once: bool) -> list[CameraSpec]:
    """Takes `[NAME=]SOURCE` and `[NAME=]X1,Y1,X2,Y2`. A name that is taken gets a number."""
    cameras: dict[str, CameraSpec] = {}
    for text in sources:
        named = None if "://" not in text and Path(text).exists() else _NAMED.fullmatch(text)
        source = _read_source(named[2] if named else text, once)
        base = named[1] if named else source.host if isinstance(source, Address) else source.resolve().name
        names = (base if number == 1 else f"{base}-{number}" for number in range(1, len(sources) + 2))
        name = next(name for name in names if name not in cameras)
        cameras[name] = CameraSpec(name, source)
    for text in masks:
        name, _, corners = text.rpartition("=")
        if not (camera := cameras.get(name or (len(cameras) == 1 and next(iter(cameras))) or "")):
            raise UserError(
                f"The mask {text} must begin with a camera's name and =. They are: {', '.join(cameras)}."
            )
        camera.masks.append(_read_corners(corners))
    return list(cameras.values())


def _read_source(text: str, once: bool) -> Path | Address:
    if "://" in text:
        address = Address(text, _SCHEMES)
        if once:
            raise UserError(f"--once replays folders and videos, but {address} is live.")
        return address
    path = Path(text)
    if path.is_dir() or (once and path.is_file() and is_video(path)):
        return path
    # An address without its scheme may hold a password.
    shown = "A source" if re.search(r"[@?=]", text) and not path.exists() else text
    raise UserError(f"{shown} is not a folder, an rtsp:// or http:// address or, with --once, a video.")


def _read_corners(text: str) -> Corners:
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
        if math.isfinite(x1 + y1 + x2 + y2) and x1 < x2 and y1 < y2:
            return x1, y1, x2, y2
    except ValueError:
        pass
    raise UserError(f"A mask is left,top,right,bottom in the frame's pixels, not {text}.")

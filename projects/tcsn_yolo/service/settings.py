"""What to watch, and where events go: from the command line and a site file."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path
from typing import Any

from tcsn_yolo.alarms.bearings import Aim
from tcsn_yolo.alarms.events import Corners
from tcsn_yolo.alarms.evidence import THRESHOLD
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.video import is_video
from tcsn_yolo.service.addresses import CAMERA_SCHEMES, Address, AppriseAddress
from tcsn_yolo.service.web.address import PageAddress

LIVE_INTERVAL = 10.0
_NAMED = re.compile(r"([\w .-]+)=(.+)", re.DOTALL)


@dataclass(frozen=True)
class Mask:
    box: Corners
    view: str | None = None
    camera: str | None = None
    """One of the cameras in a folder, by its part of the name."""


@dataclass(frozen=True)
class Outlook:
    """The aim of a source, or of one of its views or cameras."""

    aim: Aim
    view: str | None = None
    camera: str | None = None


@dataclass(frozen=True, kw_only=True)
class SourceSettings:
    name: str
    source: Path | Address
    interval: float | None = None
    threshold: float = THRESHOLD
    down_after: float | None = None
    timezone: tzinfo | None = None
    masks: tuple[Mask, ...] = ()
    outlooks: tuple[Outlook, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Settings:
    sources: Sequence[SourceSettings] = ()
    webhooks: Sequence[Address] = ()
    notify: Sequence[Address | AppriseAddress] = ()
    heartbeat: Address | None = None
    out: Path = Path("alarms")
    keep_mb: float = 2000
    """For the alarms' pictures and frames."""
    web: PageAddress | None = None
    once: bool = False
    timezone: tzinfo | None = None

    def zone_of(self, camera: str) -> tzinfo | None:
        source = camera.partition("/")[0]
        return next((known.timezone for known in self.sources if known.name == source), self.timezone)


def add_sources(
    known: Sequence[SourceSettings], texts: Sequence[str], defaults: Mapping[str, Any], once: bool
) -> list[SourceSettings]:
    """Takes `[NAME=]SOURCE`. A name that is taken gets a number."""
    sources = {source.name: source for source in known}
    for text in texts:
        named = None if "://" not in text and Path(text).exists() else _NAMED.fullmatch(text)
        source = read_source(named[2] if named else text, once)
        base = named[1] if named else source.host if isinstance(source, Address) else source.resolve().name
        names = (base if number == 1 else f"{base}-{number}" for number in range(1, len(sources) + 3))
        name = next(name for name in names if name not in sources)
        sources[name] = SourceSettings(name=name, source=source, **defaults)
    return list(sources.values())


def add_masks(known: Sequence[SourceSettings], texts: Sequence[str]) -> list[SourceSettings]:
    """Takes `[NAME=]X1,Y1,X2,Y2`, where the name may be that of one camera in a folder."""
    sources = {source.name: source for source in known}
    for text in texts:
        name, _, corners = text.rpartition("=")
        name, _, camera = name.partition("/")
        source = sources.get(name) if name or len(known) > 1 else known[0]
        if not source or (camera and isinstance(source.source, Address)):
            raise UserError(f"A mask must begin with a camera's name and =. They are: {', '.join(sources)}.")
        mask = Mask(read_corners(corners.split(",")), camera=camera or None)
        sources[source.name] = replace(source, masks=(*source.masks, mask))
    return list(sources.values())


def read_source(
    text: str, once: bool, base: Path = Path(), certificate: Path | None = None
) -> Path | Address:
    if "://" in text:
        address = Address(text, CAMERA_SCHEMES, certificate)
        if once:
            raise UserError(f"--once replays folders and videos, but {address} is live.")
        return address
    path = base / text
    if path.is_dir() or (once and path.is_file() and is_video(path)):
        return path
    # An address without its scheme may hold a password.
    shown = "A source" if re.search(r"[@?=]", text) and not path.exists() else text
    raise UserError(f"{shown} is not a folder, an rtsp:// or http:// address or, with --once, a video.")


def read_corners(numbers: Sequence[str]) -> Corners:
    try:
        x1, y1, x2, y2 = map(float, numbers)
        if math.isfinite(x1 + y1 + x2 + y2) and x1 < x2 and y1 < y2:
            return x1, y1, x2, y2
    except TypeError, ValueError:
        pass
    raise UserError("A mask is four numbers: left,top,right,bottom in the frame's pixels.")

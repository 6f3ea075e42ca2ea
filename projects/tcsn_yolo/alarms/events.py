"""What a camera reports, and its JSON form."""

import hashlib
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, ClassVar

Corners = tuple[float, float, float, float]
Position = tuple[float, float]
"""Latitude and longitude."""

LONGEST_VIDEO = 1e8
"""A time below this counts from a video's start, not from 1970."""


class Status(StrEnum):
    WATCHING = "watching"
    DARK = "dark"
    BLIND = "blind"
    DOWN = "down"


def make_id(*facts: object) -> str:
    """The same facts give the same id, so an event that is made again after a crash is known as a repeat."""
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


@dataclass(frozen=True, kw_only=True)
class Event:
    kind: ClassVar[str]
    camera: str
    time: float
    id: str
    """With `kind`, it tells one event from every other. The events of one alarm share it."""

    def to_json(self) -> dict[str, Any]:
        fields = {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }
        return {"event": self.kind, **fields, "time": round(self.time, 3)}


@dataclass(frozen=True, kw_only=True)
class PlumeEvent(Event):
    view: str | None
    source: str
    box: Corners
    """Where the plume was last seen, in that frame's own pixels."""
    score: float
    label: str


@dataclass(frozen=True, kw_only=True)
class Alarm(PlumeEvent):
    kind = "alarm"
    camera_position: Position | None = None
    bearing: float | None = None
    """Degrees from true north, if it is known where the camera looks."""
    bearing_error: float | None = None

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_json().items() if value is not None or key == "view"}


@dataclass(frozen=True, kw_only=True)
class Located(Event):
    """The bearings of several alarms cross. `camera` and `time` are those of the latest."""

    kind = "located"
    fire: str
    """It stays the same when a further camera improves the position."""
    alarms: tuple[str, ...]
    cameras: tuple[str, ...]
    position: Position
    radius_m: int
    map: str


class Cleared(PlumeEvent):
    """The place is in sight, and the plume is not there."""

    kind = "cleared"


@dataclass(frozen=True, kw_only=True)
class LostSight(PlumeEvent):
    """The place can no longer be seen, so the fire may still burn."""

    kind = "lost_sight"
    reason: str


@dataclass(frozen=True, kw_only=True)
class StatusEvent(Event):
    status: ClassVar[Status]
    was: Status

    def to_json(self) -> dict[str, Any]:
        return {**super().to_json(), "state": self.status.value, "was": self.was.value}


@dataclass(frozen=True, kw_only=True)
class CameraUp(StatusEvent):
    kind, status = "camera_up", Status.WATCHING
    source: str


@dataclass(frozen=True, kw_only=True)
class CameraDark(StatusEvent):
    kind, status = "camera_dark", Status.DARK
    source: str


@dataclass(frozen=True, kw_only=True)
class CameraBlind(StatusEvent):
    kind, status = "camera_blind", Status.BLIND
    reason: str


@dataclass(frozen=True, kw_only=True)
class CameraDown(StatusEvent):
    kind, status = "camera_down", Status.DOWN
    reason: str

"""What a camera reports, and its JSON form."""

import hashlib
from dataclasses import asdict, dataclass
from enum import Enum
from typing import Any, ClassVar

Corners = tuple[float, float, float, float]


class Status(str, Enum):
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


class Alarm(PlumeEvent):
    kind = "alarm"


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

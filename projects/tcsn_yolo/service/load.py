"""Whether the cores keep up with the cameras."""

import threading
from dataclasses import dataclass

from tcsn_yolo.alarms.events import Event, make_id

ALL_CAMERAS = "*"
WINDOW_SECONDS = 10.0
CALM_SECONDS = 300.0
_TOO_FEW, _ENOUGH = 0.8, 0.95
_LEAST_MISSED = 3


@dataclass(frozen=True, kw_only=True)
class Overloaded(Event):
    kind = "overloaded"
    share: float
    """Of the looks that were due, those that were made."""
    reason: str


class OverloadEnded(Event):
    kind = "overload_ended"


class Load:
    def __init__(self, is_overloaded: bool, clock: float) -> None:
        self.is_overloaded = is_overloaded
        self._made = self._missed = 0.0
        self._window_began = self._last_behind = clock
        self._lock = threading.Lock()

    def count(self, made: float, missed: float) -> None:
        with self._lock:
            self._made += made
            self._missed += missed

    def tick(self, now: float, clock: float) -> list[Event]:
        if clock - self._window_began < WINDOW_SECONDS:
            return []
        with self._lock:
            made, missed = self._made, self._missed
            self._made, self._missed, self._window_began = 0.0, 0.0, clock
        share, was_overloaded = made / (made + missed) if missed else 1.0, self.is_overloaded
        if share < _ENOUGH:
            self._last_behind = clock
        if share < _TOO_FEW and missed >= _LEAST_MISSED:
            self.is_overloaded = True
        elif clock - self._last_behind >= CALM_SECONDS:
            self.is_overloaded = False
        if self.is_overloaded == was_overloaded:
            return []
        identity = make_id("load", now)
        if was_overloaded:
            return [OverloadEnded(camera=ALL_CAMERAS, time=now, id=identity)]
        reason = f"{share:.0%} of the looks are made; raise --interval, or watch fewer cameras here"
        return [Overloaded(camera=ALL_CAMERAS, time=now, id=identity, share=round(share, 3), reason=reason)]

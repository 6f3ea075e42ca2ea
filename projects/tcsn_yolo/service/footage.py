"""A camera's last minutes, from which its alarms get their pictures and clean frames."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tcsn_yolo.alarms.events import Alarm, Event, PlumeEvent
from tcsn_yolo.detections import Detections
from tcsn_yolo.media.drawing import draw_detections
from tcsn_yolo.service.clock import Moment
from tcsn_yolo.service.sources.frames import Frame, to_jpeg
from tcsn_yolo.service.store.alarms import Alarms, Pictures, file_name

_BEFORE_SECONDS, _LONGEST_AFTER = 1200, 7200
# About a frame a minute, also from a camera that is a little early.
_STEP_SECONDS = 55
MOST_BYTES = 4_000_000


class _Kept(NamedTuple):
    moment: Moment
    view: str | None
    jpeg: bytes


class Burning(NamedTuple):
    """An alarm that has not ended."""

    name: str
    view: str | None
    seconds: float


class Footage:
    def __init__(self, alarms: Alarms) -> None:
        self._alarms = alarms
        self._kept: list[_Kept] = []
        self._newest: dict[str | None, float] = {}
        self.burning: dict[str, Burning] = {}

    def add(self, frame: Frame, moment: Moment, view: str | None, events: list[Event]) -> Pictures:
        """Returns the pictures of the new alarms among `events`."""
        self.end(events)
        new = [event for event in events if isinstance(event, Alarm)]
        if not new and moment.seconds - self._newest.get(view, -np.inf) < _STEP_SECONDS:
            return {}
        kept = _Kept(moment, view, frame.jpeg())
        for alarm in new:
            self.burning[alarm.id] = Burning(file_name(alarm), view, moment.seconds)
            for earlier in self._kept:
                self._save(earlier, self.burning[alarm.id])
        for burning in self.burning.values():
            self._save(kept, burning)
        self._keep(kept)
        return {alarm.id: self._alarms.save_picture(file_name(alarm), _draw(frame, alarm)) for alarm in new}

    def end(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, PlumeEvent) and not isinstance(event, Alarm):
                self.burning.pop(event.id, None)

    def _save(self, kept: _Kept, alarm: Burning) -> None:
        if kept.view == alarm.view and kept.moment.seconds - alarm.seconds <= _LONGEST_AFTER:
            self._alarms.save_frame(alarm.name, kept.moment.taken, kept.jpeg)

    def _keep(self, new: _Kept) -> None:
        oldest = new.moment.seconds - _BEFORE_SECONDS
        self._newest = {view: seconds for view, seconds in self._newest.items() if seconds >= oldest}
        self._newest[new.view] = new.moment.seconds
        self._kept = [kept for kept in [*self._kept, new] if kept.moment.seconds >= oldest]
        while len(self._kept) > 1 and sum(len(kept.jpeg) for kept in self._kept) > MOST_BYTES:
            self._kept.remove(self._most_crowded())

    def _most_crowded(self) -> _Kept:
        """The frame nearest to an earlier one of its view. Early ones show the place without smoke."""
        ordered = sorted(self._kept, key=lambda kept: (kept.view or "", kept.moment.seconds))
        gaps = [
            (later.moment.seconds - earlier.moment.seconds, later)
            for earlier, later in pairwise(ordered)
            if earlier.view == later.view
        ]
        return min(gaps, key=lambda gap: gap[0])[1] if gaps else self._kept[0]


def _draw(frame: Frame, alarm: Alarm) -> bytes:
    found = Detections(np.array([alarm.box]), np.array([alarm.score]), np.array([0]))
    return to_jpeg(draw_detections(frame.pixels(), found, [alarm.label]))

"""A camera's last minutes, from which its alarms get their pictures and clean frames."""

from pathlib import Path
from typing import NamedTuple

from tcsn_yolo.alarms.events import Alarm, Event, PlumeEvent
from tcsn_yolo.alarms.holding import Held
from tcsn_yolo.service.clock import Moment
from tcsn_yolo.service.picture import picture_of
from tcsn_yolo.service.sources.frames import Frame
from tcsn_yolo.service.store.alarms import Alarms, Pictures, file_name
from tcsn_yolo.service.store.cameras import CHECKPOINT_SECONDS, Kept, Memory

# They must reach back to the last checkpoint of the views.
_BEFORE_SECONDS = CHECKPOINT_SECONDS + 300
_LONGEST_AFTER = 7200
# About a frame a minute, also from a camera that is a little early.
_STEP_SECONDS = 55


class Burning(NamedTuple):
    """An alarm that has not ended."""

    name: str
    view: str | None
    seconds: float


class Footage:
    """With a `memory`, the frames wait on disk, and so outlive the process."""

    def __init__(self, alarms: Alarms, memory: Memory | None = None) -> None:
        self._alarms, self._memory = alarms, memory
        self.kept = memory.load_frames() if memory else []
        self.burning: dict[str, Burning] = {}

    def add(self, frame: Frame, moment: Moment, view: str | None, events: list[Event]) -> Pictures:
        """Returns the pictures of the new alarms among `events`. A held one gets no later frames."""
        self.end(events)
        self._drop_old(moment.seconds)
        new = [event for event in events if isinstance(event, Alarm | Held)]
        earlier = [kept for kept in self.kept if kept.view == view]
        for alarm in new:
            self.burning[alarm.id] = Burning(file_name(alarm), view, moment.seconds)
            for kept in earlier:
                self._save(kept, self.burning[alarm.id])
        if view and (new or not earlier or moment.seconds - earlier[-1].moment.seconds >= _STEP_SECONDS):
            jpeg = frame.jpeg()
            kept = Kept(moment, view, self._memory.save_frame(moment, view, jpeg) if self._memory else jpeg)
            self.kept.append(kept)
            for burning in self.burning.values():
                self._save(kept, burning)
        self.end([event for event in new if isinstance(event, Held)])
        return {
            alarm.id: self._alarms.save_picture(file_name(alarm), picture)
            for alarm in new
            if (picture := picture_of(alarm, frame, moment, earlier))
        }

    def end(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, PlumeEvent) and not isinstance(event, Alarm):
                self.burning.pop(event.id, None)

    def _save(self, kept: Kept, alarm: Burning) -> None:
        if kept.view == alarm.view and kept.moment.seconds - alarm.seconds <= _LONGEST_AFTER:
            self._alarms.save_frame(alarm.name, kept.moment.taken, kept.content)

    def _drop_old(self, seconds: float) -> None:
        """Frames from this moment on are those of a look that a kill cut short."""
        for kept in [kept for kept in self.kept if not 0 < seconds - kept.moment.seconds <= _BEFORE_SECONDS]:
            self.kept.remove(kept)
            if self._memory and isinstance(kept.content, Path):
                self._memory.drop_frame(kept.content)

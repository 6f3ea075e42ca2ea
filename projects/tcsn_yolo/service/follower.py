"""One camera of the running watch: its frames and failures in, its events and its state out."""

import logging
import math
import threading
import time
import zlib
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tcsn_yolo.alarms.events import Corners, Event, PlumeEvent
from tcsn_yolo.alarms.health import DOWN_SECONDS
from tcsn_yolo.alarms.holding import Held
from tcsn_yolo.alarms.monitor import Monitor
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.inference.look import Look
from tcsn_yolo.media.images import ImageError
from tcsn_yolo.service.addresses import Address
from tcsn_yolo.service.aiming import with_bearings
from tcsn_yolo.service.clock import CameraClock, Moment
from tcsn_yolo.service.dispatch import Dispatcher
from tcsn_yolo.service.footage import Burning, Footage
from tcsn_yolo.service.glance import Glance
from tcsn_yolo.service.load import Load
from tcsn_yolo.service.notifiers.base import CameraState
from tcsn_yolo.service.settings import LIVE_INTERVAL, SourceSettings
from tcsn_yolo.service.sources.frames import Frame, Part
from tcsn_yolo.service.sparing import Sparing
from tcsn_yolo.service.store.cameras import Kept
from tcsn_yolo.service.store.database import Change
from tcsn_yolo.service.store.store import Store
from tcsn_yolo.service.turns import Turns
from tcsn_yolo.service.vitals import Vitals

LOOKING = "Looking at frames"
_SAVING_SECONDS = 5
_COPYING_SECONDS = 60
# In a queue, a camera that may show smoke passes the calm ones that have waited less.
_HEAD_START_SECONDS = 10.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shared:
    """What all cameras use."""

    detector: Detector
    workers: Turns
    store: Store
    dispatcher: Dispatcher
    load: Load
    vitals: Vitals


def make_monitor(name: str, settings: SourceSettings, part: Part, detector: Detector) -> Monitor:
    masks: dict[str | None, list[Corners]] = {}
    for mask in settings.masks:
        if mask.camera in (None, str(part), *part):
            masks.setdefault(mask.view, []).append(mask.box)
    down_after = settings.down_after
    # A camera must not go down while it waits for its own second look.
    if (
        down_after is None
        and isinstance(settings.source, Address)
        and 3 * (settings.interval or 0) > DOWN_SECONDS
    ):
        down_after = 3 * (settings.interval or 0)
    return Monitor(
        name,
        detector.classes,
        threshold=settings.threshold,
        masks=masks.get(None, ()),
        view_masks={view: boxes for view, boxes in masks.items() if view},
        down_after=down_after,
    )


class Follower:
    """It has one look at most with the workers, so under overload the cameras take turns.

    Args:
        identity: Its name in the store. That stays, while `part` and `name` follow what its folder shows.
        part: None until a folder has shown a camera.
    """

    def __init__(self, settings: SourceSettings, identity: str, part: Part | None, shared: Shared) -> None:
        self.name, self.part = settings.name, part
        self.last_seen = time.time()
        self._settings, self._identity, self._shared = settings, identity, shared
        self._memory = shared.store.cameras.memory(settings.name, identity)
        self.id = self._memory.id
        self._placed: dict[str, Look] = {}
        self._footage = Footage(shared.store.alarms, self._memory)
        self._lock = threading.Lock()
        self._look: Future[None] | None = None
        self._trouble: str | None = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._camera = self._shared.detector.camera()
        turn = zlib.crc32(repr(self._memory.key).encode())
        self._sparing = Sparing(self._camera, self._settings.threshold, turn)
        self._monitor = self._new_monitor()
        self._clock = CameraClock(
            f"{self._settings.name}/{self._identity}".rstrip("/"), self._settings.interval
        )
        self._moment: Moment | None = None
        self._bookmark = self._resume_after = (0.0, 0.0)
        """The latest file that was looked at: by this run, and by the one before."""
        self._saved_seconds = -math.inf
        self._clock_state = self._clock.state()
        """As of the last look that the monitor has seen."""
        self._unlearned: list[Kept] = []

    def _new_monitor(self) -> Monitor:
        name = f"{self._settings.name}/{self._identity}"
        return make_monitor(name, self._settings, self.part or Part(), self._shared.detector)

    def restore(self, state: dict[str, Any] | None) -> None:
        """Takes its row of the store. Without one, the files of its views may still be there."""
        try:
            if state:
                self.become(Part(*state["part"]) if state["part"] else None)
                self._monitor.restore(state["monitor"])
                self._footage.burning = {key: Burning(*alarm) for key, alarm in state["burning"].items()}
                self._clock.restore(state["clock"])
                self.last_seen, self._moment = state["last_seen"], self._clock.last
                self._clock_state = state["clock"]
                self._bookmark = self._resume_after = tuple(state["bookmark"])
            self._camera.restore(self._memory.load_views())
            last = self._moment.seconds if self._moment else -math.inf
            self._unlearned = [
                kept for kept in self._footage.kept if self._memory.checkpoint < kept.moment.seconds <= last
            ]
        except KeyError, IndexError, TypeError, ValueError:
            log.exception("%s: what the store has of it cannot be used, so it starts afresh", self.name)
            self._start_afresh()

    def become(self, part: Part | None) -> None:
        with self._lock:
            self.part, state = part, self._monitor.state()
            self._monitor = self._new_monitor()
            self._monitor.restore(state)

    def offer(self, frame: Frame) -> None:
        """Waits for the look before, or drops a frame that cannot wait."""
        if frame.is_streamed and self._look and not self._look.done():
            return
        self.wait()
        if not (frame.is_backlog and _bookmark(frame) <= self._resume_after):
            head_start = _HEAD_START_SECONDS * self._sparing.suspects_smoke
            self._look = self._shared.workers.take(
                partial(self._look_at, frame, time.monotonic()), head_start
            )

    def wait(self) -> None:
        if self._look:
            self._look.result()

    def failed(self, reason: str) -> None:
        if reason != self._trouble:
            self._trouble = reason
            log.warning("%s: %s", self.name, reason)
        with self._lock:
            now = self._now()
            self._report(self._monitor.failed(reason, now.seconds), now)

    def tick(self) -> None:
        with self._lock:
            now = self._now()
            self._report(self._take_advice(now) + self._monitor.tick(now.seconds, time.monotonic()), now)

    def glance(self) -> Glance:
        state, monitor = self.state(), self._monitor
        with self._lock:
            pictures = list(self._footage.kept), self._placed
        return Glance(self.id, *state, monitor.reason, *pictures, monitor.masks, monitor.view_masks)

    def state(self) -> CameraState:
        with self._lock:
            return CameraState(self.name, self._monitor.status, self._monitor.has_alarms)

    def finish(self, seconds: float) -> None:
        """Waits for a look that has begun. A stop then saves no more than a kill would."""
        if self._look and self._look.running():
            wait([self._look], seconds)

    def forget(self) -> None:
        self._memory.forget()

    def _look_at(self, frame: Frame, offered: float) -> None:
        shared = self._shared
        try:
            with shared.vitals.task(LOOKING):
                self._catch_up()
                scaled = frame.scaled(shared.detector)
                moment = self._clock.place(frame.stated, frame.arrived)
                with self._lock:
                    spare = self._monitor.seconds_to_spare()
                if looks := self._sparing.looks(frame, scaled, moment.seconds, spare):
                    self._judge(frame, moment, *looks)
        except UserError as error:
            self.failed(str(error))
        except Exception as error:
            # One camera's odd frame must not end the watch of the others. If it lasts, the camera is down.
            reason = f"its frame cannot be searched ({type(error).__name__})"
            if reason != self._trouble:
                log.exception("%s: a look has failed", self.name)
            self.failed(reason)
        is_paced = isinstance(self._settings.source, Address)
        turns = (time.monotonic() - offered) / (self._settings.interval or LIVE_INTERVAL) if is_paced else 1
        shared.load.count(made=1, missed=max(0, turns - 1))

    def _catch_up(self) -> None:
        """Shows the views the frames that came between their checkpoint and the last stop."""
        while self._unlearned:
            moment, _, file = self._unlearned.pop(0)
            assert isinstance(file, Path)
            with suppress(ImageError):
                self._camera.remember(self._shared.detector.scale(file), moment.seconds)

    def _judge(self, frame: Frame, moment: Moment, *looks: Look) -> None:
        """The last look is the frame's own. Those before it have waited, and can raise no alarm."""
        self._memory.save_views(self._camera.state(), moment.seconds)
        with self._lock:
            self._moment, self.last_seen, self._trouble = moment, time.time(), None
            # Files that were copied together are written in any order, but one from the future is passed.
            if _bookmark(frame) > self._bookmark or frame.arrived < self._bookmark[0] - _COPYING_SECONDS:
                self._bookmark = _bookmark(frame)
            self._clock_state = self._clock.state()
            events, look = self._take_advice(moment), looks[-1]
            for one in looks:
                events += self._monitor.saw(one, frame.source, time.monotonic())
            events = self._named(events, moment)
            events = with_bearings(events, frame, look, self._settings, self.part or Part())
            pictures = self._footage.add(frame, moment, look.view, events)
            self._place(look, moment)
            events = self._noted(events)
            if events or moment.seconds - self._saved_seconds >= _SAVING_SECONDS:
                self._saved_seconds = moment.seconds
                self._shared.dispatcher.report(events, self._row(), pictures)

    def _take_advice(self, now: Moment) -> list[Event]:
        advice = self._shared.store.review.advice(self.id)
        return [] if advice == self._monitor.advice else self._monitor.advise(advice, now.seconds)

    def _place(self, look: Look, moment: Moment) -> None:
        """Notes where the frames that the page shows lie in their views."""
        kept = self._footage.kept
        if look.view and (look.view not in self._placed or (kept and kept[-1].moment == moment)):
            placed = {**self._placed, look.view: Look(look.seconds, look.view, to_view=look.to_view)}
            self._placed = {one.view: placed[one.view] for one in kept if one.view in placed}

    def _noted(self, events: list[Event]) -> list[Event]:
        """Hands new alarms to the review, and returns the events that go out."""
        for event in events:
            if isinstance(event, PlumeEvent) and (appearances := self._monitor.appearances.get(event.id)):
                self._shared.store.review.note(event, self.id, appearances)
            if isinstance(event, Held):
                log.info("%s: the verdict on %s holds back an alarm", self.name, event.held_by)
        return [event for event in events if not isinstance(event, Held)]

    def _report(self, events: list[Event], now: Moment) -> None:
        if events:
            self._footage.end(events)
            self._shared.dispatcher.report(self._named(events, now), self._row())

    def _named(self, events: list[Event], moment: Moment) -> list[Event]:
        shift = moment.taken - moment.seconds
        return [replace(event, camera=self.name, time=event.time + shift) for event in events]

    def _now(self) -> Moment:
        now = time.time()
        return Moment(self._moment.seconds + max(0, now - self.last_seen) if self._moment else now, now)

    def _row(self) -> Change:
        own: dict[str, object] = {"part": self.part, "last_seen": self.last_seen, "clock": self._clock_state}
        own |= {
            "bookmark": self._bookmark,
            "monitor": self._monitor.state(),
            "burning": self._footage.burning,
        }
        return self._memory.row(own)


def _bookmark(frame: Frame) -> tuple[float, float]:
    return frame.arrived, frame.stated or 0.0

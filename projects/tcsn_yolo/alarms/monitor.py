"""One camera's state: from its looks, its failures and the passing of time to events."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from tcsn_yolo.alarms.events import (
    Alarm,
    CameraBlind,
    CameraDark,
    CameraDown,
    CameraUp,
    Cleared,
    Corners,
    Event,
    LostSight,
    Status,
    make_id,
)
from tcsn_yolo.alarms.evidence import THRESHOLD, seconds_to_reach
from tcsn_yolo.alarms.health import Diagnosis, Health
from tcsn_yolo.alarms.holding import Advice, Dismissed, Held, Holder, unexplained
from tcsn_yolo.alarms.lessons import Appearance, Lesson
from tcsn_yolo.alarms.tracks import Track, Tracker
from tcsn_yolo.detections import areas, intersections
from tcsn_yolo.inference.look import Condition, Look
from tcsn_yolo.inference.pace import LONGEST_ABSENCE_SECONDS, Timeline, Visits
from tcsn_yolo.inference.views import MOST_VIEWS

_MASKED_SHARE = 0.5
_LOST_SECONDS = 600.0


class Monitor:
    """`saw`, `failed`, `tick` and `advise` return the events that follow. Use one thread at a time.

    Evidence goes by the frames' own times. Waiting goes by `clock`, which may have any origin.

    Args:
        masks: Regions to ignore in every view, in the frame's pixels.
        view_masks: More of them for single views, by the view's name. These move with the view.
        down_after: The seconds without a new picture that make a fault. By default it follows the pace.
    """

    def __init__(
        self,
        name: str,
        classes: Sequence[str],
        *,
        threshold: float = THRESHOLD,
        masks: Sequence[Corners] = (),
        view_masks: Mapping[str, Sequence[Corners]] | None = None,
        down_after: float | None = None,
    ) -> None:
        self.name = name
        self.classes = classes
        self.threshold = threshold
        self.masks = masks
        self.view_masks = view_masks or {}
        self.down_after = down_after
        self.status = Status.WATCHING
        self.reason = ""
        """Why it is blind or down."""
        self.advice = Advice()
        self.appearances: dict[str, list[Appearance]] = {}
        """What a verdict on them would go by, for the alarms and `Held` events of the last look."""
        self._holder = Holder()
        self._health = Health()
        self._timeline = Timeline()
        self._trackers: dict[str | None, Tracker] = {}
        # The seconds for which it has run, over all restarts.
        self._now = 0.0
        self._clock: float | None = None

    def saw(self, look: Look, source: str, clock: float) -> list[Event]:
        """`source` names the frame in events."""
        self.appearances = {}
        now, tracker = self._advance(clock), self._trackers.get(look.view)
        # Evidence grows with time, so a camera with a stopped clock could never raise an alarm.
        if look.condition is Condition.REPEATED or (tracker and tracker.timeline.stamp == look.seconds):
            self._health.repeated("picture" if look.condition is Condition.REPEATED else "time", now)
            return []
        step = self._timeline.advance(look.seconds)
        diagnosis = self._health.saw(look, now, step, self.status, self.down_after)
        events = self._become(diagnosis, look.seconds, source)
        if look.condition is Condition.DARK:
            return events
        look, tracker = self._masked(look), self._tracker(look.view)
        lessons = [lesson for lesson in self.advice.lessons if lesson.view == look.view]
        raised, cleared = tracker.update(unexplained(look, lessons), source, now, self.threshold)
        events += [Cleared(**self._describe(track, look.view, look.seconds, source)) for track in cleared]
        for track in raised:
            events.append(Alarm(**self._describe(track, look.view, look.seconds, source)))
            self.appearances[events[-1].id] = list(track.appearances)
        return events + (self._held(look, source, lessons) if lessons else [])

    def advise(self, advice: Advice, seconds: float) -> list[Event]:
        """Takes the verdicts and drawn masks that hold from now on. `seconds` is the time now."""
        self.advice = advice
        self._holder.keep_only(advice.lessons)
        verdicts = {lesson.id: lesson.verdict for lesson in advice.lessons}
        events: list[Event] = []
        for view, tracker in self._trackers.items():
            for track in list(tracker.tracks):
                details = self._describe(track, view, seconds, track.plume.source)
                if track.has_alarmed and details["id"] in verdicts:
                    tracker.tracks.remove(track)
                    self._holder.adopt(view, track, self._now)
                    events.append(Dismissed(**details, verdict=verdicts[details["id"]].value))
        return events

    @property
    def has_alarms(self) -> bool:
        return any(tracker.has_alarms for tracker in self._trackers.values())

    def failed(self, reason: str, seconds: float) -> list[Event]:
        """A frame could not be read."""
        return self._become(self._health.failed(reason), seconds)

    def tick(self, seconds: float, clock: float) -> list[Event]:
        """`seconds` is the time now."""
        now = self._advance(clock)
        events = self._become(self._health.tick(now, self.down_after), seconds)
        for view, tracker in self._trackers.items():
            if tracker.has_alarms:
                for track in tracker.lose(now, max(_LOST_SECONDS, self._health.patience(None))):
                    details = self._describe(track, view, seconds, track.plume.source)
                    events.append(LostSight(**details, reason=self._why_lost(tracker)))
        return events

    def seconds_to_spare(self) -> float:
        """For so long after the last look, no frame can raise an alarm, and none is needed to stay up."""
        if self.status is not Status.WATCHING or self._health.failures:
            return 0.0
        view = next(reversed(self._trackers), None)
        trackers = filter(None, (self._trackers.get(view), self._holder.trackers.get(view)))
        tracks = [track for tracker in trackers for track in tracker.tracks]
        evidence = max((track.evidence for track in tracks if not track.has_alarmed), default=0.0)
        until_alarm = seconds_to_reach(self.threshold, min(evidence, self.threshold))
        return min(until_alarm, self._health.patience(self.down_after) / 2)

    def replay(self, look: Look, source: str) -> list[Event]:
        """`tick` and `saw` for a recording, whose only clock is its frames' times."""
        return self.tick(look.seconds, look.seconds) + self.saw(look, source, look.seconds)

    def state(self) -> dict[str, Any]:
        """Plain JSON, and small. Store it in one transaction with the events that led to it."""
        return {
            "status": self.status.value,
            "reason": self.reason,
            "now": self._now,
            "health": asdict(self._health),
            "timeline": asdict(self._timeline),
            "views": [[view, tracker.state()] for view, tracker in self._trackers.items()],
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Takes what `state` gave, before the first look. The clock may have started anew."""
        self.status, self._now = Status(state["status"]), state["now"]
        self.reason = state.get("reason", "")
        self._health, self._timeline = Health(**state["health"]), Timeline(**state["timeline"])
        self._trackers = {view: Tracker.restored(tracker) for view, tracker in state["views"]}

    def _advance(self, clock: float) -> float:
        self._now += 0 if self._clock is None else max(0, clock - self._clock)
        self._clock = clock
        return self._now

    def _tracker(self, view: str | None) -> Tracker:
        """The view's own. Those of views that have gone are dropped, unless an alarm still has to end."""
        for rank, (name, tracker) in enumerate(reversed(list(self._trackers.items()))):
            is_gone = rank >= 2 * MOST_VIEWS or self._now - tracker.visits.last > LONGEST_ABSENCE_SECONDS
            if is_gone and not tracker.has_alarms:
                del self._trackers[name]
        self._trackers[view] = self._trackers.pop(view, Tracker(Visits(self._now)))
        return self._trackers[view]

    def _masked(self, look: Look) -> Look:
        found, drawn = look.found, (mask.box for mask in self.advice.masks if mask.view == look.view)
        own_masks = [*self.view_masks.get(look.view or "", ()), *drawn]
        hidden = intersections(found.boxes, self.masks).sum(1)
        hidden = hidden + intersections(look.boxes_in_view(), own_masks).sum(1)
        return replace(look, found=found[hidden < _MASKED_SHARE * areas(found.boxes)])

    def _held(self, look: Look, source: str, lessons: Sequence[Lesson]) -> list[Event]:
        events: list[Event] = []
        for track in self._holder.update(look, source, self._now, self.threshold):
            causes = [lesson for lesson in lessons if any(map(lesson.explains, track.appearances))]
            if causes and not self._trackers[look.view].has_alarm_at(track.plume):
                details = self._describe(track, look.view, look.seconds, source)
                details["id"] = make_id(details["id"], Held.kind, look.seconds)
                events.append(Held(**details, held_by=causes[-1].id))
                self.appearances[events[-1].id] = list(track.appearances)
        return events

    def _describe(self, track: Track, view: str | None, seconds: float, source: str) -> dict[str, Any]:
        plume = track.plume
        return {
            "camera": self.name,
            "time": seconds,
            "id": make_id(self.name, track.birth),
            "view": view,
            "source": source,
            "box": tuple(round(float(corner), 1) for corner in plume.box),
            "score": round(plume.score, 4),
            "label": self.classes[plume.label],
        }

    def _why_lost(self, tracker: Tracker) -> str:
        if self.status is not Status.WATCHING:
            return f"the camera is {self.status.value}"
        return "the view has not returned" if tracker.was_clear else "the view is too dim or fogged"

    def _become(self, diagnosis: Diagnosis | None, seconds: float, source: str = "") -> list[Event]:
        if diagnosis is None or diagnosis.status is self.status:
            return []
        was, self.status, seconds = self.status, diagnosis.status, seconds - diagnosis.ago
        self.reason = diagnosis.reason
        identity = make_id(self.name, self.status.value, f"{seconds:.3f} {self._now:.3f}")
        common: dict[str, Any] = {"camera": self.name, "time": seconds, "id": identity, "was": was}
        if self.status in (Status.WATCHING, Status.DARK):
            return [(CameraUp if self.status is Status.WATCHING else CameraDark)(**common, source=source)]
        return [
            (CameraBlind if self.status is Status.BLIND else CameraDown)(**common, reason=diagnosis.reason)
        ]

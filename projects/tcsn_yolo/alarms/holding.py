"""Keeping what verdicts explain out of a camera's evidence, and noting the alarms that this holds back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tcsn_yolo.alarms.events import Cleared, Corners, PlumeEvent
from tcsn_yolo.alarms.lessons import Lesson, appearances_in
from tcsn_yolo.alarms.tracks import Track, Tracker
from tcsn_yolo.inference.look import Look
from tcsn_yolo.inference.pace import Visits


class DrawnMask(NamedTuple):
    id: str
    view: str
    box: Corners
    """In the view's pixels."""


class Advice(NamedTuple):
    """What people have said of one camera, as far as it holds now."""

    lessons: Sequence[Lesson] = ()
    masks: Sequence[DrawnMask] = ()


@dataclass(frozen=True, kw_only=True)
class Held(PlumeEvent):
    """It would have been an alarm, but for a verdict. It is stored, and never sent."""

    kind = "held"
    held_by: str


@dataclass(frozen=True, kw_only=True)
class Dismissed(Cleared):
    """A verdict ends its alarm, which would otherwise take in any new plume at that place."""

    verdict: str


@dataclass
class Holder:
    """Follows each view that has lessons a second time, with nothing left out."""

    trackers: dict[str | None, Tracker] = field(default_factory=dict)

    def keep_only(self, lessons: Sequence[Lesson]) -> None:
        views = {lesson.view for lesson in lessons}
        self.trackers = {view: tracker for view, tracker in self.trackers.items() if view in views}

    def adopt(self, view: str | None, track: Track, now: float) -> None:
        """A dismissed alarm is noted as held back as soon as it is seen again."""
        tracker = self._tracker(view, now)
        tracker.tracks = [other for other in tracker.tracks if not other.takes(track.plume)]
        tracker.tracks.append(replace(track, origin=None))

    def update(self, look: Look, source: str, now: float, threshold: float) -> list[Track]:
        """The tracks that would now raise an alarm if there were no verdicts."""
        return self._tracker(look.view, now).update(look, source, now, threshold)[0]

    def _tracker(self, view: str | None, now: float) -> Tracker:
        return self.trackers.setdefault(view, Tracker(Visits(now)))


def unexplained(look: Look, lessons: Sequence[Lesson]) -> Look:
    """Each detection is judged anew in each frame, so a plume counts from the moment that it differs."""
    is_new = [not any(lesson.explains(one) for lesson in lessons) for one in appearances_in(look)]
    return replace(look, found=look.found[np.array(is_new, bool)])

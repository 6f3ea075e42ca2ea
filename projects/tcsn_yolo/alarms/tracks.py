"""Linking one view's detections over time, into one alarm for each plume."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from tcsn_yolo.alarms.events import Corners
from tcsn_yolo.alarms.evidence import WEAKEST_SCORE, add_frame
from tcsn_yolo.alarms.lessons import Appearance, appearances_in
from tcsn_yolo.detections import shared_areas, touching
from tcsn_yolo.inference.look import Condition, Look
from tcsn_yolo.inference.pace import Timeline, Visits

# How long a plume may go unseen, and the most that one frame adds: a gap does not show that smoke has gone.
_FORGET_SECONDS, _FORGET_STEP = 240, 60
_CLEAR_SECONDS, _CLEAR_STEP = 600, 200
_SAME_PLUME = 0.3
_APPEARANCES_KEPT = 5


@dataclass(frozen=True)
class Plume:
    """One detection."""

    box: Corners
    """In its frame's pixels."""
    place: Corners
    """In its view's."""
    score: float
    label: int
    source: str


@dataclass(eq=False)
class Track:
    plume: Plume
    """Its latest detection."""
    birth: str
    """When and where it was first seen."""
    in_sight: float
    """When it was last seen, or its place clearly so."""
    evidence: float = 0.0
    unseen_seconds: float = 0.0
    origin: Corners | None = None
    """Its place when it raised its alarm."""

    def __post_init__(self) -> None:
        self.appearances: deque[Appearance] = deque(maxlen=_APPEARANCES_KEPT)
        """Its latest. They are too large for the state."""

    @property
    def has_alarmed(self) -> bool:
        return self.origin is not None

    def takes(self, plume: Plume) -> bool:
        """A fire stays where it is. A false alarm that wandered with the clouds would swallow a real one."""
        is_rooted = self.origin is None or touching(plume.place, self.origin)[0]
        return bool(is_rooted and self.plume.label == plume.label and _touch(self.plume, plume))


@dataclass
class Tracker:
    """Goes by the time between the view's own frames. `now` is on the camera's clock, as `visits` is."""

    visits: Visits
    timeline: Timeline = field(default_factory=Timeline)
    tracks: list[Track] = field(default_factory=list)
    was_clear: bool = True

    def update(
        self, look: Look, source: str, now: float, threshold: float
    ) -> tuple[list[Track], list[Track]]:
        """The tracks that now raise an alarm, and those whose alarm clears."""
        elapsed = self.timeline.advance(look.seconds)
        self.visits.add(now)
        self.was_clear = look.condition is Condition.USABLE
        known, seen = list(self.tracks), self._link(look, source, now)
        raised, cleared = [], []
        for track in list(self.tracks):
            if track not in seen and not self.was_clear and track.has_alarmed:
                continue
            track.in_sight = now
            track.evidence = add_frame(track.evidence, track.plume.score if track in seen else 0.0, elapsed)
            step, limit = (
                (_CLEAR_STEP, _CLEAR_SECONDS) if track.has_alarmed else (_FORGET_STEP, _FORGET_SECONDS)
            )
            track.unseen_seconds = 0 if track in seen else track.unseen_seconds + min(elapsed, step)
            if track.unseen_seconds >= limit:
                self.tracks.remove(track)
                cleared += [track] if track.has_alarmed else []
            elif track in seen and track in known and track.evidence >= threshold and not track.has_alarmed:
                if self.has_alarm_at(track.plume):
                    self.tracks.remove(track)
                else:
                    track.origin = track.plume.place
                    raised.append(track)
        return raised, cleared

    def lose(self, now: float, patience: float) -> list[Track]:
        """Ends the alarms whose place has been out of sight for `patience`, and for longer than is usual."""
        lost = [
            track
            for track in self.tracks
            if track.has_alarmed and replace(self.visits, last=track.in_sight).is_overdue(now, patience)
        ]
        self.tracks = [track for track in self.tracks if track not in lost]
        return lost

    @property
    def has_alarms(self) -> bool:
        return any(track.has_alarmed for track in self.tracks)

    def has_alarm_at(self, plume: Plume) -> bool:
        return any(track.has_alarmed and _touch(track.plume, plume, 0) for track in self.tracks)

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restored(cls, state: Mapping[str, Any]) -> Tracker:
        tracks = []
        for track in state["tracks"]:
            corners = {name: tuple(track["plume"][name]) for name in ("box", "place")}
            own = {
                "plume": Plume(**track["plume"] | corners),
                "origin": track["origin"] and tuple(track["origin"]),
            }
            tracks.append(Track(**track | own))
        return cls(Visits(**state["visits"]), Timeline(**state["timeline"]), tracks, state["was_clear"])

    def _link(self, look: Look, source: str, now: float) -> set[Track]:
        """Gives each track its best detection, and returns the tracks that got one."""
        seen: set[Track] = set()
        for plume, appearance in _plumes(look, source):
            near = [track for track in self.tracks if track.takes(plume)]
            if not near:
                near = [
                    Track(plume, f"{look.seconds:.3f} {plume.label} {[round(x) for x in plume.box]}", now)
                ]
                self.tracks += near
            track = max(near, key=lambda other: (other.has_alarmed, other.evidence))
            if track not in seen:
                track.plume = plume
                track.appearances.append(appearance)
                seen.add(track)
        return seen


def _plumes(look: Look, source: str) -> Iterator[tuple[Plume, Appearance]]:
    """The best first."""
    look = replace(look, found=look.found.above(WEAKEST_SCORE).best())
    columns = look.found.boxes.tolist(), look.found.labels.tolist(), appearances_in(look)
    for box, label, appearance in zip(*columns, strict=True):
        yield Plume(tuple(box), appearance.place, appearance.score, label, source), appearance


def _touch(first: Plume, second: Plume, share: float = _SAME_PLUME) -> bool:
    return bool(np.any(shared_areas(first.place, second.place) > share))

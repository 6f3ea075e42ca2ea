"""Linking one camera's detections over time, into one alarm for each plume."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from tcsn_yolo.alarms.evidence import THRESHOLD, WEAKEST_SCORE, add_frame
from tcsn_yolo.detections import Detections, shared_areas
from tcsn_yolo.inference.history import Floats

_FORGET_SECONDS = 240
_CLEAR_SECONDS = 600
_SAME_PLUME = 0.3


class Change(NamedTuple):
    event: Literal["alarm", "cleared"]
    box: Floats
    score: float
    label: int
    birth: str


@dataclass
class _Track:
    box: Floats
    score: float
    label: int
    birth: str
    evidence: float = 0.0
    unseen_seconds: float = 0.0
    has_alarmed: bool = False


class Tracker:
    """Goes by elapsed time, so that video and a frame a minute need the same `threshold` of evidence."""

    def __init__(self, threshold: float = THRESHOLD) -> None:
        self.threshold = threshold
        self._tracks: list[_Track] = []
        self._last: float | None = None

    def update(self, found: Detections, seconds: float) -> list[Change]:
        elapsed = 0.0 if self._last is None else max(0.0, seconds - self._last)
        self._last = seconds
        known = list(self._tracks)
        seen = self._link(found.above(WEAKEST_SCORE).best())
        return list(self._advance(known, seen, elapsed))

    def state(self) -> dict[str, Any]:
        return {"last": self._last, "tracks": [{**vars(t), "box": t.box.tolist()} for t in self._tracks]}

    def restore(self, state: dict[str, Any]) -> None:
        self._last = state["last"]
        self._tracks = [_Track(**{**t, "box": np.array(t["box"], np.float32)}) for t in state["tracks"]]

    def _link(self, found: Detections) -> set[int]:
        """Gives each track its best detection, and returns the ids of the tracks that got one."""
        seen: set[int] = set()
        for box, score, label in zip(found.boxes, found.scores.tolist(), found.labels.tolist(), strict=True):
            near = [track for track in self._tracks if track.label == label and _touch(track.box, box)]
            if not near:
                self._tracks.append(near_track := _Track(box, score, label, f"{self._last} {box.tolist()}"))
                near = [near_track]
            track = max(near, key=lambda other: (other.has_alarmed, other.evidence))
            if id(track) not in seen:
                track.box, track.score = box, score
                seen.add(id(track))
        return seen

    def _advance(self, known: list[_Track], seen: set[int], elapsed: float) -> Iterator[Change]:
        known_ids, kept = set(map(id, known)), []
        for track in self._tracks:
            is_seen = id(track) in seen
            track.evidence = add_frame(track.evidence, track.score * is_seen, elapsed)
            # A gap in the frames does not show that the smoke has gone.
            track.unseen_seconds = 0 if is_seen else track.unseen_seconds + min(elapsed, _CLEAR_SECONDS / 2)
            if track.unseen_seconds >= (_CLEAR_SECONDS if track.has_alarmed else _FORGET_SECONDS):
                if track.has_alarmed:
                    yield Change("cleared", track.box, track.score, track.label, track.birth)
                continue
            is_confirmed = is_seen and id(track) in known_ids and track.evidence >= self.threshold
            if is_confirmed and not track.has_alarmed:
                if any(other.has_alarmed and _touch(other.box, track.box, 0) for other in self._tracks):
                    continue
                track.has_alarmed = True
                yield Change("alarm", track.box, track.score, track.label, track.birth)
            kept.append(track)
        self._tracks = kept


def _touch(first: Floats, second: Floats, share: float = _SAME_PLUME) -> bool:
    return bool(np.any(shared_areas(first, second) > share))

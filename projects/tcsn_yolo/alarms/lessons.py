"""What a person's verdict on one alarm says of later detections. Whatever is in doubt still alarms."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.alarms.events import Corners
from tcsn_yolo.detections import areas, shared_areas
from tcsn_yolo.inference.look import Look
from tcsn_yolo.inference.second_look import FEATURES

_SAME_PLACE = 0.3
# The area to which a known source's plume may grow, against that which was judged.
_KNOWN_GROWTH = 9
# How far a thing may differ from one that is not smoke, and still be the same.
_GROWTH, _RISE, _LIKENESS = 4.0, 0.15, 0.85


class Verdict(StrEnum):
    SMOKE = "smoke"
    NOT_SMOKE = "not_smoke"
    KNOWN_SOURCE = "known_source"


class Appearance(NamedTuple):
    """One detection, as lessons compare them."""

    place: Corners
    """In its view's pixels."""
    score: float
    features: NDArray[np.float32] | None
    """None if it got no second look."""


def appearances_in(look: Look) -> list[Appearance]:
    found = look.found
    rows = [None] * len(found) if found.features is None else found.features
    return [
        Appearance(tuple(place), score, row.copy() if row is not None and row.any() else None)
        for place, score, row in zip(look.boxes_in_view().tolist(), found.scores.tolist(), rows, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Lesson:
    id: str
    """That of the alarm which was judged."""
    verdict: Verdict
    view: str | None
    appearances: Sequence[Appearance]
    """The last ones up to the alarm. Later ones are never added, or a plume could grow unnoticed."""

    @property
    def place(self) -> Corners:
        return self.appearances[-1].place

    def is_at(self, place: Corners) -> bool:
        return any(_is_same_place(place, judged.place) for judged in self.appearances)

    def explains(self, new: Appearance) -> bool:
        return any(self._is_like(new, judged) for judged in self.appearances)

    def _is_like(self, new: Appearance, judged: Appearance) -> bool:
        if not _is_same_place(new.place, judged.place):
            return False
        growth = (areas(new.place) / areas(judged.place)).item()
        if self.verdict is Verdict.KNOWN_SOURCE:
            return growth <= _KNOWN_GROWTH
        return growth <= _GROWTH and new.score <= judged.score + _RISE and likeness(new, judged) >= _LIKENESS


def in_force(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Of a camera's verdicts, oldest first, those that can hold something back.

    "Smoke" ends the earlier ones at its place, and "not smoke" needs a second look to go by.
    """
    kept: list[Lesson] = []
    for lesson in lessons:
        if lesson.verdict is Verdict.SMOKE:
            kept = [other for other in kept if not (other.view == lesson.view and other.is_at(lesson.place))]
        elif lesson.verdict is Verdict.KNOWN_SOURCE or any(
            judged.features is not None for judged in lesson.appearances
        ):
            kept.append(lesson)
    return kept


def likeness(first: Appearance, second: Appearance) -> float:
    """The cosine between their features: of their colours or of their change, whichever is less alike.

    It is 0 unless both have features, and both or neither have a history.
    """
    if first.features is None or second.features is None or first.features.shape != second.features.shape:
        return 0.0
    a, b = first.features.reshape(-1, FEATURES), second.features.reshape(-1, FEATURES)
    return float(((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).min())


def _is_same_place(first: Corners, second: Corners) -> bool:
    return bool(shared_areas(first, second).item() > _SAME_PLACE)

"""Whether a camera is watching, dark, blind or down."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tcsn_yolo.alarms.events import Status
from tcsn_yolo.inference.look import Condition, Look

DOWN_SECONDS = 300.0
"""The least time without a new picture that is a fault."""
_SLOWEST_PACE = 1200.0
_MISSED_FRAMES = 3
_GAPS_KEPT = 60
_FAILURES_UNTIL_DOWN = 3
_SETTLE_SECONDS = 240.0
_LONGEST_NIGHT_HOURS = 20
_RESTLESS_SECONDS = 1800.0
# A frame of a known view makes up for this many of new ones.
_CALMING = 3
_SILENT = "no new frames"


class Diagnosis(NamedTuple):
    status: Status
    reason: str = ""
    ago: float = 0.0
    """The seconds since it began to hold."""


@dataclass
class Health:
    """Each method gives the status that holds now, or None if it cannot tell. All fields are plain JSON."""

    gaps: list[float] = field(default_factory=list)
    """The latest times between new pictures."""
    last_frame: float = 0.0
    last_new: float = 0.0
    has_seen: bool = False
    failures: int = 0
    trouble: str = _SILENT
    is_frozen: bool = False
    sightless: str | None = None
    """The condition of the latest frames, if that is dark or covered."""
    sightless_since: float = 0.0
    restlessness: float = 0.0
    """Seconds spent on views that are too new to be watched."""
    is_restless: bool = False

    def patience(self, down_after: float | None) -> float:
        """How long a new picture may take. One long gap in twenty is taken for an outage, not the pace."""
        if down_after is not None:
            return down_after
        if not self.gaps:
            return _SLOWEST_PACE if self.has_seen else DOWN_SECONDS
        usual = sorted(self.gaps, reverse=True)[len(self.gaps) // 20]
        return max(DOWN_SECONDS, _MISSED_FRAMES * min(usual, _SLOWEST_PACE))

    def saw(
        self, look: Look, now: float, step: float, status: Status, down_after: float | None
    ) -> Diagnosis | None:
        """Takes a new picture, which was made `step` seconds after the last."""
        gap, is_first = max(step, now - self.last_new), not self.has_seen
        if not is_first:
            self.gaps = [*self.gaps[1 - _GAPS_KEPT :], round(gap, 3)]
        self.last_frame = self.last_new = now
        self.has_seen, self.failures, self.trouble = True, 0, _SILENT
        self.is_frozen = False
        if look.condition not in (Condition.DARK, Condition.COVERED):
            self.sightless = None
            return self._judge_stillness(look, 0 if is_first else min(gap, _RESTLESS_SECONDS / 2))
        if self.sightless is None or (self.sightless != look.condition and status is not Status.WATCHING):
            self.sightless_since = now
        self.sightless, lasted = look.condition.value, now - self.sightless_since
        # A bird on the housing, or one blank preset of a patrol, changes nothing.
        if lasted < min(_SETTLE_SECONDS, self.patience(down_after)) and not (
            is_first or status is Status.DOWN
        ):
            return None
        if look.condition is Condition.COVERED:
            return Diagnosis(Status.BLIND, "covered or fogged: the picture shows next to no detail")
        if lasted > 3600 * _LONGEST_NIGHT_HOURS:
            return Diagnosis(Status.BLIND, f"covered: dark for over {_LONGEST_NIGHT_HOURS} hours")
        return Diagnosis(Status.DARK)

    def repeated(self, what: str, now: float) -> None:
        self.last_frame, self.failures, self.trouble = now, 0, f"frozen: the {what} does not change"
        self.is_frozen = True

    def failed(self, reason: str) -> Diagnosis | None:
        self.failures += 1
        self.trouble, self.is_frozen = reason, False
        return Diagnosis(Status.DOWN, reason) if self.failures >= _FAILURES_UNTIL_DOWN else None

    def tick(self, now: float, down_after: float | None) -> Diagnosis | None:
        patience = self.patience(down_after)
        overdue = now - self.last_new - patience
        if overdue <= 0:
            return None
        if not self.is_frozen:
            return Diagnosis(Status.DOWN, self.trouble, overdue)
        if (silence := now - self.last_frame - 2 * patience) > 0:
            return Diagnosis(Status.DOWN, _SILENT, silence)
        return Diagnosis(Status.BLIND, self.trouble, overdue)

    def _judge_stillness(self, look: Look, gap: float) -> Diagnosis:
        self.restlessness += gap if look.is_new_view else -_CALMING * gap
        self.is_restless = self.restlessness > (0 if self.is_restless else _RESTLESS_SECONDS)
        self.restlessness = min(max(self.restlessness, 0), _RESTLESS_SECONDS)
        if self.is_restless:
            return Diagnosis(Status.BLIND, "never still: its views do not return")
        return Diagnosis(Status.WATCHING)

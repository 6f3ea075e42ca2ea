"""Time as a camera's frames tell it."""

from dataclasses import dataclass, field

LONGEST_ABSENCE_SECONDS = 7200
"""A view that is seen less often than this has no memory from one visit to the next."""
_JUMP, _LONGEST_STEP = 1200, 86400
_JUMPS_KEPT = 8


@dataclass
class Timeline:
    """Follows the frames' times, but never backwards: a camera's clock may be set, or a stamp be wrong."""

    now: float = 0.0
    stamps: list[float] = field(default_factory=list)
    """The last one, and that before each of the latest jumps."""
    step: float = 60.0

    @property
    def stamp(self) -> float | None:
        return self.stamps[-1] if self.stamps else None

    def advance(self, stamp: float) -> float:
        """The seconds since the last frame."""
        last = self.stamp
        if last is None or 0 <= stamp - last <= _JUMP:
            step = 0.0 if last is None else stamp - last
            self.stamps = [*self.stamps[:-1], stamp]
        else:
            # It may go on from before a jump, as when one source carries two cameras with two clocks.
            earlier = max((other for other in self.stamps if other < stamp), default=None)
            step = min(self.step, 60.0) if earlier is None else min(stamp - earlier, _LONGEST_STEP)
            self.stamps = [*self.stamps[-_JUMPS_KEPT:], stamp]
        self.now, self.step = self.now + step, step or self.step
        return step


@dataclass
class Visits:
    """When a view was last seen, and how long it is usually away: on a patrol, or between slow frames."""

    last: float
    absence: float = 0.0

    def add(self, now: float) -> None:
        gap, self.last = now - self.last, now
        if gap <= LONGEST_ABSENCE_SECONDS:
            # An outage is forgotten once the view has been watched for as long.
            self.absence = max(gap, self.absence - gap)

    def is_overdue(self, now: float, least: float) -> bool:
        """Whether it is away for over `least` seconds, and has missed two visits."""
        return now - self.last > max(least, min(2.5 * self.absence, LONGEST_ABSENCE_SECONDS))

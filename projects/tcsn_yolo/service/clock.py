"""A live camera's time, which runs on evenly whatever its clock and its files' names do."""

import logging
import statistics
from typing import Any, NamedTuple

from tcsn_yolo.media.times import ASSUMED_INTERVAL

_REMEMBERED_STEPS = 10
_LONGEST_FIRST_STEP = 900
_COPIED_SECONDS = 0.2
_WRONG_CLOCK_SECONDS = 120

log = logging.getLogger(__name__)


class Moment(NamedTuple):
    seconds: float
    """Always rising, for the history and the evidence."""
    taken: float
    """Unix seconds, for people."""


class CameraClock:
    """A frame's stated time is believed if its step from the last is like the usual ones, or the real wait.

    Args:
        interval: The step between files that state no time and were copied together.
    """

    def __init__(self, name: str, interval: float | None) -> None:
        self._name, self._interval = name, interval
        self._warned: set[str] = set()
        self.last: Moment | None = None
        self._stated = self._arrived = self._clock_error = self._lent = 0.0
        self._steps: list[float] = []

    def place(self, stated: float | None, arrived: float) -> Moment:
        own = arrived if stated is None else stated
        step, wait, lag = own - self._stated, arrived - self._arrived, arrived - own
        self._stated, self._arrived = own, arrived
        if self.last is None:
            self.last = Moment(own, own)
            return self.last
        if stated is None and abs(wait) < _COPIED_SECONDS:
            if self._interval is None:
                self._warn("files without times arrive together, and count as a minute apart; see --interval")
            advance, is_believed = self._interval or ASSUMED_INTERVAL, False
        else:
            advance, is_believed = self._advance(step, wait)
        if abs(lag) <= _WRONG_CLOCK_SECONDS:
            self._clock_error = 0.0
        else:
            self._warn("its files' times are not those of their arrival; check its clock, and --timezone")
            # Old frames that come in a batch are late. Those that come at their own pace are misdated.
            if abs(wait - advance) <= max(advance / 2, 1):
                self._clock_error = lag
        is_dated = is_believed or abs(lag - self._clock_error) <= _WRONG_CLOCK_SECONDS
        taken = own + self._clock_error if is_dated else self.last.taken + advance
        self.last = Moment(self.last.seconds + advance, taken)
        return self.last

    def _advance(self, step: float, wait: float) -> tuple[float, bool]:
        steps, lent, self._lent = self._steps, self._lent, 0.0
        if step == 0:
            # Names may tell only the minute. The next step pays back what this one borrows.
            self._lent = lent + max(wait, _COPIED_SECONDS)
            return self._lent - lent, True
        if step > 0:
            self._steps = [*steps, step][-_REMEMBERED_STEPS:]
        if 0 < step <= 2 * max(wait, *steps or [_LONGEST_FIRST_STEP]):
            return max(step - lent, min(step, _COPIED_SECONDS)), True
        return (statistics.median_low(steps) if steps else max(wait, _COPIED_SECONDS)), False

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s: %s", self._name, message)

    def state(self) -> list[Any]:
        return [self.last, self._stated, self._arrived, self._clock_error, self._steps]

    def restore(self, state: list[Any]) -> None:
        last, self._stated, self._arrived, self._clock_error, self._steps = state
        self.last = last and Moment(*last)

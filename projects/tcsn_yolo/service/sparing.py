"""Searching a calm camera's frames less often, without putting off an alarm."""

from collections.abc import Callable
from functools import partial

from tcsn_yolo.inference.camera import Camera
from tcsn_yolo.inference.detector import Scaled
from tcsn_yolo.inference.look import Condition, Look
from tcsn_yolo.service.sources.frames import Frame

_SEARCH_EVERY = 3
_LONGEST_WAIT = 25.0
# Frames that score less than this share of the threshold are calm.
_CALM_SHARE = 0.75


class Sparing:
    """After a calm frame, the next few of its view wait, as long as they could not raise an alarm.

    If the frame after them is calm too, they are dropped. If not, they are searched after all, and in
    order, so that a plume gets the evidence of every frame that shows it, and of no other.

    Args:
        turn: Any number. Cameras with different ones are searched at different times.
    """

    def __init__(self, camera: Camera, threshold: float, turn: int) -> None:
        self._camera, self._calm_score = camera, _CALM_SHARE * threshold
        self._turn = turn
        self._last: Look | None = None
        self._waiting: list[tuple[Callable[[], Scaled], float]] = []

    @property
    def suspects_smoke(self) -> bool:
        return bool(self._last and self._is_suspect(self._last))

    def looks(self, frame: Frame, scaled: Scaled, seconds: float, spare: float) -> list[Look]:
        """Empty while the frame waits. `spare` is the monitor's `seconds_to_spare`."""
        camera, last, waiting = self._camera, self._last, self._waiting if spare else []
        self._last, self._waiting, self._turn = None, [], self._turn + 1
        may_wait = bool(
            last
            and self._is_calm(last)
            and self._turn % _SEARCH_EVERY
            and seconds - last.seconds < min(spare, _LONGEST_WAIT)
        )
        if (may_wait or waiting) and camera.shows_last_view(scaled):
            if may_wait:
                # A file is smaller than its scaled pixels, and they than a stream's own.
                is_file = isinstance(frame.image, bytes)
                again = partial(frame.scaled, camera.detector) if is_file else lambda: scaled
                self._last, self._waiting = last, [*waiting, (again, seconds)]
                return []
            before, self._last = camera.state(), self._look(scaled, seconds)
            if self._is_calm(self._last):
                return [self._last]
            camera.restore(before)
        earlier = [self._look(again(), at) for again, at in waiting]
        self._last = self._look(scaled, seconds)
        return [*earlier, self._last]

    def _look(self, scaled: Scaled, seconds: float) -> Look:
        return self._camera.find(self._camera.remember(scaled, seconds))

    def _is_calm(self, look: Look) -> bool:
        return look.condition is Condition.USABLE and not self._is_suspect(look)

    def _is_suspect(self, look: Look) -> bool:
        return bool(len(look.found.above(self._calm_score)))

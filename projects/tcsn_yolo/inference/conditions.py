"""Whether a frame can show smoke at all. Brightness is in grey levels, from 0 to 255."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from tcsn_yolo.inference.look import Condition
from tcsn_yolo.inference.saved import Saved
from tcsn_yolo.inference.views import Glimpse
from tcsn_yolo.media.images import Pixels

# The brightest tenth of a frame. In HPWREN's daylight it is never below 158, nor the median below 83.
_DARK, _DIM, _DAYLIGHT = 50, 100, 150
# The median of a grey frame.
_INFRARED, _MONOCHROME_NIGHT = 70, 40
# Dawn must pass the limits by this factor, or the state would flicker.
_DAWN = 1.15
_LEAST_COLOUR = 1.0
_SUDDEN_SECONDS = 180

_REENCODING_NOISE = 2
_LONGEST_CYCLE = 8


@dataclass
class Light:
    """Tells day from dusk, night and a covered lens."""

    condition: str = Condition.USABLE.value
    has_colour: bool = False
    last_daylight: float | None = None

    def judge(self, glimpse: Glimpse, now: float) -> Condition:
        grey = np.sort(glimpse.grey[::4, ::4], axis=None)
        median, bright = int(grey[len(grey) // 2]), int(grey[len(grey) * 9 // 10])
        is_grey = _colour(glimpse.small) < _LEAST_COLOUR
        was_lit = self.condition in (Condition.USABLE, Condition.DIM)
        margin = 1 if was_lit else _DAWN
        if self.has_colour:
            # It turns to infrared at night.
            is_night = is_grey and (median < margin * _INFRARED or bright < margin * _DAYLIGHT)
        else:
            is_night = is_grey and median < margin * _MONOCHROME_NIGHT
        if bright >= margin * _DARK and not is_night:
            condition = Condition.DIM if bright < _DIM else Condition.USABLE
            self.has_colour |= not is_grey
            self.last_daylight = now if bright >= _DAYLIGHT else None
        else:
            # Night does not fall at once.
            is_sudden = self.last_daylight is not None and now - self.last_daylight <= _SUDDEN_SECONDS
            is_covered = (is_sudden or self.condition == Condition.COVERED) and glimpse.is_blank()
            condition = Condition.COVERED if is_covered else Condition.DARK
        self.condition = condition.value
        return condition


class Repeats:
    """Knows the last few pictures again, even when encoded anew: a stuck camera may cycle through them."""

    def __init__(self) -> None:
        self._pictures: dict[int, Pixels] = {}

    def has(self, grey: Pixels) -> bool:
        """A picture that is not known yet will be."""
        picture = np.asarray(cv2.blur(grey, (3, 3)), np.uint8)
        for known in self._pictures.values():
            if known.shape == picture.shape and cv2.norm(known, picture, cv2.NORM_INF) <= _REENCODING_NOISE:
                return True
        self._pictures[max(self._pictures, default=0) + 1] = picture
        while len(self._pictures) > _LONGEST_CYCLE:
            del self._pictures[min(self._pictures)]
        return False

    def state(self) -> dict[str, Saved]:
        """Each picture takes the place of the oldest."""
        return {
            str(number % _LONGEST_CYCLE): Saved(number, {}, {"grey": picture})
            for number, picture in self._pictures.items()
        }

    def restore(self, parts: Mapping[str, Saved]) -> None:
        self._pictures = {part.revision: part.arrays["grey"] for part in parts.values()}


def _colour(small: Pixels) -> float:
    """The mean distance between the channels."""
    blue, green, red = cv2.split(small)
    return (cv2.norm(blue, green, cv2.NORM_L1) + cv2.norm(red, green, cv2.NORM_L1)) / (2 * green.size)

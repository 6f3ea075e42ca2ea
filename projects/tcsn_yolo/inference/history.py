"""What a fixed camera has shown so far, and how each new frame differs from it."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.inference.letterbox import GREY
from tcsn_yolo.media.images import Pixels

Planes = NDArray[np.uint8]
"""A frame and its history, (height, width, PLANES). The five planes of history count from GREY."""
Floats = NDArray[np.float32]

PLANES = 8
COLOUR = slice(0, 3)
CHANGE = slice(3, 6)
"""The frame less the background, in blue, green and red."""
MOTION = 6
"""The frame less the last minute's, in grey."""
USUAL = 7
"""The pixel's usual distance from the background, times USUAL_SCALE. Above GREY once there is history."""
USUAL_SCALE = 6

BACKGROUND_SECONDS = 1500
RECENT_SECONDS = 60
LONGEST_GAP_SECONDS = 1800
# Seconds of history that show no change say nothing against smoke.
YOUNGEST_SECONDS = 20
# Learning from every frame of a video would cost more and add nothing.
_LEARNING_SECONDS = 5
_LOWEST_LIKENESS = 0.4
_TO_GREY = np.full((1, 3), 1 / 3, np.float32)


class History:
    """Follows one camera by the frames' own times. A result depends on that frame and earlier ones only.

    It starts again when the view or the frame size changes, time runs backwards, or frames stop for long.
    """

    def __init__(self) -> None:
        self._background: Floats | None = None

    def add(self, pixels: Pixels, seconds: float) -> Planes | None:
        """The frame's planes, or None while there is too little history."""
        frame = pixels.astype(np.float32)
        grey = to_grey(frame)
        layout = _layout(grey)
        if not self._continues(frame, layout, seconds):
            self._background, self._recent, self._usual = frame, grey, np.zeros_like(grey)
            self._layout, self._started, self._learned = layout, seconds, seconds
            return None
        assert self._background is not None
        gain = exposure_gain(frame, self._background)
        background = floats(cv2.transform(self._background, np.diag(gain)))
        recent = self._recent * exposure_gain(grey[..., None], self._recent[..., None])
        change, motion = frame - background, grey - recent
        planes = self._encode(pixels, change, motion) if seconds - self._started >= YOUNGEST_SECONDS else None
        if seconds - self._learned >= _LEARNING_SECONDS:
            self._learn(background, change, seconds)
            self._recent = recent - math.expm1((self._learned - seconds) / RECENT_SECONDS) * motion
            self._layout, self._learned = layout, seconds
        return planes

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        arrays = {name: getattr(self, f"_{name}") for name in ("background", "recent", "usual", "layout")}
        return {"started": self._started, "learned": self._learned}, arrays

    def restore(self, data: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        for name, value in {**data, **arrays}.items():
            setattr(self, f"_{name}", value)

    def _continues(self, frame: Floats, layout: Floats, seconds: float) -> bool:
        return (
            self._background is not None
            and self._background.shape == frame.shape
            and 0 <= seconds - self._learned <= LONGEST_GAP_SECONDS
            and _likeness(layout, self._layout) >= _LOWEST_LIKENESS
        )

    def _encode(self, pixels: Pixels, change: Floats, motion: Floats) -> Planes:
        shifted = [(change, 1, GREY), (motion, 1, GREY), (self._usual, USUAL_SCALE, GREY + 1)]
        history = [cv2.addWeighted(x, scale, x, 0, zero, dtype=cv2.CV_8U) for x, scale, zero in shifted]
        return np.asarray(cv2.merge([pixels, *history]), np.uint8)

    def _learn(self, background: Floats, change: Floats, seconds: float) -> None:
        step, known = seconds - self._learned, self._learned - self._started
        # A plain mean while the history is short, and then an exponential one.
        weight = max(-math.expm1(-step / BACKGROUND_SECONDS), step / (known + 2 * step))
        distance = np.abs(to_grey(change))
        if known == 0:
            self._usual = floats(distance / 2 + 0.5)
        else:
            # What is unusual for a pixel is learned slowly, or a plume would soon become background.
            limited = np.minimum(distance, 2 * self._usual + 1)
            share = floats(cv2.cvtColor((limited + 1) / (distance + 1), cv2.COLOR_GRAY2BGR))
            change = change * share
            self._usual = self._usual + weight * (limited - self._usual)
        self._background = floats(cv2.scaleAdd(change, weight, background))


def exposure_gain(frame: Floats, reference: Floats) -> Floats:
    """For each channel, the factor that brings most of `reference` to the frame's brightness."""
    step = max(1, max(frame.shape[:2]) // 40)
    ratios = ((frame[::step, ::step] + 1) / (reference[::step, ::step] + 1)).reshape(-1, frame.shape[2])
    return np.partition(ratios, len(ratios) // 2, axis=0)[len(ratios) // 2]


def to_grey(colour: Floats) -> Floats:
    return floats(cv2.transform(colour, _TO_GREY))


def floats(array: cv2.typing.MatLike) -> Floats:
    return np.asarray(array, np.float32)


def _layout(grey: Floats) -> Floats:
    """The view's edges, each of about equal weight, so that a bright cloud cannot outvote the land."""
    small = floats(cv2.resize(grey, (96, 72), interpolation=cv2.INTER_AREA))
    return np.clip(small - cv2.blur(small, (5, 5)), -2, 2).ravel()


def _likeness(first: Floats, second: Floats) -> float:
    """A correlation, drawn towards 1 where neither has edges, as in fog."""
    floor = 0.05 * first.size
    return float((2 * first @ second + floor) / (first @ first + second @ second + floor))

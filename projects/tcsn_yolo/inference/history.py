"""What a view has shown so far, and how each new frame differs from it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.inference.letterbox import GREY
from tcsn_yolo.inference.steadying import Placement, uncovered, warp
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
LEARNING_SECONDS = 5
_TO_GREY = np.full((1, 3), 1 / 3, np.float32)


class _Means(NamedTuple):
    background: Floats
    recent: Floats
    usual: Floats


# Between frames that come sooner than this, the means are kept in 16 bits. That moves scores by about
# 0.002, which evens out over a fast camera's frames, but could tip one of a slow camera's few.
_PACKING_SECONDS = 45
# To a grey level. Half-precision floats are too coarse: a bright pixel's background would never move.
_STEPS = {"background": 128, "recent": 128, "usual": 512}
_Kept = dict[str, NDArray[Any]]


def _pack(means: _Means) -> _Kept:
    return {
        name: cv2.addWeighted(mean, _STEPS[name], mean, 0, 0, dtype=cv2.CV_16U)
        for name, mean in means._asdict().items()
    }


def _unpack(kept: _Kept) -> _Means:
    if kept["usual"].dtype != np.uint16:
        return _Means(**kept)
    return _Means(**{name: kept[name] * np.float32(1 / steps) for name, steps in _STEPS.items()})


class History:
    """Follows one view by the frames' own times. A result depends on that frame and earlier ones only.

    It starts again when the frame size changes, time runs backwards, or frames stop for `longest_gap`.
    Its arrays are replaced, never changed, so `state` need not copy them.
    """

    def __init__(self, longest_gap: float = LONGEST_GAP_SECONDS) -> None:
        self._longest_gap = longest_gap
        self._started = self._learned = 0.0
        # Many views are seen only once, so their one frame is kept as it came.
        self._first: Pixels | None = None
        self._means: _Kept | None = None

    def add(
        self, pixels: Pixels, seconds: float, placement: Placement | None = None, *, learn: bool = True
    ) -> Planes | None:
        """The frame's planes, or None while there is too little history.

        The history stays where the view lies, and the planes come back to where the frame does.
        """
        steady = pixels if placement is None else warp(pixels, placement)
        means = self._means_for(pixels, seconds)
        if means is None:
            self._first, self._means, self._started, self._learned = steady.copy(), None, seconds, seconds
            return None
        frame = steady.astype(np.float32)
        grey = to_grey(frame)
        background = floats(cv2.transform(means.background, np.diag(exposure_gain(frame, means.background))))
        recent = means.recent * exposure_gain(grey[..., None], means.recent[..., None])
        change, motion = np.subtract(frame, background, out=frame), np.subtract(grey, recent, out=grey)
        unseen = None if placement is None else uncovered(pixels, placement)
        if unseen is not None:
            change.reshape(-1, 3)[unseen], motion.ravel()[unseen] = 0, 0
        is_old_enough = seconds - self._started >= YOUNGEST_SECONDS
        planes = _encode(pixels, change, motion, means.usual, placement) if is_old_enough else None
        if learn and seconds - self._learned >= LEARNING_SECONDS:
            background, usual = self._learn(background, change, means.usual, seconds)
            if unseen is not None and self._means:
                usual.ravel()[unseen] = means.usual.ravel()[unseen]
            recent -= math.expm1((self._learned - seconds) / RECENT_SECONDS) * motion
            means = _Means(background, recent, usual)
            self._means = _pack(means) if seconds - self._learned < _PACKING_SECONDS else means._asdict()
            self._first, self._learned = None, seconds
        return planes

    def move(self, placement: Placement, pixels: Pixels) -> None:
        """Moves the history. `pixels`, a frame that lies where the history then does, fills the margin."""
        if self._means is None:
            self._first = None
            return
        background, recent, usual = (warp(mean, placement) for mean in _unpack(self._means))
        frame, unseen = pixels.astype(np.float32), uncovered(pixels, placement)
        background.reshape(-1, 3)[unseen] = frame.reshape(-1, 3)[unseen]
        recent.ravel()[unseen] = to_grey(frame).ravel()[unseen]
        self._means = _Means(background.clip(0), recent.clip(0), usual.clip(0))._asdict()

    def state(self) -> tuple[list[float], dict[str, NDArray[Any]]]:
        first = {} if self._first is None else {"first": self._first}
        return [self._started, self._learned], self._means or first

    def restore(self, times: Sequence[float], arrays: Mapping[str, NDArray[Any]]) -> None:
        self._started, self._learned = times
        self._first = arrays.get("first")
        if "background" in arrays:
            self._means = {name: arrays[name] for name in _STEPS}

    def _means_for(self, pixels: Pixels, seconds: float) -> _Means | None:
        """None if the frame does not continue the history."""
        means = _unpack(self._means) if self._means else None
        if self._first is not None:
            grey = to_grey(first := self._first.astype(np.float32))
            means = _Means(first, grey, np.zeros_like(grey))
        is_in_time = 0 <= seconds - self._learned <= self._longest_gap
        return means if means and is_in_time and means.background.shape == pixels.shape else None

    def _learn(
        self, background: Floats, change: Floats, usual: Floats, seconds: float
    ) -> tuple[Floats, Floats]:
        """The next background and usual distance. It overwrites `background` and `change`."""
        step, known = seconds - self._learned, self._learned - self._started
        # A plain mean while the history is short, and then an exponential one.
        weight = max(-math.expm1(-step / BACKGROUND_SECONDS), step / (known + 2 * step))
        distance = np.abs(to_grey(change))
        if known == 0:
            usual = floats(distance / 2 + 0.5)
        else:
            # What is unusual for a pixel is learned slowly, or a plume would soon become background.
            limited = np.minimum(distance, 2 * usual + 1)
            change *= cv2.cvtColor((limited + 1) / (distance + 1), cv2.COLOR_GRAY2BGR)
            usual = usual + weight * (limited - usual)
        return floats(cv2.scaleAdd(change, weight, background, dst=background)), usual


def _encode(
    pixels: Pixels, change: Floats, motion: Floats, usual: Floats, placement: Placement | None
) -> Planes:
    shifted = [(change, 1, GREY), (motion, 1, GREY), (usual, USUAL_SCALE, GREY + 1)]
    history = [cv2.addWeighted(x, scale, x, 0, zero, dtype=cv2.CV_8U) for x, scale, zero in shifted]
    if placement is not None:
        history = [warp(planes, np.linalg.inv(placement), cv2.INTER_NEAREST) for planes in history]
    return np.asarray(cv2.merge([pixels, *history]), np.uint8)


def exposure_gain(frame: Floats, reference: Floats) -> Floats:
    """For each channel, the factor that brings most of `reference` to the frame's brightness."""
    step = max(1, max(frame.shape[:2]) // 40)
    ratios = ((frame[::step, ::step] + 1) / (reference[::step, ::step] + 1)).reshape(-1, frame.shape[2])
    return np.partition(ratios, len(ratios) // 2, axis=0)[len(ratios) // 2]


def to_grey(colour: Floats) -> Floats:
    return floats(cv2.transform(colour, _TO_GREY))


def floats(array: cv2.typing.MatLike) -> Floats:
    return np.asarray(array, np.float32)

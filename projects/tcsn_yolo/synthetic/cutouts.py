"""Real plumes, cut out by their difference from the same view before the fire."""

from typing import NamedTuple

import cv2
import numpy as np

from tcsn_yolo.inference.history import (
    CHANGE,
    COLOUR,
    USUAL,
    USUAL_SCALE,
    Floats,
    Planes,
    exposure_gain,
    floats,
    to_grey,
)
from tcsn_yolo.inference.letterbox import GREY

_MARGIN = 0.25
_OPAQUE_CONTRAST = 60
_FAINTEST_CONTRAST = 5
# Where more than this share of the box's change is also found around it, the cut would be mostly weather.
_MOST_CLUTTER = 0.6


class Cutout(NamedTuple):
    added: Floats
    """What the plume adds to each plane, (height, width, PLANES)."""
    opacity: Floats
    behind: Floats
    """The colours that it hides."""
    box: Floats
    depth: float
    """How far the foot of the box lay below the horizon."""


def background_of(clear: Planes, exposed_as: Planes) -> Floats:
    """The view that the planes `clear` were compared with, at another frame's exposure."""
    background = clear[..., COLOUR].astype(np.float32) - clear[..., CHANGE] + GREY
    return background * exposure_gain(floats(exposed_as[..., COLOUR]), background)


def cut_out(planes: Planes, clear: Planes, box: Floats) -> Cutout | None:
    """The plume in `box`, given the planes of an earlier, clear frame. None if it does not stand out."""
    height, width = planes.shape[:2]
    margin = 3 + _MARGIN * (box[2:] - box[:2]).min()
    x1, y1, x2, y2 = np.clip(np.r_[box[:2] - margin, box[2:] + margin], 0, [width, height] * 2).astype(int)
    if clear.shape != planes.shape or min(x2 - x1, y2 - y1) < 6:
        return None
    background = background_of(clear, planes)[y1:y2, x1:x2]
    added = planes[y1:y2, x1:x2].astype(np.float32) - GREY
    usual = floats(clear[y1:y2, x1:x2, USUAL]) - GREY
    added[..., COLOUR] += GREY - background
    added[..., USUAL] = np.maximum(added[..., USUAL] - usual, 0)

    box = floats(box - [x1, y1, x1, y1])
    across, down = _fade(x2 - x1, box[0::2], margin), _fade(y2 - y1, box[1::2], margin)
    window = floats(np.outer(down, across))
    contrast = floats(cv2.GaussianBlur(to_grey(floats(np.abs(added[..., COLOUR]))), (0, 0), 1.2))
    inside, around = contrast[window == 1], contrast[window < 0.7]
    if not (inside.size and around.size):
        return None
    peak, clutter = np.percentile(inside, 98), np.percentile(around, 90)
    if peak < _FAINTEST_CONTRAST or clutter > _MOST_CLUTTER * peak:
        return None
    # Keeping only what stands above the noise leaves no edge from which the box could be read.
    noise = np.maximum(np.median(around), cv2.blur(usual, (5, 5)) / USUAL_SCALE)
    share = floats(window * np.clip((contrast - noise) / noise.clip(1.5, 5), 0, 1))
    opacity = share * np.minimum(contrast / _OPAQUE_CONTRAST, 0.9)
    added *= share[..., None]
    return Cutout(added, opacity, floats(background), box, float(y1 + box[3] - find_horizon(planes)))


def _fade(cells: int, span: Floats, margin: float) -> Floats:
    """1 within the span, falling to 0 at both ends, also where the frame's edge left no margin."""
    centres = np.arange(cells) + 0.5
    start, end = max(span[0], margin), min(span[1], cells - margin)
    return floats(np.clip(np.minimum(centres - start, end - centres) / (0.8 * margin) + 1, 0, 1))


def find_horizon(planes: Planes) -> int:
    """The row at which blue falls most, which is where the land begins in most outdoor views."""
    rows = np.median(planes[:, ::16, 0], axis=1)
    reach = max(1, len(rows) // 24)
    sums = np.cumsum(np.pad(rows, (reach + 1, reach), mode="edge"))
    falls = 2 * sums[reach:-reach] - sums[: -2 * reach] - sums[2 * reach :]
    # Above lies the header that cameras burn in, and below lie roofs and railings.
    first, last = len(rows) // 10, len(rows) * 4 // 5
    return first + int(falls[first : last + 1].argmax())

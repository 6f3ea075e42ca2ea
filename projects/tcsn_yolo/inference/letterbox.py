"""Fitting a frame to the network's input."""

from typing import NamedTuple

import cv2
import numpy as np

from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import Pixels

GREY = 114
"""The value of padding, which also means "nothing known" in the planes of a frame's history."""
STRIDE = 32
MAX_SIZE = 8192


class Letterboxed(NamedTuple):
    pixels: Pixels
    content_shape: tuple[int, int]
    """Height and width of the frame within `pixels`."""
    scale: tuple[float, float]
    """What x and y of the frame were multiplied by."""


def check_size(size: int) -> None:
    if not 2 * STRIDE <= size <= MAX_SIZE:
        raise UserError(f"The image size must be from {2 * STRIDE} to {MAX_SIZE}, not {size}.")


def letterbox(pixels: Pixels, size: int) -> Letterboxed:
    """Scales the long side to `size`, then pads right and bottom to the next whole stride, not a square."""
    content = resize(pixels, size)
    height, width = content.shape[:2]
    return Letterboxed(pad(content), (height, width), (width / pixels.shape[1], height / pixels.shape[0]))


def resize(pixels: Pixels, size: int) -> Pixels:
    height, width = pixels.shape[:2]
    ratio = size / max(height, width)
    if ratio == 1:
        return pixels
    # Averaging keeps a thin plume that sampling could step over.
    method = cv2.INTER_AREA if ratio < 1 else cv2.INTER_LINEAR
    new_size = max(1, round(width * ratio)), max(1, round(height * ratio))
    return np.asarray(cv2.resize(pixels, new_size, interpolation=method), np.uint8)


def pad(pixels: Pixels, channels: int | None = None) -> Pixels:
    """A copy that is grey up to the next whole stride, and in any further `channels`."""
    height, width, own = pixels.shape
    padded = np.full((height + -height % STRIDE, width + -width % STRIDE, channels or own), GREY, np.uint8)
    if own == padded.shape[2]:
        padded[:height, :width] = pixels
    else:
        # NumPy is five times slower at copying a few bytes of each pixel.
        for channel in range(own):
            padded[:height, :width, channel] = pixels[..., channel]
    return padded

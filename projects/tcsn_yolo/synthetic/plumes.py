"""Generated smoke, to blend onto any frame."""

from typing import NamedTuple

import cv2
import numpy as np

from tcsn_yolo.media.images import Pixels
from tcsn_yolo.synthetic.noise import Field, fractal_noise

_PUFFS = 12
# Smoke thinner than this share of the plume's densest point lies outside its box.
_BOX_EDGE = 0.25


class Plume(NamedTuple):
    opacity: Field
    """From 0 to 1, the size of the frame."""
    colour: tuple[float, float, float]
    box: tuple[int, int, int, int]

    def blend(self, pixels: Pixels) -> Pixels:
        opacity = self.opacity[..., None]
        return (pixels * (1 - opacity) + np.array(self.colour, np.float32) * opacity).round().astype(np.uint8)


def make_plume(
    rng: np.random.Generator, shape: tuple[int, int], source: tuple[float, float], length: float
) -> Plume:
    """Puffs that rise from `source` (x, y), widen and drift with the wind for about `length` pixels."""
    height, width = shape
    if not (0 <= source[0] < width and 0 <= source[1] < height):
        raise ValueError(f"the source {source} lies outside a frame of {width} × {height}")
    age = np.linspace(0, 1, _PUFFS)
    wind = rng.uniform(-1, 1)
    xs = source[0] + length * (wind * age**1.5 + rng.normal(0, 0.03, _PUFFS) * age)
    ys = source[1] - length * (1 - 0.6 * abs(wind)) * age**0.8
    radii = 1 + length * (0.04 + rng.uniform(0.08, 0.18) * age)

    rows, columns = np.arange(height, dtype=np.float32), np.arange(width, dtype=np.float32)
    down = np.exp(-(((rows[:, None] - ys) / radii) ** 2) / 2) * (1 - 0.7 * age)
    across = np.exp(-(((columns[:, None] - xs) / radii) ** 2) / 2)
    density = (down @ across.T) * np.exp(0.35 * fractal_noise(rng, height, width, length / 4))
    opacity = (rng.uniform(0.5, 0.9) * (1 - np.exp(-density))).astype(np.float32)

    x, y, box_width, box_height = cv2.boundingRect((opacity >= _BOX_EDGE * opacity.max()).astype(np.uint8))
    grey, warmth = rng.uniform(185, 235), rng.uniform(-6, 14)
    return Plume(opacity, (grey - warmth, grey, grey + warmth), (x, y, x + box_width, y + box_height))

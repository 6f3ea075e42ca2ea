"""Smooth random fields, for smoke, clouds and terrain."""

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]


def fractal_noise(rng: np.random.Generator, height: int, width: int, cell: float, octaves: int = 3) -> Field:
    """A field of mean 0 and deviation about 1, whose largest features are `cell` pixels wide."""
    field = np.zeros((height, width), np.float32)
    for octave in range(octaves):
        step = max(1.0, cell / 2**octave)
        grid = rng.standard_normal((round(height / step) + 2, round(width / step) + 2), np.float32)
        field += cv2.resize(grid, (width, height), interpolation=cv2.INTER_CUBIC) / 2**octave
    return field

"""Generated clouds and their shadows, added to a frame's planes."""

from functools import cache

import cv2
import numpy as np

from tcsn_yolo.data.noise import Field, fractal_noise
from tcsn_yolo.runtime.history import CHANGE, COLOUR, MOTION, USUAL, USUAL_SCALE, Floats, floats, to_grey

_CELL = 64
_DRIFT = 32


def add_clouds(rng: np.random.Generator, sky: Floats, unit: float, free: Field) -> None:
    """Changes the planes `sky` where `free` is 1. `unit` is the long side of the whole frame."""
    depth = _depth(rng, sky.shape, unit * rng.uniform(0.06, 0.3), flatness=rng.uniform(1, 4))
    cover = np.tanh(depth * rng.uniform(0.6, 4))
    brightness = float(sky[::4, ::4, COLOUR].mean())
    lit = brightness + rng.uniform(10, 130) if rng.random() < 0.8 else brightness * rng.uniform(0.7, 1)
    # Thick cloud shades itself.
    colour = min(lit, 265) * (1 - rng.uniform(0, 0.35) * np.tanh(depth[:, :-_DRIFT] ** 2))
    _drift(rng, sky, (colour[..., None] - sky[..., COLOUR]) * free[..., None], cover * rng.uniform(0.6, 1))


def add_shadows(rng: np.random.Generator, land: Floats, unit: float, free: Field) -> None:
    depth = _depth(rng, land.shape, unit * rng.uniform(0.08, 0.3), flatness=rng.uniform(3, 10))
    colour = floats(land[..., COLOUR])
    # Shade darkens what the land reflects, not the haze before it.
    reflected = colour - rng.uniform(0.5, 0.9) * colour[:, ::8].mean(1, keepdims=True)
    _drift(
        rng, land, reflected * (free * -rng.uniform(0.3, 0.8))[..., None], np.tanh(depth * rng.uniform(1, 3))
    )


@cache
def _texture() -> Field:
    """Made once: cutting from it is much faster than new noise."""
    return fractal_noise(np.random.default_rng(0), 1024, 1024, _CELL, octaves=6, fall=1.7)


def _depth(rng: np.random.Generator, shape: tuple[int, ...], cell: float, flatness: float) -> Field:
    """How thick the cloud is, in a field that is _DRIFT wider than `shape`."""
    size = np.array([shape[1] + _DRIFT, shape[0]])
    extent = np.clip(size * [1, flatness] * _CELL / cell, 2, len(_texture())).astype(int)
    left, top = rng.integers(len(_texture()) - extent + 1)
    field = cv2.resize(_texture()[top : top + extent[1], left : left + extent[0]], tuple(size))
    return floats(np.maximum(floats(field) * float(rng.choice([-1, 1])) - rng.uniform(-0.2, 1.4), 0))


def _drift(rng: np.random.Generator, planes: Floats, effect: Floats, cover: Field) -> None:
    """Adds `effect` under a moving cover, part of which the background has already learned."""
    step = int(rng.integers(1, 9))
    now, earlier = cover[:, :-_DRIFT], cover[:, step : step - _DRIFT]
    learned = rng.uniform(0, 0.8) * floats(cv2.blur(cover[:, _DRIFT:], (48, 3)))
    grey = to_grey(floats(effect))
    planes[..., COLOUR] += effect * now[..., None]
    planes[..., CHANGE] += effect * (now - learned)[..., None]
    planes[..., MOTION] += grey * (now - earlier)
    planes[..., USUAL] += USUAL_SCALE * np.abs(grey) * learned * (1 - learned)

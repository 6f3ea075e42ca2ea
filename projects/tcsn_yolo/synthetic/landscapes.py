"""Generated views of hills under a sky with clouds."""

import numpy as np

from tcsn_yolo.media.images import Pixels
from tcsn_yolo.synthetic.noise import Field, fractal_noise

_RIDGES = 3
_HAZE = np.array([215, 200, 190], np.float32)


def make_landscape(rng: np.random.Generator, height: int, width: int) -> tuple[Pixels, Field]:
    """The picture and, for each column, the row at which the land begins."""
    rows = np.arange(height, dtype=np.float32)[:, None]
    horizon = height * rng.uniform(0.3, 0.5)
    zenith = np.array([rng.uniform(190, 240), rng.uniform(130, 170), rng.uniform(80, 130)], np.float32)
    picture = _mix(np.broadcast_to(zenith, (height, width, 3)), _HAZE, (rows / horizon).clip(0, 1))
    clouds = fractal_noise(rng, 3 * height, width, width / 4)[::3] - rng.uniform(0, 2)
    picture = _mix(picture, np.full(3, 240, np.float32), clouds.clip(0, 1))

    soil = np.array([rng.uniform(40, 75), rng.uniform(75, 115), rng.uniform(60, 125)], np.float32)
    ridges = []
    for ridge in range(_RIDGES):
        nearness = ridge / (_RIDGES - 1)
        ridges.append(
            horizon + height * (0.25 * nearness + 0.035 * fractal_noise(rng, 1, width, width / 3, 5)[0])
        )
        ground = soil * (1 + 0.13 * fractal_noise(rng, height, width, 10 + 14 * nearness, 4))[..., None]
        picture = _mix(
            picture, _mix(ground, _HAZE, np.full((1, 1), 0.35 * (1 - nearness))), rows > ridges[-1]
        )
    return (picture * rng.uniform(0.8, 1.05)).clip(0, 255).astype(np.uint8), np.min(ridges, axis=0)


def _mix(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    return under + (over - under) * share[..., None].astype(np.float32)

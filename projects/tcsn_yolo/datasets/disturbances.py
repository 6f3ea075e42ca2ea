"""The training step that adds change which is not smoke: shake, shadows, clouds, the sun and noise."""

from collections.abc import Callable

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmyolo.registry import TRANSFORMS

from tcsn_yolo.datasets.scenes import generator, log_uniform
from tcsn_yolo.datasets.transforms import Results
from tcsn_yolo.inference.history import CHANGE, COLOUR, MOTION, USUAL, USUAL_SCALE, Floats, floats, to_grey
from tcsn_yolo.synthetic.noise import fractal_noise

Disturbed = Callable[[int], Floats]
"""The colours of a scene, a number of minutes ago."""

_BACKGROUND_MINUTES = 12


@TRANSFORMS.register_module()
class Disturb(BaseTransform):
    """Follows RandomView, and changes the frame and its history alike. The arguments are probabilities.

    Shadows, clouds and the sun go only into scenes without smoke, which they could hide.
    """

    def __init__(
        self,
        *,
        shake: float = 0.12,
        noise: float = 0.05,
        shadows: float = 0.15,
        clouds: float = 0.2,
        puffs: float = 0.12,
        sun: float = 0.1,
    ) -> None:
        self.anywhere = {_shake: shake, _noise: noise}
        self.when_clear = {_shadows: shadows, _clouds: clouds, _puffs: puffs, _sun: sun}

    def transform(self, results: Results) -> Results:
        rng, planes = generator(), results["img"]
        for kind, probability in (
            self.anywhere | ({} if len(results["gt_bboxes"]) else self.when_clear)
        ).items():
            if rng.random() < probability:
                colours = np.ascontiguousarray(planes[..., COLOUR])
                disturbed = kind(rng, colours, results["horizon"])
                now, recent, old = (
                    disturbed(minutes).clip(0, 255) for minutes in (0, 1, _BACKGROUND_MINUTES)
                )
                kept = rng.uniform(0, 0.5)
                planes[..., COLOUR] = now
                planes[..., CHANGE] += now - floats(cv2.addWeighted(old, 1 - kept, recent, kept, 0))
                planes[..., MOTION] += to_grey(now - recent)
                usual = floats(cv2.blur(np.abs(to_grey(recent - old)), (3, 3)))
                planes[..., USUAL] += rng.uniform(0, 0.4) * USUAL_SCALE * usual
        return results


def _shifted(image: Floats, across: float, down: float) -> Floats:
    matrix = np.array([[1, 0, across], [0, 1, down]], np.float32)
    return floats(cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT))


def _shake(rng: np.random.Generator, colours: Floats, horizon: float) -> Disturbed:
    reach = log_uniform(rng, 0.1, 0.7)
    return lambda minutes: _shifted(colours, *rng.normal(0, reach, 2)) if minutes else colours


def _noise(rng: np.random.Generator, colours: Floats, horizon: float) -> Disturbed:
    level, (height, width, _) = log_uniform(rng, 1, 5), colours.shape

    def disturbed(minutes: int) -> Floats:
        grain = rng.standard_normal((height // 2, width // 2, 3), np.float32) * (level / (1 + minutes) ** 0.5)
        return colours + floats(cv2.resize(grain, (width, height)))

    return disturbed


def _drifting(rng: np.random.Generator, shape: tuple[int, ...], flatness: float) -> Callable[[int], Floats]:
    """Patches from 0 to 1, wider than they are high, which the wind moves."""
    height, width = shape[:2]
    noise = fractal_noise(rng, height // 2, round(width / 2 / flatness), log_uniform(rng, 6, 40), octaves=4)
    cover = (noise - rng.uniform(0, 1.4)) * log_uniform(rng, 0.7, 4)
    patches = floats(cv2.resize(cover, (width, height))).clip(0, 1)
    wind = rng.normal(0, [4, 1])
    return lambda minutes: _shifted(patches, *(wind * minutes))


def _below(row: float, height: int, softness: float) -> Floats:
    return floats(np.clip((np.arange(height) - row) / softness, 0, 1))[:, None]


def _shadows(rng: np.random.Generator, colours: Floats, horizon: float) -> Disturbed:
    """Light scales the land's own contrast, which smoke would veil."""
    patches, land = _drifting(rng, colours.shape, rng.uniform(2, 6)), _below(horizon, len(colours), 12)
    haze = floats(cv2.blur(cv2.erode(colours, np.ones((3, 15), np.uint8)), (15, 3))) * rng.uniform(0.3, 0.8)
    lit = (colours - haze) * float(rng.choice([-0.6, 0.9]) * rng.uniform(0.3, 1))
    return lambda minutes: colours + floats(lit * (patches(minutes) * land)[..., None])


def _clouds(rng: np.random.Generator, colours: Floats, horizon: float) -> Disturbed:
    patches = _drifting(rng, colours.shape, rng.uniform(1.3, 4))
    sky = (1 - _below(horizon - rng.uniform(15, 40), len(colours), 12)) * rng.uniform(0.3, 1)
    towards = floats(rng.uniform(110, 255) * rng.lognormal(0, 0.03, 3)) - colours
    return lambda minutes: colours + floats(towards * (patches(minutes) * sky)[..., None])


def _puffs(rng: np.random.Generator, colours: Floats, horizon: float) -> Disturbed:
    """Small, far clouds that form just above the horizon. Unlike plumes, they have no foot."""
    height, width = colours.shape[:2]
    cover = np.zeros((height, width), np.float32)
    for _ in range(rng.integers(1, 5)):
        size, x, y = log_uniform(rng, 2, 9), rng.uniform(0, width), horizon - rng.uniform(14, 55)
        for across, down, share in rng.normal([0, 0, 0.5], [0.6, 0.15, 0.15], (4, 3)):
            axes = max(1, round(size * share)), max(1, round(size * share * 0.55))
            centre = round(x + size * across), round(y + size * down)
            cv2.ellipse(cover, centre, axes, 0, 0, 360, (rng.uniform(0.1, 0.7),), cv2.FILLED)
    cover = floats(cv2.GaussianBlur(cover, (0, 0), rng.uniform(0.6, 1.3)))
    white, wind = floats(rng.uniform(215, 255) - colours).clip(0), rng.normal(0, 0.7)
    return lambda minutes: colours + white * _shifted(cover, wind * minutes, 0)[..., None] * 0.75**minutes


def _sun(rng: np.random.Generator, colours: Floats, horizon: float) -> Disturbed:
    """A glowing disc in the sky, and its ghosts in the lens."""
    height, width = colours.shape[:2]
    rows, columns = np.ogrid[:height:2, :width:2]
    sun = np.array([rng.uniform(0, width), rng.uniform(-0.2 * height, max(0, min(horizon, height)))])
    radius, drift = log_uniform(rng, 3, 30), rng.normal(0, 1.2, 2)
    ghosts = [
        (
            rng.random(2) * [width, height],
            log_uniform(rng, 3, 30),
            rng.uniform(5, 50) * rng.lognormal(0, 0.4, 3),
        )
        for _ in range(rng.integers(4))
    ]

    def disturbed(minutes: int) -> Floats:
        def distance(centre: np.ndarray) -> Floats:
            x, y = centre + drift * minutes
            return floats(np.hypot(columns - x, rows - y))[..., None]

        light = 400 / (1 + (distance(sun) / radius) ** 2) * [0.85, 0.95, 1]
        for centre, size, tint in ghosts:
            light += ((size - distance(centre)) / 3).clip(0, 1) * tint
        return colours + floats(cv2.resize(floats(light), (width, height)))

    return disturbed

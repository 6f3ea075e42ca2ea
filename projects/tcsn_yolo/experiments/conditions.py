"""Picking a clear, a glaring, a cloudy and a foggy frame by simple measures of their pixels."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from tcsn_yolo.media.images import read_image

_MOST_CANDIDATES = 300


def _measures(path: Path) -> dict[str, float]:
    pixels = cv2.resize(read_image(path), (160, 120), interpolation=cv2.INTER_AREA).astype(np.float32)
    # The top rows often hold a burnt-in caption.
    sky, land = pixels[5:40], pixels[65:100, 25:135].min(2)
    blueness = sky[..., 0] - sky[..., 2]
    texture = float(np.abs(np.diff(sky.mean(2), axis=1)).mean())
    return {
        "clear": float(blueness.mean()) - 40 * texture,
        "glare": float(np.percentile(sky.min(2), 80)),
        "cloud": texture * float(np.abs(np.diff(blueness, axis=1)).mean()),
        # Fog makes land pale and smooth, as a monochrome camera does in any weather.
        "fog": float(land.mean() / (np.abs(np.diff(land, axis=1)).mean() + 1))
        * bool(np.abs(blueness).mean() > 1),
    }


def pick_conditions(paths: Sequence[Path]) -> dict[str, int]:
    """For each condition, the position of the frame that shows it most. No frame is picked twice."""
    candidates = {
        index: _measures(paths[index]) for index in range(0, len(paths), -(-len(paths) // _MOST_CANDIDATES))
    }
    picked: dict[str, int] = {}
    for condition in ("clear", "glare", "cloud", "fog")[: len(candidates)]:
        picked[condition] = max(candidates, key=lambda index: candidates[index][condition])
        del candidates[picked[condition]]
    return picked

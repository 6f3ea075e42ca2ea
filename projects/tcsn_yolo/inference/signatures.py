"""A view's signature: the direction of the edges in an 80 × 60 grey image.

Ridges and masts stay put while light, cloud and smoke change, so the cosine of two signatures is high
only for the same view.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

PREVIEW_SIZE = (80, 60)
_GRID = (40, 28)
LENGTH = 2 * _GRID[0] * _GRID[1]

Signatures = NDArray[np.float16]


def signature(grey: NDArray[np.uint8]) -> Signatures:
    """A unit vector for a grey image of `PREVIEW_SIZE`; zeros for a blank one."""
    # Cameras burn a line of text into the top or bottom, in the same place for a whole network.
    scene = grey[3:-1].astype(np.float32)
    across, down = cv2.Sobel(scene, -1, 1, 0), cv2.Sobel(scene, -1, 0, 1)
    strength = cv2.magnitude(across, down) + 8
    directions = cv2.divide(across, strength), cv2.divide(down, strength)
    edges = np.array([cv2.resize(part, _GRID, interpolation=cv2.INTER_AREA) for part in directions], "f4")
    # A level horizon, or a black bar, is common to unrelated images.
    edges -= edges.mean(axis=2, keepdims=True)
    edges -= edges.mean(axis=1, keepdims=True)
    return (edges.ravel() / max(float(np.sqrt((edges * edges).sum())), 1.0)).astype(np.float16)


def shifted(signatures: NDArray[np.float32], across: float, down: float) -> NDArray[np.float32]:
    """The signatures (n, LENGTH) of the same views after a shift, in steps of 2.5% of the width."""
    shift = np.array([[1, 0, across], [0, 1, down]], float)
    planes = signatures.reshape(-1, *_GRID[::-1])
    moved = np.array([cv2.warpAffine(plane, shift, _GRID) for plane in planes], "f4").reshape(-1, LENGTH)
    return moved / np.maximum(np.linalg.norm(moved, axis=1, keepdims=True), 1e-6)

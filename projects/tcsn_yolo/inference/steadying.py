"""Aligning a frame with its view, on a small image of their fine detail.

A placement is the affine map (3, 3) from a frame to its view, in shares of the width and height, so that
one serves every size of the frame. None is a frame that lies where its view does.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.media.images import Pixels

Placement = NDArray[np.floating[Any]]
Detail = NDArray[np.float32]

# Cameras burn a clock and a name into the top or bottom, which do not move with the view.
TEXT_SHARE = 0.07
_TILE = 16
_TILES = 96
_CLIP = 4
# The mean square of a tile's detail, from which it is more than a clear sky's noise.
_LEAST_ENERGY = 0.4
_FEWEST_TILES = 4
# Shares of the frame's sides.
_NEGLIGIBLE, _FARTHEST = 0.0007, 0.07
# From this likeness, the frame is near enough to its view to be followed from where it is.
_NEARBY_LIKENESS = 0.9
_LEFT_OVER = 0.6


class Fit(NamedTuple):
    likeness: float
    """From about 0 for another view to nearly 1 for the same one in the same light."""
    placement: Placement | None


def without_text(image: NDArray[Any]) -> NDArray[Any]:
    margin = math.floor(TEXT_SHARE * len(image))
    return image[margin : len(image) - margin]


def shrink(scene: Pixels) -> Pixels:
    """To about `_TILES` whole tiles, of any shape."""
    height, width = scene.shape[:2]
    across = min(max(round(math.sqrt(_TILES * width / height)), 4), _TILES // 4)
    size = _TILE * across, _TILE * round(_TILES / across)
    return np.asarray(cv2.resize(scene, size, interpolation=cv2.INTER_AREA), np.uint8)


def detail_of(grey: Pixels) -> Detail:
    """Edges of about equal weight, so that a bright cloud cannot outvote the land."""
    # Without the blur, the finest detail would depend on where the pixels happen to fall.
    image = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0.8)
    # Dim light lowers the contrast, not the detail.
    gain = 110 / min(max(cv2.mean(grey)[0], 40), 110)
    return np.clip((image - cv2.blur(image, (5, 5))) * gain, -_CLIP, _CLIP)


def fit(detail: Detail, reference: Detail) -> Fit:
    """How alike the two are once they are aligned, and the placement that aligns them."""
    best = still = Fit(likeness(detail, reference), None)
    guess: Sequence[float] = (0.0, 0.0)
    if still.likeness < _NEARBY_LIKENESS:
        # phaseCorrelate writes into its arguments.
        guess = cv2.phaseCorrelate(reference.copy(), detail.copy())[0]
    placement = _follow(detail, reference, guess)
    if placement is not None and _NEGLIGIBLE < reach(placement) <= _FARTHEST:
        # Drifting clouds can pass for a moving camera, but then the land fits worse.
        best = max(
            still, Fit(likeness(align(detail, placement), reference), placement), key=lambda f: f.likeness
        )
    return best


def likeness(detail: Detail, reference: Detail) -> float:
    """The correlation that the best fifth of the tiles reach: cloud, shadow or smoke may change the rest.

    Tiles in which either shows nothing, as in fog, count neither way.
    """
    # A level horizon is common to unrelated views.
    detail, reference = (image - cv2.blur(image, (_TILE - 1, 1)) for image in (detail, reference))
    own, other = _tiles(detail * detail), _tiles(reference * reference)
    shown = np.minimum(own, other) >= _LEAST_ENERGY
    if shown.sum() < _FEWEST_TILES:
        return 0.0
    correlations = np.sort(_tiles(detail * reference)[shown] / np.sqrt(own * other)[shown])
    return float(correlations[-max(_FEWEST_TILES, len(correlations) // 5)])


def share_shown(detail: Detail, reference: Detail) -> float:
    """The share of the reference's detail that the frame has too, wherever its edges run."""
    own, other = _tiles(detail * detail), _tiles(reference * reference)
    known = other >= _LEAST_ENERGY
    return float(np.mean(own[known] >= other[known] / 8)) if known.any() else 1.0


def reach(placement: Placement) -> float:
    """How far it moves the corner that it moves most."""
    return float(np.abs((placement - np.eye(3)) @ [[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]]).max())


def warp(
    image: NDArray[Any], placement: Placement, method: int = cv2.INTER_CUBIC, *, text: bool = True
) -> NDArray[Any]:
    """The image where the placement puts it, with its border drawn out. `text`: it still has that margin."""
    to_pixels = _to_pixels(image, text)
    matrix = to_pixels @ placement @ np.linalg.inv(to_pixels)
    return cv2.warpAffine(
        image, matrix[:2], image.shape[1::-1], flags=method, borderMode=cv2.BORDER_REPLICATE
    )


def align(small: NDArray[Any], placement: Placement | None) -> NDArray[Any]:
    """`warp` for an image that `without_text` gave."""
    return small if placement is None else warp(small, placement, text=False)


def in_pixels(placement: Placement, size: tuple[int, int]) -> tuple[float, ...]:
    """Its two rows, for the corners of boxes in a frame of this width and height."""
    scale = np.array([*size, 1])
    return tuple((placement * scale[:, None] / scale)[:2].ravel().tolist())


def uncovered(image: NDArray[Any], placement: Placement) -> NDArray[np.intp]:
    """The flat indices of the pixels of the view that a frame with this placement does not show."""
    inside = np.zeros(image.shape[:2], np.uint8)
    inside[1:-1, 1:-1] = 1
    return np.flatnonzero(warp(inside, placement, cv2.INTER_NEAREST) == 0)


def _to_pixels(image: NDArray[Any], text: bool) -> NDArray[np.float64]:
    height, width = image.shape[:2]
    margin = 0 if text else TEXT_SHARE
    whole = height / (1 - 2 * margin)
    return np.array([[width, 0, -0.5], [0, whole, -0.5 - margin * whole], [0, 0, 1]])


def _tiles(image: Detail) -> NDArray[Any]:
    return cv2.resize(image, None, fx=1 / _TILE, fy=1 / _TILE, interpolation=cv2.INTER_AREA).ravel()


def _follow(detail: Detail, reference: Detail, guess: Sequence[float]) -> Placement | None:
    """Follows the more detailed half of the reference's tiles, and fits a shift and a turn to them."""
    chosen = np.argsort(_tiles(reference * reference))[-_TILES // 2 :]
    rows, columns = np.divmod(chosen, reference.shape[1] // _TILE)
    points = np.asarray(_TILE * np.stack([columns, rows], 1) + _TILE // 2, np.float32)
    before, after = (cv2.convertScaleAbs(image, alpha=30, beta=128) for image in (reference, detail))
    start = points + np.array(guess, np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, start, winSize=(15, 15), maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    kept = found.ravel() == 1
    if kept.sum() < _FEWEST_TILES:
        return None
    matrix, _ = cv2.estimateAffinePartial2D(
        moved[kept], points[kept], ransacReprojThreshold=0.25, maxIters=200
    )
    if matrix is None:
        return None
    # Noise alone always gives some small shift, which explains next to nothing.
    fitted = moved @ matrix[:, :2].T + matrix[:, 2]
    left, whole = (np.sort(np.hypot(*(ends - points)[kept].T))[kept.sum() // 3] for ends in (fitted, moved))
    if left > _LEFT_OVER * whole:
        return None
    to_pixels = _to_pixels(detail, text=False)
    return np.linalg.inv(to_pixels) @ np.vstack([matrix, [0, 0, 1]]) @ to_pixels

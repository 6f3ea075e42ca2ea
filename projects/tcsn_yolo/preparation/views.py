"""Telling from their signatures which images of a set show the same view."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.inference.signatures import LENGTH, PREVIEW_SIZE, Signatures, shifted, signature
from tcsn_yolo.media.images import read_preview
from tcsn_yolo.workers import map_files

NEAR_TWIN = 0.7
"""The similarity from which the audit calls two images near-twins."""
SAME_VIEW = 0.5
"""The similarity from which images are kept in one part. Lower, so that the split errs on the safe side."""

_STANDS_FOR = 0.8
_SHIFTS = np.arange(-2, 2.5, 0.5)
_BLOCK = 1024


def read_signatures(paths: Sequence[Path]) -> Signatures:
    return stack(list(map_files(lambda path: signature(read_preview(path, PREVIEW_SIZE).grey), paths)))


def stack(signatures: Sequence[Signatures]) -> Signatures:
    return np.array(signatures, np.float16).reshape(-1, LENGTH)


def best_similarity(queries: Signatures, references: Signatures) -> NDArray[np.float32]:
    """For each query, its similarity to the closest reference; 0 without references."""
    best = np.zeros(len(queries), np.float32)
    for _, reference_block in _blocks(references, 4 * _BLOCK):
        for start, block in _blocks(queries, _BLOCK):
            rows = slice(start, start + len(block))
            best[rows] = np.maximum(best[rows], (block @ reference_block.T).max(axis=1))
    return best


def same_view_pairs(signatures: Signatures) -> Iterator[tuple[int, int]]:
    """Pairs of indices that, chained together, join the images of each view.

    An image is compared only with exemplars, the earlier images that nothing before them resembled
    closely. A fixed camera has few of those, so the time is linear in the number of its frames.
    """
    exemplar_blocks: list[tuple[NDArray[np.intp], NDArray[np.float32]]] = []
    for start, block in _blocks(signatures, _BLOCK):
        covered = np.zeros(len(block), bool)
        for indices, exemplars in exemplar_blocks:
            similarity = block @ exemplars.T
            covered |= similarity.max(axis=1) >= _STANDS_FOR
            rows, columns = np.nonzero(similarity >= SAME_VIEW)
            yield from zip((rows + start).tolist(), indices[columns].tolist(), strict=True)
        similarity = block @ block.T
        chosen = []
        for row in range(len(block)):
            if not covered[row]:
                chosen.append(row)
                covered |= similarity[row] >= _STANDS_FOR
                for other in np.flatnonzero(similarity[row] >= SAME_VIEW).tolist():
                    yield start + row, start + other
        if chosen:
            exemplar_blocks.append((np.array(chosen) + start, block[chosen]))


def shifted_view_pairs(groups: Sequence[Signatures]) -> list[tuple[int, int]]:
    """Pairs of groups whose average views match after a shift of up to 5% of the width.

    That finds a camera that was knocked, and the colour and monochrome lenses of one housing.
    """
    averages = np.array([group.mean(axis=0, dtype=np.float32) for group in groups]).reshape(-1, LENGTH)
    averages /= np.maximum(np.linalg.norm(averages, axis=1, keepdims=True), 1e-6)
    matches = np.zeros((len(groups), len(groups)), bool)
    # Shifting one view up is shifting the other down, so half of the shifts are enough.
    for across, down in product(_SHIFTS, _SHIFTS[_SHIFTS >= 0]):
        matches |= shifted(averages, across, down) @ averages.T >= SAME_VIEW
    return [(one, other) for one, other in np.argwhere(matches).tolist()]


def _blocks(signatures: Signatures, size: int) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Stored in half precision to save memory, multiplied in single precision for speed."""
    for start in range(0, len(signatures), size):
        yield start, signatures[start : start + size].astype(np.float32)

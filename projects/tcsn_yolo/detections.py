"""What a model found in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Detections:
    boxes: NDArray[np.float32]
    """Shape (n, 4): x1, y1, x2, y2 in the frame's own pixels."""
    scores: NDArray[np.float32]
    labels: NDArray[np.int64]
    """Positions in the model's list of classes."""
    features: NDArray[np.float32] | None = None
    """How the second look describes each box, if the model has one. Zeros for a box that got no look."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: NDArray[Any] | np.bool_) -> Detections:
        features = None if self.features is None else self.features[which]
        return Detections(self.boxes[which], self.scores[which], self.labels[which], features)

    def above(self, score: float) -> Detections:
        return self[self.scores >= score]

    def best(self, count: int | None = None) -> Detections:
        """The highest scores first."""
        return self[np.argsort(-self.scores, kind="stable")[:count]]

    def to_json(self, classes: Sequence[str]) -> list[dict[str, Any]]:
        return [
            {"box": rounded(box), "score": round(float(score), 4), "label": classes[label]}
            for box, score, label in zip(self.boxes, self.scores, self.labels, strict=True)
        ]


def rounded(box: NDArray[np.float32]) -> list[float]:
    return [round(corner, 1) for corner in box.tolist()]


def join(first: Detections, second: Detections) -> Detections:
    return Detections(
        np.concatenate([first.boxes, second.boxes]),
        np.concatenate([first.scores, second.scores]),
        np.concatenate([first.labels, second.labels]),
    )


def areas(boxes: ArrayLike) -> NDArray[np.float64]:
    corners = np.reshape(boxes, (-1, 4))
    return (corners[:, 2:] - corners[:, :2]).prod(1)


def intersections(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """The area that each of n boxes shares with each of m others, (n, m)."""
    a, b = np.reshape(first, (-1, 1, 4)), np.reshape(second, (1, -1, 4))
    return (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(min=0).prod(-1)


def touching(boxes: ArrayLike, others: ArrayLike) -> NDArray[np.bool_]:
    """For each box, whether it overlaps any of the others."""
    return intersections(boxes, others).sum(1) > 0


def shared_areas(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """For each pair (n, m), the share of the smaller box that lies within the other."""
    return intersections(first, second) / np.minimum(areas(first)[:, None], areas(second)).clip(min=1e-9)

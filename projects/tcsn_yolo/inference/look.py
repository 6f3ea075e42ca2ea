"""What one frame told of its camera, without the pixels."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tcsn_yolo.detections import Detections


class Condition(StrEnum):
    USABLE = "usable"
    DIM = "dim"
    """Dusk or dawn: a plume may show, but one that does not may still be there."""
    DARK = "dark"
    """Night, in black or in infrared."""
    COVERED = "covered"
    """It shows little or no detail: a lens cap, ice, thick fog or smoke."""
    REPEATED = "repeated"
    """The camera has sent this picture before."""


def _detections(boxes: Any = (), scores: Any = (), labels: Any = ()) -> Detections:
    return Detections(
        np.array(boxes, np.float32).reshape(-1, 4), np.array(scores, np.float32), np.array(labels, np.int64)
    )


def _moved(boxes: ArrayLike, matrix: NDArray[Any]) -> NDArray[np.float32]:
    """Each box moves as its centre does."""
    corners = np.reshape(boxes, (-1, 4))
    centres = (corners[:, :2] + corners[:, 2:]) / 2
    return (corners + np.tile(centres @ matrix[:, :2].T + matrix[:, 2] - centres, 2)).astype(np.float32)


@dataclass(frozen=True)
class Look:
    seconds: float
    view: str | None
    """The name of the view that the frame shows. None if it shows nothing to know one by."""
    condition: Condition = Condition.USABLE
    found: Detections = field(default_factory=_detections)
    """In the frame's own pixels."""
    to_view: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
    """The two rows of the affine map from the frame's pixels to those of its view's first frame."""
    is_new_view: bool = False
    """The view has been watched for less than a minute."""

    def boxes_in_view(self) -> NDArray[np.float32]:
        return self.into_view(self.found.boxes)

    def into_view(self, boxes: ArrayLike) -> NDArray[np.float32]:
        return _moved(boxes, np.reshape(self.to_view, (2, 3)))

    def into_frame(self, boxes: ArrayLike) -> NDArray[np.float32]:
        return _moved(boxes, np.linalg.inv(np.reshape([*self.to_view, 0, 0, 1], (3, 3)))[:2])

    def to_json(self) -> dict[str, Any]:
        """Without the second look's features."""
        return {
            "seconds": self.seconds,
            "view": self.view,
            "condition": self.condition.value,
            "found": {name: getattr(self.found, name).tolist() for name in ("boxes", "scores", "labels")},
            "to_view": list(self.to_view),
            "is_new_view": self.is_new_view,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Look:
        condition, found = Condition(data["condition"]), _detections(**data["found"])
        return cls(
            data["seconds"], data["view"], condition, found, tuple(data["to_view"]), data["is_new_view"]
        )

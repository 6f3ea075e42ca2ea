"""What one frame told of its camera, without the pixels."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from tcsn_yolo.detections import Detections

Placement = tuple[float, float, float, float, float, float]
"""The two rows of the affine map from a frame's pixels to those of its view."""
IN_PLACE: Placement = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


class Condition(str, Enum):
    USABLE = "usable"
    DARK = "dark"
    COVERED = "covered"
    """It shows no detail: a lens cap, ice or thick fog."""
    REPEATED = "repeated"
    """The camera has sent this picture before."""


def _detections(boxes: Any = (), scores: Any = (), labels: Any = ()) -> Detections:
    return Detections(
        np.array(boxes, np.float32).reshape(-1, 4), np.array(scores, np.float32), np.array(labels, np.int64)
    )


@dataclass(frozen=True)
class Look:
    seconds: float
    view: str | None
    """The name of the view that the frame shows. None if it shows nothing to know one by."""
    condition: Condition = Condition.USABLE
    found: Detections = field(default_factory=_detections)
    """In the frame's own pixels."""
    to_view: Placement = IN_PLACE

    def to_json(self) -> dict[str, Any]:
        return {
            "seconds": self.seconds,
            "view": self.view,
            "condition": self.condition.value,
            "found": {name: array.tolist() for name, array in vars(self.found).items()},
            "to_view": list(self.to_view),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Look":
        condition, found = Condition(data["condition"]), _detections(**data["found"])
        return cls(data["seconds"], data["view"], condition, found, tuple(data["to_view"]))

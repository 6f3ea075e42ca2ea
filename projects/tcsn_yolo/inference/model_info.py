"""What an exported model says about itself."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.second_look import SecondLook

FORMAT_VERSION = 2
KEY = "tcsn_yolo"
"""The name of the JSON text in ONNX's metadata, or in OpenVINO's run-time information."""

_PREPROCESSING = (
    "pixels: uint8 (1, H, W, C) in BGR order, the long side scaled to `size` and padded right and bottom "
    "with 114 to a multiple of 32. With `history`, five more planes follow, all 114 for a still image. "
    "content, if present: the height and width before padding. "
    "The outputs are boxes (N, 4) as corners in input pixels and scores (N, classes), before NMS."
)


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    classes: tuple[str, ...]
    size: int
    """The long side of the input."""
    history: bool
    min_score: float
    """The default score from which a detection is reported."""
    nms_iou: float | None
    most_detections: int
    licence: str
    second_look: SecondLook | None = None

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION, **asdict(self), "preprocessing": _PREPROCESSING})

    @classmethod
    def from_json(cls, text: str | None, source: Path) -> ModelInfo:
        if text is None:
            raise UserError(f"{source} was not made by `tcsn-yolo export`: it does not describe itself.")
        try:
            stored = json.loads(text)
            if stored["format"] > FORMAT_VERSION:
                raise UserError(f"{source} has format {stored['format']}, so it needs a newer tcsn-yolo.")
            # Format 1 has no second look.
            stored["second_look"] = SecondLook.from_data(stored.get("second_look"))
            fields = {name: stored[name] for name in cls.__dataclass_fields__}
            return cls(**{**fields, "classes": tuple(stored["classes"])})
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"The description in {source} is damaged: {error!r}.") from None

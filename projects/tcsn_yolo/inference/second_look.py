"""The second look: a general vision model describes each likely box, and a linear head judges it."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.detections import Detections
from tcsn_yolo.inference import shipped
from tcsn_yolo.inference.history import CHANGE, COLOUR, PLANES, USUAL, Floats, Planes
from tcsn_yolo.inference.letterbox import GREY
from tcsn_yolo.inference.sessions import open_session

CROP = 84
FEATURES = 768
"""For each crop: the encoder's class token, and the mean of its central patches."""
LOWEST_SCORE = 0.2
MOST_BOXES = 10

_CONTEXT = 1.8
_SMALLEST_SHARE = 0.075
# The factor for a box that gets no look. It keeps it below any box that could count as evidence.
_UNSEEN = 0.25
_change = np.arange(256) - GREY
_VISIBLE_CHANGE = (128 + 127 * _change / (12 + np.abs(_change))).astype(np.uint8)


@dataclass(frozen=True)
class SecondLook:
    """Two logistic regressions, each as its weights and then its bias. With history, both have a say."""

    with_history: tuple[float, ...]
    """Over the features of the crop, and then those of its change."""
    still: tuple[float, ...]

    def __post_init__(self) -> None:
        if (len(self.with_history), len(self.still)) != (2 * FEATURES + 1, FEATURES + 1):
            raise ValueError("the second look has the wrong number of weights")

    @classmethod
    def from_data(cls, data: dict[str, Any] | None) -> SecondLook | None:
        return cls(**{name: tuple(map(float, head)) for name, head in data.items()}) if data else None

    def rescore(self, found: Detections, features: Floats) -> Detections:
        """Multiplies each score by the root of its chance of smoke. `found` is as `describe` took it."""
        heads = [np.array(head, np.float32) for head in (self.still, self.with_history)]
        logits = np.mean(
            [
                features[:, : len(head) - 1] @ head[:-1] + head[-1]
                for head in heads[: features.shape[1] // FEATURES]
            ],
            axis=0,
        )
        factors = np.full(len(found), _UNSEEN, np.float32)
        factors[: len(features)] = np.sqrt((1 + np.tanh(logits / 2)) / 2)
        described = np.pad(features, ((0, len(found) - len(features)), (0, 0)))
        return Detections(found.boxes, found.scores * factors, found.labels, described).best()


def describe(image: Planes, found: Detections, scale: float = 1.0) -> Floats:
    """A row of features for each of the first boxes that are worth a look. It is twice as long with history.

    Args:
        image: A frame's colours, or all its planes.
        found: The best first.
        scale: From the boxes' pixels to the image's.
    """
    has_history = image.shape[2] == PLANES and image[::16, ::16, USUAL].max() > GREY
    rows = []
    for box in found.above(LOWEST_SCORE).boxes[:MOST_BOXES] * scale:
        square = _square_around(image, box)
        crops = [_fit(square[..., COLOUR])]
        if has_history:
            crops.append(_VISIBLE_CHANGE[_fit(square[..., CHANGE])])
        # One box a call: the encoder rounds to 8 bits by the range of its whole input.
        rows.append(_encoder().run(None, {"crops": np.stack(crops)})[0])
    return np.array(rows, np.float32).reshape(len(rows), FEATURES * (1 + has_history))


def _square_around(image: Planes, box: Floats) -> Planes:
    height, width = image.shape[:2]
    wanted = max(_SMALLEST_SHARE * max(height, width), _CONTEXT * float((box[2:] - box[:2]).max()))
    side = max(1, int(min(wanted, height, width)))
    left, top = ((box[:2] + box[2:] - side) / 2).astype(int)
    # Mirrored at the frame's edge, as a plume there must still be in the middle.
    margins = [(max(0, -start), max(0, start + side - end)) for start, end in ((top, height), (left, width))]
    inside = image[max(top, 0) : top + side, max(left, 0) : left + side, : CHANGE.stop]
    return np.pad(inside, [*margins, (0, 0)], "symmetric")


def _fit(square: Planes) -> NDArray[np.uint8]:
    method = cv2.INTER_AREA if len(square) > CROP else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(np.ascontiguousarray(square), (CROP, CROP), interpolation=method), np.uint8)


@cache
def _encoder() -> Any:
    return open_session(shipped.ENCODER)

"""Following a labelled plume back into its first, unlabelled minutes. These boxes are model-labelled."""

import cv2
import numpy as np

from tcsn_yolo.inference.history import COLOUR, Floats, Planes, floats, to_grey
from tcsn_yolo.synthetic.cutouts import background_of

_FAINTEST_CONTRAST = 5
_TIMES_THE_NOISE = 3
_EDGE_SHARE = 0.3
_MARGIN = 2


def trace_back(planes: Planes, clear: Planes, later_box: Floats) -> Floats | None:
    """The plume within the box that it has a frame later. None if nothing there stands out."""
    if clear.shape != planes.shape:
        return None
    difference = floats(planes[..., COLOUR] - background_of(clear, planes))
    contrast = to_grey(np.abs(floats(cv2.GaussianBlur(difference, (0, 0), 1.2))))
    x1, y1, x2, y2 = (later_box + _MARGIN * np.array([-1, -1, 1, 1])).clip(0).round().astype(int)
    inside = contrast[y1:y2, x1:x2]
    # Haze and light change along the rows that the plume stands in.
    noise = np.percentile(contrast[y1:y2], 75) if inside.size else np.inf
    if (peak := inside.max(initial=0)) < max(_FAINTEST_CONTRAST, _TIMES_THE_NOISE * noise):
        return None
    is_smoke = (inside > max(_EDGE_SHARE * peak, 2 * noise)).astype(np.uint8)
    _, parts = cv2.connectedComponents(cv2.dilate(is_smoke, np.ones((5, 5), np.uint8)))
    left, top, width, height = cv2.boundingRect(is_smoke * (parts == parts.flat[inside.argmax()]))
    return floats(np.array([x1 + left - 1, y1 + top - 1, x1 + left + width + 1, y1 + top + height + 1]))

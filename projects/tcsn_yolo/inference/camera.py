"""One camera's frames, in order."""

import math
from collections import defaultdict

from tcsn_yolo.detections import Detections
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.detector import Detector, Scaled, Source
from tcsn_yolo.inference.history import History


class Camera:
    """One fixed camera. Call it on each frame in turn, with the frame's time in seconds."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self._histories: dict[int, History] = defaultdict(History)

    def __call__(self, source: Source, seconds: float) -> Detections:
        return self.detector.find(self.remember(self.detector.scale(source), seconds))

    def remember(self, frame: Scaled, seconds: float) -> Scaled:
        """The frame with its history, if the model uses that and there is some."""
        if not math.isfinite(seconds):
            raise UserError(f"A frame's time must be a number of seconds, not {seconds}.")
        if not self.detector.info.history:
            return frame
        planes = (self._histories[level].add(image, seconds) for level, image in enumerate(frame.images))
        images = [
            still if known is None else known for still, known in zip(frame.images, planes, strict=True)
        ]
        return frame._replace(images=images)

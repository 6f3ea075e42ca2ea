"""The one path of a camera's frames: find the view, steady, remember, detect."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.detections import Detections
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.detector import Detector, Scaled, Source
from tcsn_yolo.inference.history import History
from tcsn_yolo.inference.look import Condition, Look

# Cameras burn a clock into the top or bottom, which runs on when the picture has frozen.
_CLOCK_SHARE = 0.07
_REENCODING_NOISE = 2


class Sighting(NamedTuple):
    """A frame between the camera's two steps."""

    frame: Scaled
    """Ready for the detector: its own pixels, with the planes of its view's history if there are any."""
    look: Look
    """Nothing is found in it yet."""


class Saved(NamedTuple):
    """One part of a camera's state. The camera never changes these arrays, so they can be written later."""

    revision: int
    """It differs whenever the rest does."""
    data: dict[str, Any]
    """Plain JSON."""
    arrays: dict[str, NDArray[Any]]


class Camera:
    """One camera, fixed or on patrol. Call it on each frame in turn, with the frame's time in seconds."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self._histories: dict[int, History] = defaultdict(History)
        self._last: NDArray[np.uint8] | None = None
        self._revision = 0

    def __call__(self, source: Source, seconds: float) -> Detections:
        return self.detector.find(self.remember(self.detector.scale(source), seconds).frame)

    def look(self, source: Source, seconds: float) -> Look:
        return self.find(self.remember(self.detector.scale(source), seconds))

    def remember(self, frame: Scaled, seconds: float) -> Sighting:
        """The step that must take the frames in order."""
        if not math.isfinite(seconds):
            raise UserError(f"A frame's time must be a number of seconds, not {seconds}.")
        if self._repeats(frame.images[0]):
            return Sighting(frame, Look(seconds, "000000", Condition.REPEATED))
        self._revision += 1
        if self.detector.info.history:
            planes = (self._histories[level].add(image, seconds) for level, image in enumerate(frame.images))
            images = [
                still if known is None else known for still, known in zip(frame.images, planes, strict=True)
            ]
            frame = frame._replace(images=images)
        return Sighting(frame, Look(seconds, "000000"))

    def find(self, sighting: Sighting) -> Look:
        """The step that may run on any thread. A repeated picture is no evidence, and is not searched."""
        if sighting.look.condition is Condition.REPEATED:
            return sighting.look
        return replace(sighting.look, found=self.detector.find(sighting.frame))

    def state(self) -> dict[str, Saved]:
        """A part for each view, and one for the camera. A part that is no longer listed is forgotten."""
        parts = {
            f"level {level}": Saved(self._revision, *history.state())
            for level, history in self._histories.items()
        }
        return {"camera": Saved(self._revision, {}, {}), **parts}

    def restore(self, parts: Mapping[str, Saved]) -> None:
        """Takes what `state` gave, before the first frame. Parts may be missing, or of different ages."""
        for name, part in parts.items():
            self._revision = max(self._revision, part.revision)
            if name != "camera":
                self._histories[int(name.split()[1])].restore(part.data, part.arrays)

    def _repeats(self, image: NDArray[np.uint8]) -> bool:
        margin = math.floor(_CLOCK_SHARE * len(image))
        grey = cv2.cvtColor(image[margin : len(image) - margin], cv2.COLOR_BGR2GRAY)
        picture, last = np.asarray(cv2.blur(grey, (3, 3)), np.uint8), self._last
        if last is not None and last.shape == picture.shape:  # noqa: SIM102
            if cv2.absdiff(picture, last).max() <= _REENCODING_NOISE:
                return True
        self._last = picture
        return False

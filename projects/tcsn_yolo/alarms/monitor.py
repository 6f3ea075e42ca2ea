"""One camera's state: from its frames and failures to events."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from tcsn_yolo.alarms.tracks import Tracker
from tcsn_yolo.detections import Detections, areas, intersections, rounded
from tcsn_yolo.inference.detector import Detector, Scaled
from tcsn_yolo.media.images import Pixels

Event = dict[str, Any]
Corners = tuple[float, float, float, float]

DOWN_SECONDS = 300.0
_FAILURES_UNTIL_DOWN = 3
_MASKED_SHARE = 0.5
# Cameras burn a clock into the top or bottom, which runs on when the picture has frozen.
_CLOCK_SHARE = 0.07
_REENCODING_NOISE = 2


class Viewer:
    """Detects in a camera's frames, leaving out repeated pictures and masked regions."""

    def __init__(self, detector: Detector, masks: Sequence[Corners] = ()) -> None:
        self.camera = detector.camera()
        self.masks = masks
        self._last: Pixels | None = None

    def look(self, frame: Scaled, seconds: float) -> Detections | None:
        """None if the picture is the last one again."""
        return self.find(self.remember(frame, seconds))

    def remember(self, frame: Scaled, seconds: float) -> Scaled | None:
        """The step of `look` that must take the frames in order."""
        image = frame.images[0]
        margin = math.floor(_CLOCK_SHARE * len(image))
        picture = np.asarray(
            cv2.blur(cv2.cvtColor(image[margin : len(image) - margin], cv2.COLOR_BGR2GRAY), (3, 3)), np.uint8
        )
        last = self._last
        if (
            last is not None
            and last.shape == picture.shape
            and cv2.absdiff(picture, last).max() <= _REENCODING_NOISE
        ):
            return None
        self._last = picture
        return self.camera.remember(frame, seconds)

    def find(self, frame: Scaled | None) -> Detections | None:
        if frame is None:
            return None
        found = self.camera.detector.find(frame)
        return found[intersections(found.boxes, self.masks).sum(1) < _MASKED_SHARE * areas(found.boxes)]


class Monitor:
    """Each method returns the events that follow. They may be called from different threads."""

    def __init__(self, name: str, classes: Sequence[str], tracker: Tracker, down_after: float) -> None:
        self.name = name
        self.classes = classes
        self.tracker = tracker
        self.down_after = down_after
        self._is_down = False
        self._failures = 0
        self._trouble = "no new frames"
        self._last_new: float | None = None
        self._last_seconds: float | None = None
        self._lock = threading.Lock()

    def saw(self, found: Detections | None, source: str, seconds: float, clock: float) -> list[Event]:
        """Takes a Viewer's result. `seconds` is the frame's time, and `clock` is on the scale of `tick`."""
        with self._lock:
            self._failures = 0
            # Evidence grows with time, so a camera with a stopped clock could never raise an alarm.
            if found is None or seconds == self._last_seconds:
                self._trouble = f"frozen: the {'picture' if found is None else 'time'} does not change"
                return []
            self._last_seconds = seconds
            self._last_new, self._trouble = clock, "no new frames"
            events = [self._event("camera_up", seconds, source=source)] if self._is_down else []
            self._is_down = False
            for event, box, score, label in self.tracker.update(found, seconds):
                details = {"box": rounded(box), "score": round(score, 4), "label": self.classes[label]}
                events.append(self._event(event, seconds, source=source, **details))
            return events

    def failed(self, reason: str, seconds: float) -> list[Event]:
        with self._lock:
            self._failures += 1
            self._trouble = reason
            return self._go_down(seconds) if self._failures >= _FAILURES_UNTIL_DOWN else []

    def tick(self, seconds: float, clock: float) -> list[Event]:
        with self._lock:
            if self._last_new is None:
                self._last_new = clock
            overdue = clock - self._last_new - self.down_after
            return self._go_down(seconds - overdue) if overdue > 0 else []

    def _go_down(self, seconds: float) -> list[Event]:
        was_down, self._is_down = self._is_down, True
        return [] if was_down else [self._event("camera_down", seconds, reason=self._trouble)]

    def _event(self, event: str, seconds: float, **details: object) -> Event:
        return {"event": event, "camera": self.name, "time": round(seconds, 3), **details}

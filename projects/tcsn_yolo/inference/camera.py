"""The one path of a camera's frames: find the view, steady, remember, detect."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import NamedTuple

import cv2
import numpy as np

from tcsn_yolo.detections import Detections
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference import steadying
from tcsn_yolo.inference.conditions import Light, Repeats
from tcsn_yolo.inference.detector import Detector, Scaled, Source
from tcsn_yolo.inference.look import Condition, Look
from tcsn_yolo.inference.pace import Timeline
from tcsn_yolo.inference.saved import Saved
from tcsn_yolo.inference.views import Glimpse, Match, Views

# A frame is fogged if it has less than this share of its view's detail.
_LEAST_SHOWN = 0.25


class Sighting(NamedTuple):
    """A frame between the camera's two steps."""

    frame: Scaled
    """Ready for the detector: its own pixels, with the planes of its view's history if there are any."""
    look: Look
    """Nothing is found in it yet."""


class Camera:
    """One camera, fixed or on patrol. Call it on each frame in turn, with the frame's time in seconds."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self._timeline = Timeline()
        self._light = Light()
        self._repeats = Repeats()
        self._views = Views()
        self._frames = 0

    def __call__(self, source: Source, seconds: float) -> Detections:
        return self.detector.find(self.remember(self.detector.scale(source), seconds).frame)

    def look(self, source: Source, seconds: float) -> Look:
        return self.find(self.remember(self.detector.scale(source), seconds))

    def remember(self, frame: Scaled, seconds: float) -> Sighting:
        """The step that must take the frames in order."""
        if not math.isfinite(seconds):
            raise UserError(f"A frame's time must be a number of seconds, not {seconds}.")
        seconds = float(seconds)
        self._frames += 1
        self._timeline.advance(seconds)
        now, glimpse = self._timeline.now, Glimpse(frame.images[0], (frame.width, frame.height))
        had_colour, condition = self._light.has_colour, self._light.judge(glimpse, now)
        if self._light.has_colour and not had_colour:
            # What passed for a monochrome camera was its first night, in infrared.
            self._views.forget_histories()
        if condition in (Condition.DARK, Condition.COVERED):
            return Sighting(frame, Look(seconds, None, condition))
        is_repeat = self._repeats.has(np.asarray(cv2.cvtColor(glimpse.scene, cv2.COLOR_BGR2GRAY), np.uint8))
        match = self._views.recognise(glimpse, now)
        if is_repeat:
            frame = self._with_history(frame, match, learn=False) if match else frame
            return Sighting(frame, Look(seconds, match.view.name if match else None, Condition.REPEATED))
        if match is None and glimpse.is_blank():
            # It may be the smoke itself, so what is found in it goes on with the last view's plumes.
            last = self._views.last
            return Sighting(frame, Look(seconds, last.name if last else None, Condition.COVERED))
        if match and steadying.share_shown(glimpse.detail, match.view.detail) < _LEAST_SHOWN:
            condition = Condition.COVERED
        visit = self._views.visit(match, glimpse, now, may_differ=condition is Condition.USABLE)
        view, placement = visit.view, visit.placement
        to_view = steadying.in_pixels(
            view.origin if placement is None else view.origin @ placement, view.size
        )
        remembered = self._with_history(frame, visit)
        if condition is not Condition.COVERED:
            view.learn(glimpse, frame.images, now, placement)
        return Sighting(
            remembered, Look(seconds, view.name, condition, to_view=to_view, is_new_view=view.watched < 60)
        )

    def find(self, sighting: Sighting) -> Look:
        """The step that may run on any thread. Night and repeated pictures are no evidence, nor searched."""
        if sighting.look.condition in (Condition.DARK, Condition.REPEATED):
            return sighting.look
        return replace(sighting.look, found=self.detector.find(sighting.frame))

    def shows_last_view(self, frame: Scaled) -> bool:
        """Whether it shows the last frame's view, in much the same light. Nothing is learned from it."""
        glimpse = Glimpse(frame.images[0], (frame.width, frame.height))
        return self._views.is_like_last(glimpse, self._timeline.now)

    def state(self) -> dict[str, Saved]:
        """A part for each view, and some small ones. A part that is no longer listed is forgotten."""
        own = Saved(self._frames, {"timeline": asdict(self._timeline), "light": asdict(self._light)}, {})
        return {
            "camera": own,
            **{f"picture {name}": part for name, part in self._repeats.state().items()},
            **{f"view {name}": part for name, part in self._views.state().items()},
        }

    def restore(self, parts: Mapping[str, Saved]) -> None:
        """Goes back to what `state` gave. Parts may be missing, or of different ages."""
        self._repeats.restore({name: part for name, part in parts.items() if name.startswith("picture ")})
        self._views.restore({name: part for name, part in parts.items() if name.startswith("view ")})
        if own := parts.get("camera"):
            self._frames = own.revision
            self._timeline, self._light = Timeline(**own.data["timeline"]), Light(**own.data["light"])
        if last := self._views.last:
            self._timeline.now = max(self._timeline.now, last.visits.last)

    def _with_history(self, frame: Scaled, match: Match, *, learn: bool = True) -> Scaled:
        if not self.detector.info.history:
            return frame
        images = match.view.remember(frame.images, self._timeline.now, match.placement, learn=learn)
        return frame._replace(images=images)

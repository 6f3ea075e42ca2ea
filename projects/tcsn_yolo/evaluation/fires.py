"""Judging detections against a set's sequences: which are on a fire, and how soon they came."""

import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tcsn_yolo.data.frames import Frame, frames_of
from tcsn_yolo.data.histories import Timed, in_sequences
from tcsn_yolo.data.prepared import LabelledImage, PreparedSet
from tcsn_yolo.detections import touching


@dataclass(frozen=True)
class FireSequence:
    frames: list[Timed]
    labelled: dict[int, LabelledImage]
    """The frames that have boxes, by their seconds."""

    @property
    def name(self) -> str:
        first = self.frames[0][1]
        return first.sequence or str(first.camera)

    @property
    def is_timed_fire(self) -> bool:
        """Whether its ignition is known, and no smoke is labelled before it."""
        offsets = [frame.offset_s for seconds, frame in self.frames if seconds in self.labelled]
        return bool(offsets) and all(offset is not None and offset >= 0 for offset in offsets)

    def on_plume(self, seconds: int, frame: Frame, boxes: ArrayLike) -> NDArray[np.bool_] | None:
        """Which boxes touch the plume. None if the labels cannot tell.

        An unlabelled frame is judged by the labelled one nearest in time, as a fire stays where it is.
        """
        if frame.label == "clear":
            return touching(boxes, [])
        if not self.labelled:
            return None
        nearest = self.labelled[min(self.labelled, key=lambda other: abs(other - seconds))]
        return touching(boxes, [box.corners for box in nearest.boxes])


def read_sequences(frames: Iterable[Frame], images: Mapping[str, LabelledImage]) -> list[FireSequence]:
    with_boxes = {file: image for file, image in images.items() if image.boxes}
    return [
        FireSequence(
            timed, {seconds: with_boxes[frame.file] for seconds, frame in timed if frame.file in with_boxes}
        )
        for timed in in_sequences(frames)
    ]


def sequences_of(prepared: PreparedSet, split: str) -> list[FireSequence]:
    images = {image.file: image for image in prepared.read(split).images}
    return read_sequences(frames_of(prepared, split), images)


def median_minutes(delays: Iterable[float | None]) -> float | None:
    """A missed fire, None, counts as never. None if that leaves no median."""
    minutes = [math.inf if delay is None else delay for delay in delays]
    return statistics.median(minutes) if minutes and statistics.median(minutes) < math.inf else None


def describe_delays(minutes: Mapping[str, float | None]) -> str:
    found, median = sum(delay is not None for delay in minutes.values()), median_minutes(minutes.values())
    summary = f"{found} of {len(minutes)} fires found" + (
        "" if median is None else f", median {median:.1f} minutes"
    )
    lines = [f"  {name}: {'missed' if delay is None else f'{delay:.1f}'}" for name, delay in minutes.items()]
    return "\n".join([summary, *lines])

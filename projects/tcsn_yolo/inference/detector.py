"""From a frame to its detections, in three steps that a pipeline can overlap: scale, remember, find."""

import copy
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from tcsn_yolo.detections import Detections, join, shared_areas
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.engines import Engine
from tcsn_yolo.inference.history import PLANES, Floats
from tcsn_yolo.inference.letterbox import check_size, pad, resize
from tcsn_yolo.inference.model_info import ModelInfo
from tcsn_yolo.inference.second_look import describe
from tcsn_yolo.media.images import MAX_PIXELS, Pixels, decode_reduced, read_bytes

if TYPE_CHECKING:
    from tcsn_yolo.inference.camera import Camera
    from tcsn_yolo.media.video import Picture

Source = str | PathLike[str] | Pixels
"""An image file, or its pixels: (height, width, 3) of uint8 in BGR order, as OpenCV gives them."""

_MOST_CANDIDATES = 1000
# A frame this many times larger than the model's input also gets a closer look, at twice the input.
_LARGE, _LARGE_IF_THOROUGH = 4, 1.5
# Or at up to three times, to keep this share of its side: with less, a far plume scores too low to alarm.
_LEAST_DETAIL = 3 / 8
_MOSTLY = 0.5
# The first look has the context to judge any box longer than this many of its own pixels.
_SMALL = 24
# From this score on, a box of the first look takes in the pieces that the closer look finds of it.
_KNOWN = 0.1


class Scaled(NamedTuple):
    """A frame at each size that it is searched at, smallest first."""

    images: list[Pixels]
    width: int
    height: int

    def describe(self, found: Detections) -> Floats:
        """The second look's features of the best boxes, from the finest image."""
        return describe(self.images[-1], found, self.images[-1].shape[1] / self.width)


class Detector:
    """Call it on a still image. For a fixed camera, `camera()` does far better.

    Args:
        min_score: Weaker detections are left out. By default, the model's own threshold.
        sizes: The long sides to search at. By default the model's, and a larger one for large frames.
        thorough: Look that closely at smaller frames too, at four times the cost. A camera always does.
    """

    def __init__(
        self,
        info: ModelInfo,
        engine: Engine,
        *,
        min_score: float | None = None,
        sizes: Sequence[int] = (),
        thorough: bool = False,
    ) -> None:
        for size in sizes:
            check_size(size)
        self.info = info
        self.engine = engine
        self.min_score = info.min_score if min_score is None else min_score
        self.sizes = sorted(set(sizes))
        self._large = info.size * (_LARGE_IF_THOROUGH if thorough else _LARGE)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.info.classes

    def __call__(self, source: Source) -> Detections:
        return self.find(self.scale(source))

    def camera(self) -> Camera:
        from tcsn_yolo.inference.camera import Camera

        thorough = copy.copy(self)
        thorough._large = self.info.size * _LARGE_IF_THOROUGH
        return Camera(thorough)

    def scale(self, source: Source) -> Scaled:
        if not isinstance(source, np.ndarray):
            return self.scale_file(Path(source), read_bytes(Path(source)))
        if source.dtype != np.uint8 or source.ndim != 3 or source.shape[2] != 3 or not source.size:
            raise UserError(
                f"A frame must be (height, width, 3) of uint8, not {source.shape} of {source.dtype}."
            )
        height, width = source.shape[:2]
        if height * width > MAX_PIXELS:
            raise UserError(f"A frame may have at most {MAX_PIXELS // 10**6} megapixels.")
        return self._scaled(source, width, height)

    def scale_file(self, name: Path | str, content: bytes) -> Scaled:
        return self._scaled(*decode_reduced(name, content, self._finest))

    def scale_picture(self, picture: Picture) -> Scaled:
        return self._scaled(*picture.reduced(self._finest))

    def _finest(self, long_side: int) -> int:
        return self._sizes_for(long_side)[-1]

    def _scaled(self, pixels: Pixels, width: int, height: int) -> Scaled:
        images = []
        for size in reversed(self._sizes_for(max(width, height))):
            pixels = resize(pixels, size)
            images.append(pixels)
        return Scaled(images[::-1], width, height)

    def _sizes_for(self, long_side: int) -> list[int]:
        size = self.info.size
        closer = min(long_side, 3 * size, max(2 * size, round(_LEAST_DETAIL * long_side)))
        return self.sizes or ([size, closer] if long_side >= self._large else [size])

    def find(self, frame: Scaled) -> Detections:
        found, *closer = (self._find_in(image, frame.width, frame.height) for image in frame.images)
        longest = _SMALL * max(frame.width, frame.height) / max(frame.images[0].shape[:2])
        for finer in closer:
            found = _merge(found, finer[(finer.boxes[:, 2:] - finer.boxes[:, :2]).max(1) <= longest])
        if second_look := self.info.second_look:
            found = second_look.rescore(found, frame.describe(found))
        return found.above(self.min_score)

    def _find_in(self, image: Pixels, width: int, height: int) -> Detections:
        lowest = min(self.min_score, _KNOWN)
        boxes, scores = self.engine(pad(image, PLANES if self.info.history else 3), image.shape[:2], lowest)
        cells, labels = np.nonzero(scores >= lowest)
        found = Detections(boxes[cells], scores[cells, labels], labels).best(_MOST_CANDIDATES)
        if self.info.nms_iou is not None and len(found) > 1:
            rectangles = np.hstack([found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]])
            kept = cv2.dnn.NMSBoxesBatched(
                rectangles.tolist(), found.scores.tolist(), found.labels.tolist(), 0, self.info.nms_iou
            )
            found = found[np.array(kept, int)]
        limits = np.array([width, height] * 2, np.float32)
        scale = limits / np.array(image.shape[1::-1] * 2, np.float32)
        found = Detections((found.boxes * scale).clip(0, limits), found.scores, found.labels)
        return found[(found.boxes[:, 2:] > found.boxes[:, :2]).all(1)].best(self.info.most_detections)


def _merge(coarse: Detections, fine: Detections) -> Detections:
    """A closer look adds the plumes that the coarse one missed. Pieces of a known plume only confirm it."""
    if not (len(coarse) and len(fine)):
        return join(coarse, fine).best()
    same = (shared_areas(coarse.boxes, fine.boxes) > _MOSTLY) & (coarse.labels[:, None] == fine.labels)
    same &= coarse.scores[:, None] >= _KNOWN
    # Each piece confirms only the best box that holds it.
    same &= same.cumsum(0) == 1
    confirmed = Detections(
        coarse.boxes, np.maximum(coarse.scores, (same * fine.scores).max(1)), coarse.labels
    )
    return join(confirmed, fine[~same.any(0)]).best()

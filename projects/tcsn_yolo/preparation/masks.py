"""A mask: a picture that is white where its image shows smoke."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.data.prepared import Box
from tcsn_yolo.data.text import LabelError
from tcsn_yolo.media.images import ImageError, read_image, write_image
from tcsn_yolo.preparation.records import SHAPE_TOLERANCE, Sample

WHITE = 255

# As shares of the long side: 4 and 6 pixels of 640.
_SPECK_SIDE = 1 / 160
_GAP = 1 / 100
# More shades than this are soft edges or JPEG's noise, not classes.
_MOST_CLASSES = 16


@dataclass(frozen=True)
class Mask:
    pixels: NDArray[np.uint8]
    """0 or 255, of shape (height, width)."""
    shade: int | None
    """The grey level in which the file marks smoke; None if it marks none."""

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def boxes(self) -> tuple[Box, ...]:
        """A box round each part. Parts that nearly touch are one, and specks beside a larger part none."""
        left, top, width, height = cv2.boundingRect(self.pixels)
        if not width:
            return ()
        smoke = self.pixels[top : top + height, left : left + width]
        reach = round(_GAP * max(self.size)) + 1
        _, numbers = cv2.connectedComponents(cv2.dilate(smoke, np.ones((reach, reach), np.uint8)))
        numbers = numbers * (smoke > 0)
        areas = np.bincount(numbers.ravel().astype(int))[1:]
        least = min((_SPECK_SIDE * max(self.size)) ** 2, float(areas.max()))
        parts = (
            cv2.boundingRect((numbers == index + 1).astype(np.uint8))
            for index in np.flatnonzero(areas >= least)
        )
        return tuple(Box("smoke", left + x, top + y, left + x + w, top + y + h) for x, y, w, h in parts)


def read_mask(path: Path) -> Mask:
    """Smoke is the one colour that is not black or transparent, or the brighter half of a soft mask."""
    try:
        pixels = read_image(path, cv2.IMREAD_UNCHANGED)
    except ImageError as error:
        raise LabelError(path, error.reason) from None
    grey = pixels
    if pixels.ndim == 3:
        grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), np.uint8)
        if not grey.any():
            # The darkest colours, such as the class number 1 in one channel, round to black.
            grey = pixels[..., :3].max(axis=2)
        if pixels.shape[2] == 4 and pixels[..., 3].min() < WHITE:
            alpha = pixels[..., 3]
            painted = grey * (alpha > 0)
            grey = painted if 0 < len(_shades(painted)) <= _MOST_CLASSES >= len(_shades(alpha)) else alpha
    shades = _shades(grey)
    is_soft = len(shades) > _MOST_CLASSES or (len(shades) > 1 and path.suffix.lower() in (".jpg", ".jpeg"))
    if is_soft and cv2.inRange(grey, np.array(16), np.array(WHITE - 16)).mean() > WHITE / 2:
        raise LabelError(path, "it is a photograph, not a mask in black and white")
    if len(shades) > 1 and not (is_soft and shades[-1] > 0.8 * WHITE):
        raise LabelError(path, f"it has {len(shades)} colours beside black; paint only the smoke, in white")
    smoke = (grey > (WHITE // 2 if is_soft else 0)).astype(np.uint8) * np.uint8(WHITE)
    if smoke[:: max(len(smoke) - 1, 1), :: max(smoke.shape[1] - 1, 1)].all():
        raise LabelError(path, "its background is not black; paint only the smoke, in white")
    return Mask(smoke, None if not shades else WHITE if is_soft or shades == [1] else shades[0])


def _shades(grey: NDArray[np.uint8]) -> list[int]:
    return (np.flatnonzero(cv2.calcHist([grey], [0], None, [WHITE], [1, WHITE + 1])) + 1).tolist()


def save_mask(source: Path, sample: Sample, target: Path) -> None:
    """Writes it in black and white, upright and at the size of the sample's image."""
    pixels = read_mask(source).pixels
    if sample.is_stored_size(pixels.shape[::-1]):
        flips = {5: (), 6: (1,), 7: (0, 1), 8: (0,)}
        pixels = np.ascontiguousarray(np.flip(pixels.T, flips[sample.orientation]))
    if abs(pixels.shape[1] / pixels.shape[0] * sample.height / sample.width - 1) > SHAPE_TOLERANCE:
        raise LabelError(source, "it has another shape than its image")
    resized = cv2.resize(pixels, (sample.width, sample.height), interpolation=cv2.INTER_NEAREST_EXACT)
    write_image(target, np.asarray(resized, np.uint8), durable=False)

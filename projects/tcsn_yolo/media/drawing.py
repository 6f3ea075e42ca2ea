"""Boxes on images, and many images on one sheet."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tcsn_yolo.detections import Detections
from tcsn_yolo.media.images import Pixels

Colour = tuple[int, int, int]
"""Blue, green and red, each from 0 to 255."""

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SHEET_COLOUR: Colour = (32, 32, 32)
_FOUND_COLOUR: Colour = (0, 0, 255)
_GAP = 4
_CAPTION_HEIGHT = 20


def draw_boxes(
    pixels: Pixels, boxes: ArrayLike, captions: Sequence[str], colour: Colour, thickness: int | None = None
) -> Pixels:
    """Returns a copy with the (n, 4) boxes, as pixel corners x1, y1, x2, y2, and a caption for each."""
    canvas = pixels.copy()
    thickness = thickness or max(1, round(max(canvas.shape[:2]) / 400))
    corners = np.asarray(boxes, dtype=np.float64).reshape(-1, 4).round().astype(int).tolist()
    for (x1, y1, x2, y2), caption in zip(corners, captions, strict=True):
        # The line runs outside the box, so that it does not hide a plume of a few pixels.
        left, top = x1 - thickness, y1 - thickness
        cv2.rectangle(canvas, (left, top), (x2 + thickness, y2 + thickness), colour, thickness)
        if caption:
            _draw_tag(canvas, caption, left, top, y2 + thickness, colour)
    return canvas


def draw_detections(pixels: Pixels, found: Detections, classes: Sequence[str]) -> Pixels:
    captions = [
        f"{classes[label]} {score:.2f}" for label, score in zip(found.labels, found.scores, strict=True)
    ]
    return draw_boxes(pixels, found.boxes, captions, _FOUND_COLOUR)


def _draw_tag(canvas: Pixels, text: str, left: int, top: int, bottom: int, colour: Colour) -> None:
    """Writes above the box, or below it where the image ends."""
    scale = max(0.4, max(canvas.shape[:2]) / 1400)
    weight = max(1, round(scale * 1.5))
    (width, height), baseline = cv2.getTextSize(text, _FONT, scale, weight)
    tag_width, tag_height = width + 4, height + baseline + 2
    x = max(0, min(left, canvas.shape[1] - tag_width))
    y = top - tag_height if top >= tag_height else max(0, min(bottom, canvas.shape[0] - tag_height))
    cv2.rectangle(canvas, (x, y), (x + tag_width, y + tag_height), colour, cv2.FILLED)
    blue, green, red = colour
    ink = (0, 0, 0) if 0.114 * blue + 0.587 * green + 0.299 * red > 128 else (255, 255, 255)
    cv2.putText(canvas, text, (x + 2, y + height + 1), _FONT, scale, ink, weight, cv2.LINE_AA)


def contact_sheet(
    images: Sequence[Pixels], columns: int, tile_width: int, captions: Sequence[str] | None = None
) -> Pixels:
    """Lays images out in rows, unstretched, in tiles shaped like the median image."""
    if not images or columns < 1 or tile_width < 1:
        raise ValueError("a contact sheet needs an image, a column and a tile width above zero")
    if captions is not None and len(captions) != len(images):
        raise ValueError(f"{len(captions)} captions were given for {len(images)} images")
    shape = float(np.median([image.shape[0] / image.shape[1] for image in images]))
    tile_height = max(1, round(tile_width * min(shape, 2.0)))
    columns = min(columns, len(images))
    rows = -(-len(images) // columns)
    step_x, step_y = tile_width + _GAP, tile_height + _GAP + (0 if captions is None else _CAPTION_HEIGHT)
    sheet = np.full((rows * step_y + _GAP, columns * step_x + _GAP, 3), _SHEET_COLOUR, np.uint8)
    for index, image in enumerate(images):
        x, y = _GAP + index % columns * step_x, _GAP + index // columns * step_y
        tile = fit_within(image, tile_width, tile_height)
        left, top = x + (tile_width - tile.shape[1]) // 2, y + (tile_height - tile.shape[0]) // 2
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
        if captions is not None:
            strip = np.full((_CAPTION_HEIGHT, tile_width, 3), _SHEET_COLOUR, np.uint8)
            cv2.putText(strip, captions[index], (2, 14), _FONT, 0.4, (255, 255, 255), 1, cv2.LINE_AA)
            sheet[y + tile_height : y + tile_height + _CAPTION_HEIGHT, x : x + tile_width] = strip
    return sheet


def fit_within(image: Pixels, width: int, height: int) -> Pixels:
    """The largest unstretched copy that fits the size."""
    scale = min(width / image.shape[1], height / image.shape[0])
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)

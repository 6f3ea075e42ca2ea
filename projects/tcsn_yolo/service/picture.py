"""An alarm's picture, laid out for a phone: enlargements from before and now, over the whole view."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.alarms.events import Corners, PlumeEvent
from tcsn_yolo.inference import steadying
from tcsn_yolo.inference.views import Glimpse
from tcsn_yolo.media.drawing import draw_boxes, fit_within
from tcsn_yolo.media.images import ImageError, Pixels
from tcsn_yolo.service.clock import Moment
from tcsn_yolo.service.patience import within
from tcsn_yolo.service.sources.frames import Frame
from tcsn_yolo.service.store.cameras import Kept

WIDTH, TILE_HEIGHT, GAP = 1080, 440, 8
_TALLEST_VIEW = 810
# An enlargement spans this many boxes, and at least this share of the frame's width and this many pixels.
_CONTEXT, _LEAST_SHARE, _LEAST_PIXELS = 1.8, 0.06, 72
_MOST_CONTRAST = 2.5
_BACKGROUND, _MARK, _INK = (24, 24, 24), (0, 0, 255), (255, 255, 255)
_ARM, _CLEARANCE = 26, 14
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 88]
_LOOP_SIZE, _LOOP_MARGIN = (720, 540), 0.5
_READING_SECONDS = 0.5

log = logging.getLogger(__name__)


class Earlier(NamedTuple):
    """A frame of the same view."""

    pixels: Pixels
    seconds_ago: float


def picture_of(alarm: PlumeEvent, frame: Frame, moment: Moment, kept: Sequence[Kept]) -> bytes | None:
    """As JPEG. `kept` are the view's last frames, oldest first. No fault in here may cost the alarm."""
    try:
        picture = alarm_picture(frame.pixels(), alarm.box, _oldest(kept, moment))
        return cv2.imencode(".jpg", picture, _JPEG)[1].tobytes()
    except Exception:
        log.exception("%s: an alarm's picture cannot be drawn", alarm.camera)
        return None


def _oldest(kept: Sequence[Kept], now: Moment) -> Earlier | None:
    """It is the likeliest to be from before the fire."""
    for moment, _, content in kept:
        try:
            jpeg = content if isinstance(content, bytes) else within(_READING_SECONDS, content.read_bytes)
            return Earlier(Frame("", jpeg, moment.taken, None).pixels(), now.seconds - moment.seconds)
        except TimeoutError:
            break
        except OSError, ImageError:
            continue
    return None


def alarm_picture(now: Pixels, box: Corners, earlier: Earlier | None = None) -> Pixels:
    """`box` is in the pixels of `now`. Nothing is drawn over it, as a plume may be a few pixels wide."""
    if earlier and earlier.pixels.shape != now.shape:
        earlier = None
    size = (WIDTH - GAP) // 2 if earlier else WIDTH, TILE_HEIGHT
    window = _window(box, now, size)
    captions, tiles = ["NOW"], [_enlarge(now, window, size)]
    if earlier:
        captions.insert(0, f"{max(1, round(earlier.seconds_ago / 60))} MIN BEFORE")
        before = _enlarge(earlier.pixels, window + _shift(window, now, earlier.pixels), size)
        # A change of exposure would be the first difference that the eye finds.
        gain = float(np.median((tiles[0][::8, ::8] + 1.0) / (before[::8, ::8] + 1.0)))
        tiles.insert(0, np.asarray(cv2.convertScaleAbs(before, alpha=gain), np.uint8))
    view = fit_within(now, WIDTH, _TALLEST_VIEW)
    view = draw_boxes(view, window * view.shape[1] / now.shape[1], [""], _MARK, thickness=6)
    picture = np.full((TILE_HEIGHT + GAP + len(view), WIDTH, 3), _BACKGROUND, np.uint8)
    left = (WIDTH - view.shape[1]) // 2
    picture[-len(view) :, left : left + view.shape[1]] = view
    place = _place_in(window, box, size)
    for number, (caption, tile) in enumerate(zip(captions, _clarify(tiles), strict=True)):
        _draw_corners(tile, place)
        _draw_caption(tile, caption, is_low=place[1] < TILE_HEIGHT / 6)
        left = number * (size[0] + GAP)
        picture[:TILE_HEIGHT, left : left + size[0]] = tile
    return picture


def loop_picture(frame: Pixels, at_alarm: Pixels, box: Corners) -> Pixels:
    """The same land from any frame of the view, with room for the plume to grow."""
    x1, y1, x2, y2 = box
    margin = _LOOP_MARGIN * max(x2 - x1, y2 - y1, _LEAST_SHARE * frame.shape[1])
    window = _window((x1 - margin, y1 - margin, x2 + margin, y2 + margin), at_alarm, _LOOP_SIZE)
    tile = _enlarge(frame, window + _shift(window, at_alarm, frame), _LOOP_SIZE)
    _draw_corners(tile, _place_in(window, box, _LOOP_SIZE))
    return tile


def _place_in(window: NDArray[np.float64], box: Corners, size: tuple[int, int]) -> NDArray[np.float64]:
    return (box - np.tile(window[:2], 2)) * size[0] / (window[2] - window[0])


def _window(box: Corners, frame: Pixels, size: tuple[int, int]) -> NDArray[np.float64]:
    """The corners of what is enlarged: round the box, within the frame, and shaped like `size`."""
    corners, limits, shape = np.reshape(box, (2, 2)), np.array(frame.shape[1::-1]), np.divide(size, size[0])
    wanted = max(*(_CONTEXT * (corners[1] - corners[0]) / shape), _LEAST_SHARE * limits[0], _LEAST_PIXELS)
    sides = np.maximum(1, (min(wanted, *(limits / shape)) * shape).round())
    start = (corners.mean(0) - sides / 2).round().clip(0, limits - sides)
    return np.concatenate([start, start + sides])


def _shift(window: NDArray[np.float64], now: Pixels, earlier: Pixels) -> NDArray[np.float64]:
    """How far the window's land lay elsewhere in the earlier frame, on a patrol or a shaking mast."""
    size = now.shape[1], now.shape[0]
    placement = steadying.fit(Glimpse(now, size).detail, Glimpse(earlier, size).detail).placement
    if placement is None:
        return np.zeros(4)
    middle = window.reshape(2, 2).mean(0)
    return np.tile(np.reshape(steadying.in_pixels(placement, size), (2, 3)) @ [*middle, 1] - middle, 2)


def _enlarge(frame: Pixels, window: NDArray[np.float64], size: tuple[int, int]) -> Pixels:
    corners = window.reshape(2, 2)
    sides, middle = (corners[1] - corners[0]).round().astype(int), corners.mean(0) - 0.5
    patch = cv2.getRectSubPix(frame, sides.tolist(), middle.tolist())
    method = cv2.INTER_CUBIC if sides[0] < size[0] else cv2.INTER_AREA
    return np.asarray(cv2.resize(patch, size, interpolation=method), np.uint8)


def _clarify(tiles: Sequence[Pixels]) -> list[Pixels]:
    """Takes out some haze. All tiles get the same curve, so that it adds no difference between them."""
    darkest, brightest = np.percentile([tile[::4, ::4] for tile in tiles], [0.5, 99.8], axis=(0, 1, 2))
    gain = np.clip(200 / max(*(brightest - darkest), 1), 1, _MOST_CONTRAST)
    middle, reach = (darkest + brightest) / 2, gain * (brightest - darkest) / 2
    # Far land is blue and dim, which hides grey smoke. The middle goes part of the way to a neutral grey.
    target = np.clip(0.6 * middle + 0.4 * 135, reach, 255 - reach)
    curve = ((np.arange(256)[:, None, None] - middle) * gain + target).round().clip(0, 255).astype(np.uint8)
    return [np.asarray(cv2.LUT(tile, curve), np.uint8) for tile in tiles]


def _draw_corners(tile: Pixels, place: NDArray[np.float64]) -> None:
    left, top, right, bottom = place + _CLEARANCE * np.array([-1, -1, 1, 1])
    arm = min(_ARM, (right - left) / 3, (bottom - top) / 3)
    marks = [
        [(x + across, y), (x, y), (x, y + down)]
        for x, across in ((left, arm), (right, -arm))
        for y, down in ((top, arm), (bottom, -arm))
    ]
    cv2.polylines(tile, list(np.array(marks, np.int32)), False, _MARK, 4)


def _draw_caption(tile: Pixels, text: str, is_low: bool) -> None:
    font, scale, weight = cv2.FONT_HERSHEY_SIMPLEX, 1.3, 3
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    top = len(tile) - height - 20 if is_low else 0
    tile[top : top + height + 20, : width + 24] = _BACKGROUND
    cv2.putText(tile, text, (12, top + height + 8), font, scale, _INK, weight, cv2.LINE_AA)

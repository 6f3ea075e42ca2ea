"""Finding images and videos, and reading video."""

import math
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from tcsn_yolo.errors import UserError
from tcsn_yolo.media.folders import walk
from tcsn_yolo.media.images import MAX_PIXELS, Pixels

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".wmv"})
_TIMEOUT_MS = 15_000
# Containers estimate their frame counts.
_WHOLE_SHARE = 0.9


def find_files(folder: Path, suffixes: Collection[str], skip: Path | None = None) -> Iterator[Path]:
    return (file for file in walk(folder, skip) if file.suffix.lower() in suffixes)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


@contextmanager
def open_video(source: str) -> Iterator[cv2.VideoCapture]:
    """A file or a stream. Errors leave out `source`, which may hold a password."""
    # So would FFmpeg's and OpenCV's own messages.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    # Without this, all streams wait while a dead one is being opened.
    os.environ.setdefault("OPENCV_FFMPEG_IS_THREAD_SAFE", "1")
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _TIMEOUT_MS]
    capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, limits)
    try:
        if not capture.isOpened():
            raise UserError("it cannot be opened as video")
        if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
            raise UserError(f"its frames have more than {MAX_PIXELS // 10**6} megapixels")
        yield capture
    finally:
        capture.release()


def frame_rate(capture: cv2.VideoCapture) -> float:
    rate = capture.get(cv2.CAP_PROP_FPS)
    return rate if math.isfinite(rate) and rate > 0 else 1.0


def video_frames(capture: cv2.VideoCapture, interval: float | None) -> Iterator[tuple[float, Pixels]]:
    """Each frame with its seconds from the start, or `interval` apart for a time-lapse."""
    count, seconds = 0, 0.0
    while (read := capture.read())[0]:
        seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        yield (seconds if interval is None else count * interval), np.asarray(read[1], np.uint8)
        count += 1
    stated = capture.get(cv2.CAP_PROP_FRAME_COUNT)
    if count == 0 or max(count, seconds * frame_rate(capture)) + 1 < _WHOLE_SHARE * stated:
        raise UserError(f"it is truncated or damaged after {count} frames")

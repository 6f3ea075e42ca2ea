"""Where a watched camera's frames come from. A feed yields frames, and the reasons why there are none."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.detector import Detector, Scaled
from tcsn_yolo.inference.history import LONGEST_GAP_SECONDS
from tcsn_yolo.media.folders import find_files
from tcsn_yolo.media.images import IMAGE_SUFFIXES, ImageError, Pixels, decode_reduced, read_bytes
from tcsn_yolo.media.times import in_time_order, name_order, stated_time
from tcsn_yolo.media.video import open_video
from tcsn_yolo.service.addresses import Address

_POLL_SECONDS = 1.0
_SETTLED_SECONDS = 0.2
_PATIENCE_SECONDS = 30.0


class Shot(NamedTuple):
    source: str
    seconds: float
    image: bytes | Pixels
    """An image file's content, or decoded pixels."""

    def scaled(self, detector: Detector) -> Scaled:
        if isinstance(self.image, bytes):
            return detector.scale_file(self.source, self.image)
        return detector.scale(self.image)

    def pixels(self) -> Pixels:
        if isinstance(self.image, bytes):
            return decode_reduced(self.source, self.image, lambda side: side)[0]
        return self.image


Feed = Iterator[Shot | str]


def snapshots(address: Address, interval: float, stop: threading.Event) -> Feed:
    while not stop.is_set():
        due = time.monotonic() + interval
        try:
            content = address.get()
        except UserError as error:
            yield str(error)
        else:
            yield Shot(str(address), time.time(), content)
        stop.wait(due - time.monotonic())


def stream(address: Address, interval: float, stop: threading.Event) -> Feed:
    while not stop.is_set():
        try:
            with open_video(address.secret) as video:
                for frame in video.frames(interval):
                    if stop.is_set():
                        break
                    yield Shot(str(address), time.time(), frame.pixels)
            if not stop.is_set():
                yield "the stream ended"
        except UserError as error:
            yield str(error)
        stop.wait(min(interval, 5))


def recorded_video(path: Path, interval: float | None) -> Feed:
    try:
        with open_video(path) as video:
            for number, (seconds, pixels) in enumerate(video.frames()):
                yield Shot(str(path), number * interval if interval else seconds, pixels)
    except UserError as error:
        yield f"Cannot read the video {path}: {error}."


def recorded_folder(folder: Path, skip: Path, interval: float | None) -> Feed:
    if not (files := list(find_files(folder, IMAGE_SUFFIXES, skip))):
        yield f"{folder} holds no images."
        return
    for seconds, file in in_time_order(files, interval):
        try:
            yield Shot(str(file), seconds, read_bytes(file))
        except ImageError as error:
            yield str(error)


def growing_folder(folder: Path, skip: Path, stop: threading.Event) -> Feed:
    """New and rewritten files. Those of the last half hour count as new, which restores the history."""
    done: dict[Path, tuple[float, int]] | None = None
    newest = -np.inf
    while not stop.is_set():
        started, pause = time.thread_time(), _POLL_SECONDS
        try:
            present = _signatures(folder, skip)
            # Listing a huge folder must not take up a core.
            pause = max(pause, 20 * (time.thread_time() - started))
        except OSError as error:
            yield f"{folder}: {error.strerror}"
        else:
            if done is None:
                done = {
                    file: mark
                    for file, mark in present.items()
                    if mark[0] < time.time() - LONGEST_GAP_SECONDS
                }
            done = {file: mark for file, mark in done.items() if present.get(file) == mark}
            fresh = [
                (stated_time(file) or mark[0], file) for file, mark in present.items() if file not in done
            ]
            for seconds, file in sorted(fresh, key=lambda timed: (timed[0], name_order(timed[1]))):
                done[file] = present[file]
                # A late frame is of no use. A much older time is a clock that was set back.
                if not 0 < newest - seconds <= LONGEST_GAP_SECONDS:
                    newest = seconds
                    yield _when_whole(file, seconds, done, stop)
        stop.wait(pause)


def _signatures(folder: Path, skip: Path) -> dict[Path, tuple[float, int]]:
    marks = ((file, _signature(file)) for file in find_files(folder, IMAGE_SUFFIXES, skip))
    return {file: mark for file, mark in marks if mark}


def _signature(file: Path) -> tuple[float, int] | None:
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime, status.st_size


def _when_whole(
    file: Path, seconds: float, done: dict[Path, tuple[float, int]], stop: threading.Event
) -> Shot | str:
    """Waits while a file that does not decode may still be being written."""
    waiting_since = time.monotonic()
    while True:
        mark = _signature(file)
        try:
            content = read_bytes(file)
            decode_reduced(file, content, lambda _: 1)
        except ImageError as error:
            quiet = max(time.monotonic() - waiting_since, time.time() - mark[0]) if mark else np.inf
            if quiet > _PATIENCE_SECONDS or stop.wait(_SETTLED_SECONDS):
                return str(error)
        else:
            done[file] = mark or done[file]
            return Shot(str(file), seconds, content)

"""Folders and videos for `--once`, whose frames come with their own times."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from tcsn_yolo.media.folders import find_files
from tcsn_yolo.media.images import PICTURE_SUFFIXES, ImageError, read_bytes
from tcsn_yolo.media.times import PaceError, check_pace, in_time_order
from tcsn_yolo.media.video import VIDEO_SUFFIXES, VideoError, open_video
from tcsn_yolo.service.settings import LIVE_INTERVAL, SourceSettings
from tcsn_yolo.service.sources.folders import by_part
from tcsn_yolo.service.sources.frames import Failure, Frame, Part

Recording = Iterator[Frame | Failure]

log = logging.getLogger(__name__)


def recordings(path: Path, settings: SourceSettings, skip: Path) -> dict[Part, Recording]:
    """One for each camera."""
    if not path.is_dir():
        return {Part(): _video(path, settings.interval)}
    parts = by_part(find_files(path, PICTURE_SUFFIXES, skip), path)
    found = {part: _images(path / str(part), files, settings) for part, files in parts.items()}
    for video in find_files(path, VIDEO_SUFFIXES, skip):
        found[Part(video.relative_to(path).as_posix())] = _video(video, settings.interval)
    return found or {Part(): iter([Failure(f"{path} holds no images.")])}


def _video(path: Path, interval: float | None) -> Recording:
    times: list[float] = []
    try:
        with open_video(path) as video:
            for number, (seconds, pixels) in enumerate(video.frames(None if interval else LIVE_INTERVAL)):
                times.append(number * interval if interval else seconds)
                yield Frame(str(path), pixels, times[-1], times[-1])
        check_pace(path, times)
    except VideoError as error:
        yield Failure(f"Cannot read the video {path}: {error}.")
    except PaceError as error:
        yield Failure(str(error))
    else:
        if not interval:
            log.info("%s was taken to run in real time. A time-lapse needs --interval.", path)


def _images(camera: Path, files: Sequence[Path], settings: SourceSettings) -> Recording:
    timed = []
    try:
        timed = in_time_order(files, settings.interval, settings.timezone)
        check_pace(camera, [seconds for seconds, _ in timed])
    except PaceError as error:
        yield Failure(str(error))
    for seconds, file in timed:
        try:
            yield Frame(str(file), read_bytes(file), seconds, seconds)
        except ImageError as error:
            yield Failure(str(error))

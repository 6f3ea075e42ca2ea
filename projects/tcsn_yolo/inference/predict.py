"""Detecting in images, folders and videos, into detections.jsonl and drawn copies."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from tcsn_yolo.detections import Detections
from tcsn_yolo.errors import UserError
from tcsn_yolo.files import atomic_path
from tcsn_yolo.inference.camera import Camera
from tcsn_yolo.inference.detector import Detector, Scaled
from tcsn_yolo.media.drawing import draw_detections
from tcsn_yolo.media.folders import find_files
from tcsn_yolo.media.images import IMAGE_SUFFIXES, Pixels, read_image, write_image
from tcsn_yolo.media.times import in_time_order, name_order
from tcsn_yolo.media.video import VIDEO_SUFFIXES, Video, VideoWriter, is_video, open_video
from tcsn_yolo.workers import map_ahead

RESULTS = "detections.jsonl"

Line = dict[str, Any]


class Summary(NamedTuple):
    frames: int
    with_detections: int
    bad_files: int


class _Shot(NamedTuple):
    path: Path
    camera: Camera | None = None
    seconds: float = 0.0


def predict(
    detector: Detector,
    sources: Sequence[Path],
    out: Path,
    *,
    sequence: bool = False,
    interval: float | None = None,
    draw: bool = True,
) -> Summary:
    """A file that cannot be read is reported and skipped.

    Args:
        sequence: The images of each folder are one camera, in time order.
        interval: The seconds between frames, in place of the files' or the video's own times.
    """
    files = _list_files(sources, out)
    job = _Job(detector, _drawn_paths(files, sources, out) if draw else {}, interval)
    images = [file for file in files if not is_video(file)]
    out.mkdir(parents=True, exist_ok=True)
    console = Console(stderr=True)
    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        disable=not console.is_terminal,
    )
    frames = with_detections = bad_files = 0
    with (out / RESULTS).open("w", encoding="utf-8", buffering=1) as results, progress:
        task = progress.add_task("frames", total=len(files) if images == files else None)
        streams = [job.images(images, sequence), *(job.video(file) for file in files if is_video(file))]
        for line in (line for stream in streams for line in stream):
            progress.advance(task)
            if isinstance(line, UserError):
                console.print(f"skipped: {line}", markup=False, highlight=False, emoji=False, soft_wrap=True)
                bad_files += 1
                continue
            results.write(json.dumps(line) + "\n")
            frames += 1
            with_detections += bool(line["detections"])
    return Summary(frames, with_detections, bad_files)


def _list_files(sources: Sequence[Path], out: Path) -> list[Path]:
    files: list[Path] = []
    for source in sources:
        if not source.exists():
            raise UserError(f"{source} does not exist. Live cameras are for `tcsn-yolo watch`.")
        found = (
            list(find_files(source, IMAGE_SUFFIXES | VIDEO_SUFFIXES, out)) if source.is_dir() else [source]
        )
        if not found:
            raise UserError(f"{source} holds no images or videos.")
        files += sorted(found, key=name_order)
    return list(dict.fromkeys(files))


def _drawn_paths(files: Sequence[Path], sources: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Copies keep their names, below the sources' common folder."""
    folders = [os.path.abspath(source if source.is_dir() else source.parent) for source in sources]  # noqa: PTH100
    base, drawn = os.path.commonpath(folders), {}
    for file in files:
        wanted = (".mp4", {".mp4"}) if is_video(file) else (".jpg", IMAGE_SUFFIXES)
        drawn[file] = out / (
            os.path.relpath(file, base) + ("" if file.suffix.lower() in wanted[1] else wanted[0])
        )
    if existing := {path.resolve() for path in drawn.values() if path.exists()}:
        for file in files:
            if file.resolve() in existing:
                raise UserError(f"Drawing into {out} would overwrite {file}. Choose another --out.")
    return drawn


@dataclass(frozen=True)
class _Job:
    detector: Detector
    drawn: dict[Path, Path]
    interval: float | None

    def images(self, files: Sequence[Path], sequence: bool) -> Iterator[Line | UserError]:
        def scale(shot: _Shot) -> tuple[_Shot, Scaled | UserError]:
            try:
                return shot, self.detector.scale(shot.path)
            except UserError as error:
                return shot, error

        def remembered() -> Iterator[tuple[_Shot, Scaled | UserError]]:
            for shot, frame in map_ahead(scale, self._sequences(files) if sequence else map(_Shot, files)):
                if shot.camera and isinstance(frame, Scaled):
                    frame = shot.camera.remember(frame, shot.seconds).frame
                yield shot, frame

        def finish(item: tuple[_Shot, Scaled | UserError]) -> Line | UserError:
            shot, frame = item
            if isinstance(frame, UserError):
                return frame
            found = self.detector.find(frame)
            if self.drawn:
                write_image(self.drawn[shot.path], self._draw(read_image(shot.path), found), durable=False)
            return self._line(shot.path, found, **({"time": shot.seconds} if shot.camera else {}))

        return map_ahead(finish, remembered())

    def _sequences(self, files: Sequence[Path]) -> Iterator[_Shot]:
        folders: dict[Path, list[Path]] = defaultdict(list)
        for file in files:
            folders[file.parent].append(file)
        for group in folders.values():
            camera = self.detector.camera()
            yield from (_Shot(file, camera, seconds) for seconds, file in in_time_order(group, self.interval))

    def video(self, path: Path) -> Iterator[Line | UserError]:
        camera, failures = self.detector.camera(), []

        def frames(video: Video) -> Iterator[tuple[float, Pixels, Scaled]]:
            try:
                for number, (own, pixels) in enumerate(video.frames()):
                    seconds = number * self.interval if self.interval else own
                    yield seconds, pixels, camera.remember(self.detector.scale(pixels), seconds).frame
            except UserError as error:
                # The frames before the damage still count.
                failures.append(error)

        def finish(item: tuple[float, Pixels, Scaled]) -> tuple[float, Pixels, Detections]:
            found = self.detector.find(item[2])
            return item[0], self._draw(item[1], found) if self.drawn else item[1], found

        try:
            with open_video(path) as video, ExitStack() as stack:
                rate, writer = video.rate, None
                for number, (seconds, picture, found) in enumerate(map_ahead(finish, frames(video))):
                    if self.drawn:
                        writer = writer or _open_writer(stack, self.drawn[path], rate)
                        writer.write(number / rate if self.interval else seconds, picture)
                    yield self._line(path, found, frame=number, time=round(seconds, 3))
        except UserError as error:
            failures.append(error)
        yield from (UserError(f"Cannot read the video {path}: {error}.") for error in failures)

    def _draw(self, pixels: Pixels, found: Detections) -> Pixels:
        return draw_detections(pixels, found, self.detector.classes)

    def _line(self, path: Path, found: Detections, **place: float) -> Line:
        return {"source": str(path), **place, "detections": found.to_json(self.detector.classes)}


def _open_writer(stack: ExitStack, path: Path, rate: float) -> VideoWriter:
    return stack.enter_context(VideoWriter(stack.enter_context(atomic_path(path)), rate))

"""Detecting in images, folders and videos, into detections.jsonl and drawn copies."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from tcsn_yolo.detections import Detections
from tcsn_yolo.errors import UserError
from tcsn_yolo.files import atomic_path
from tcsn_yolo.inference.camera import Camera
from tcsn_yolo.inference.detector import Detector, Scaled
from tcsn_yolo.inference.predict_files import RESULTS, check_results, claim_drawn, common_folder, list_files
from tcsn_yolo.media.cameras import by_camera
from tcsn_yolo.media.drawing import draw_detections
from tcsn_yolo.media.images import Pixels, read_image, write_image
from tcsn_yolo.media.times import PaceError, check_pace, in_time_order
from tcsn_yolo.media.video import Video, VideoWriter, is_video, open_video
from tcsn_yolo.workers import map_ahead

Line = dict[str, Any]


class Summary(NamedTuple):
    frames: int
    with_detections: int
    bad_files: int


class _Image(NamedTuple):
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
    zone: tzinfo | None = None,
    draw: bool = True,
) -> Summary:
    """A file that cannot be read is reported and skipped.

    Args:
        sequence: The images are cameras' frames, which are told apart by folder and name, and put in order.
        interval: The seconds between frames, in place of the files' or the video's own times.
        zone: That of the names and EXIF dates that state none; by default, this machine's.
    """
    files, base = list_files(sources, out), common_folder(sources)
    images = [file for file in files if not is_video(file)]
    cameras = by_camera(images) if sequence else {}
    timed = {str(key): in_time_order(own, interval, zone) for key, own in cameras.items()}
    check_results(out)
    job = _Job(detector, claim_drawn(files, base, out) if draw else {}, interval)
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
        stills = job.sequences(timed) if sequence else map(_Image, images)
        streams = [job.images(stills), *(job.video(file) for file in files if is_video(file))]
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


@dataclass(frozen=True)
class _Job:
    detector: Detector
    drawn: dict[Path, Path]
    interval: float | None

    def images(self, files: Iterator[_Image]) -> Iterator[Line | UserError]:
        def scale(image: _Image) -> tuple[_Image, Scaled | UserError]:
            try:
                return image, (image.camera or self).detector.scale(image.path)
            except UserError as error:
                return image, error

        def remembered() -> Iterator[tuple[_Image, Scaled | UserError]]:
            for image, frame in map_ahead(scale, files):
                if image.camera and isinstance(frame, Scaled):
                    frame = image.camera.remember(frame, image.seconds).frame
                yield image, frame

        def finish(item: tuple[_Image, Scaled | UserError]) -> Line | UserError:
            image, frame = item
            if isinstance(frame, UserError):
                return frame
            found = self.detector.find(frame)
            if self.drawn:
                write_image(self.drawn[image.path], self._draw(read_image(image.path), found), durable=False)
            return self._line(image.path, found, **({"time": image.seconds} if image.camera else {}))

        return map_ahead(finish, remembered())

    def sequences(self, cameras: dict[str, list[tuple[float, Path]]]) -> Iterator[_Image]:
        for name, timed in cameras.items():
            self._mention_pace(name, [seconds for seconds, _ in timed])
            camera = self.detector.camera()
            yield from (_Image(file, camera, seconds) for seconds, file in timed)

    def video(self, path: Path) -> Iterator[Line | UserError]:
        camera, failures, times = self.detector.camera(), [], []

        def frames(video: Video) -> Iterator[tuple[float, Pixels, Scaled]]:
            try:
                for number, (own, pixels) in enumerate(video.frames()):
                    seconds = number * self.interval if self.interval else own
                    yield seconds, pixels, camera.remember(camera.detector.scale(pixels), seconds).frame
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
                    times.append(seconds)
                    yield self._line(path, found, frame=number, time=round(seconds, 3))
        except UserError as error:
            failures.append(error)
        if times:
            self._mention_pace(path, times)
        yield from (UserError(f"Cannot read the video {path}: {error}.") for error in failures)

    def _mention_pace(self, source: object, times: Sequence[float]) -> None:
        """The frames are searched all the same, as stills are."""
        try:
            if self.detector.info.history:
                check_pace(source, times)
        except PaceError as error:
            print(f"warning: {error}", file=sys.stderr)

    def _draw(self, pixels: Pixels, found: Detections) -> Pixels:
        return draw_detections(pixels, found, self.detector.classes)

    def _line(self, path: Path, found: Detections, **place: float) -> Line:
        return {"source": str(path), **place, "detections": found.to_json(self.detector.classes)}


def _open_writer(stack: ExitStack, path: Path, rate: float) -> VideoWriter:
    return stack.enter_context(VideoWriter(stack.enter_context(atomic_path(path)), rate))

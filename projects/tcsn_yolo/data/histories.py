"""Running a set's sequences through their history, once, into a temporary file."""

import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np

from tcsn_yolo.data.frames import Frame
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.history import Planes
from tcsn_yolo.inference.letterbox import resize
from tcsn_yolo.inference.views import Views
from tcsn_yolo.media.images import read_image
from tcsn_yolo.workers import map_ahead

Timed = tuple[int, Frame]


def in_sequences(frames: Iterable[Frame]) -> list[list[Timed]]:
    """Each sequence, or else camera, in time order and with its seconds. Untimed frames are in none."""
    groups: dict[tuple[object, ...], list[Timed]] = defaultdict(list)
    for frame in frames:
        seconds = frame.offset_s if frame.unix_time is None else frame.unix_time
        if seconds is not None and (frame.sequence or frame.camera):
            groups[frame.camera, frame.sequence, frame.unix_time is None].append((seconds, frame))
    return [sorted(group, key=lambda timed: (timed[0], timed[1].file)) for group in groups.values()]


def replay(image_dir: Path, frames: Iterable[Frame], wanted: Collection[str], size: int) -> dict[str, Planes]:
    """The planes of each wanted file that has history, read-only. They are on disk, not in memory."""
    return store_planes(run_histories(image_dir, frames, wanted, size))


def store_planes(keyed: Iterable[tuple[str, Planes]]) -> dict[str, Planes]:
    places = {}
    with tempfile.TemporaryFile() as store:
        for file, planes in keyed:
            places[file] = slice(store.tell(), store.tell() + planes.size), planes.shape
            try:
                store.write(planes.data)
                store.flush()
            except OSError as error:
                raise UserError(
                    f"The frames' histories take {planes.size / 1e6:.1f} MB each, and fill "
                    f"{tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a folder with room."
                ) from None
        if not places:
            return {}
        stored = np.asarray(np.memmap(store, np.uint8, "r"))
    return {file: stored[place].reshape(shape) for file, (place, shape) in places.items()}


def run_histories(
    image_dir: Path, frames: Iterable[Frame], wanted: Collection[str], size: int
) -> Iterator[tuple[str, Planes]]:
    for sequence in in_sequences(frames):
        while sequence and sequence[-1][1].file not in wanted:
            sequence.pop()
        views = Views()
        images = map_ahead(lambda timed: resize(read_image(image_dir / timed[1].file), size), sequence)
        for (seconds, frame), image in zip(sequence, images, strict=True):
            planes = views.history_of(image, seconds).add(image, seconds)
            if planes is not None and frame.file in wanted:
                yield frame.file, planes

"""What training draws from a set's sequences: every frame's planes, and plumes to paste."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.data.frames import Frame
from tcsn_yolo.data.histories import in_sequences, run_histories, store_planes
from tcsn_yolo.data.prepared import LabelledImage, PreparedSet
from tcsn_yolo.inference.history import Floats, Planes, floats
from tcsn_yolo.inference.letterbox import resize
from tcsn_yolo.media.images import read_image
from tcsn_yolo.synthetic.cutouts import Cutout, cut_out
from tcsn_yolo.synthetic.scenes import imagine_history
from tcsn_yolo.synthetic.tracing import trace_back

_MOST_CUTOUTS = 2000
_LONGEST_SCENE = 200
_TRACED_FRAMES = 10
# The first minutes decide how soon an alarm comes.
_YOUNG_FRAMES, _YOUNG_ODDS = 8, 3


class CutoutBank(NamedTuple):
    labelled: list[tuple[str, Cutout]]
    odds: NDArray[np.float64]
    """Of drawing each. They keep long fires from dominating."""


class _Plume(NamedTuple):
    file: str
    clear: str
    """The key of the same view's planes before the fire."""
    label: str
    box: Floats


class Footage:
    """`planes` are by file, for the `wanted` ones that have history. `images` are the labelled ones."""

    def __init__(
        self,
        prepared: PreparedSet,
        frames: Sequence[Frame],
        images: Mapping[str, LabelledImage],
        wanted: Collection[str],
        size: int,
    ) -> None:
        self._prepared, self._images, self._size = prepared, images, size
        # Each is the key of a clear view, and the files that follow it.
        self._fires = list(_timed_fires(frames, images))
        needed = {*wanted, *(file for clear, files in self._fires for file in (clear, *files))}
        timed = run_histories(prepared.image_dir, frames, needed, size)
        self.planes = store_planes(chain(timed, self._scenes(frames)))
        self.cutouts = self._cut_out_plumes()

    def _scenes(self, frames: Sequence[Frame]) -> Iterator[tuple[str, Planes]]:
        """Frames with masks, of one sequence, that have no times."""
        scenes = defaultdict(list)
        for frame in frames:
            is_untimed = frame.unix_time is None and frame.offset_s is None
            image = self._images.get(frame.file)
            if is_untimed and frame.sequence and image and self._prepared.mask_file(frame.file).is_file():
                scenes[frame.sequence, image.width, image.height].append(frame.file)
        for scene in scenes.values():
            files = scene[:_LONGEST_SCENE]
            pixels, masks = (
                [resize(read_image(path), self._size) for path in paths]
                for paths in (
                    [self._prepared.image_dir / file for file in files],
                    [self._prepared.mask_file(file) for file in files],
                )
            )
            keys = []
            for position, planes in imagine_history(pixels, [cv2.extractChannel(m, 0) > 127 for m in masks]):
                keys.append(f"/before/{files[0]}" if position is None else files[position])
                yield keys[-1], planes
            if keys:
                self._fires.append((keys[0], keys[1:]))

    def _cut_out_plumes(self) -> CutoutBank:
        plumes = [
            (fire, age, plume)
            for fire, (clear, files) in enumerate(self._fires)
            if clear in self.planes
            for age, plume in enumerate(self._plumes(clear, [file for file in files if file in self.planes]))
        ]
        kept = [
            (fire, age, plume.label, cutout)
            for fire, age, plume in plumes[:: 1 + len(plumes) // _MOST_CUTOUTS]
            if (cutout := cut_out(self.planes[plume.file], self.planes[plume.clear], plume.box))
        ]
        counts = Counter(fire for fire, *_ in kept)
        odds = np.array(
            [counts[fire] ** -0.5 * _YOUNG_ODDS ** (age < _YOUNG_FRAMES) for fire, age, *_ in kept]
        )
        return CutoutBank([(label, cutout) for *_, label, cutout in kept], odds / odds.sum())

    def _plumes(self, clear: str, files: Sequence[str]) -> list[_Plume]:
        """Of the frames with one box, and those before the first of them. Earliest first."""
        plumes = []
        for file in files:
            image = self._images.get(file)
            if image and len(image.boxes) == 1 and not image.boxes[0].crowd:
                box = np.multiply(image.boxes[0].corners, self.planes[file].shape[1] / image.width)
                plumes.append(_Plume(file, clear, image.boxes[0].label, floats(box)))
        for file in reversed(files[: files.index(plumes[0].file)] if plumes else []):
            if (traced := trace_back(self.planes[file], self.planes[clear], plumes[0].box)) is None:
                break
            plumes.insert(0, plumes[0]._replace(file=file, box=traced))
        return plumes


def _timed_fires(
    frames: Sequence[Frame], images: Mapping[str, LabelledImage]
) -> Iterator[tuple[str, list[str]]]:
    """Each clear frame that smoke follows, with the labelled frames and the last few before them."""
    for sequence in in_sequences(frames):
        runs: list[tuple[str, list[str]]] = []
        for _, frame in sequence:
            if frame.label == "clear":
                runs.append((frame.file, []))
            elif runs:
                runs[-1][1].append(frame.file)
        for clear, files in runs:
            if labelled := [file for file in files if file in images]:
                first = files.index(labelled[0])
                yield clear, files[max(0, first - _TRACED_FRAMES) : first] + labelled

"""How many of the images that a model is judged on have a near-twin among those it trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tcsn_yolo.data.frames import Frame, frames_of
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.preparation.views import NEAR_TWIN, Signatures, best_similarity, read_signatures

LEAK_WARNING = "LEAK: scores on these splits will overstate how a model does on a new camera."


@dataclass(frozen=True)
class Overlap:
    """What one part has in common with a training split."""

    split: str
    images: int
    twins: tuple[str, ...]
    """The files of the part whose view is also in training."""
    cameras: tuple[str, ...] = ()
    """The cameras that `frames.csv` puts in both."""

    @property
    def share(self) -> float:
        return len(self.twins) / self.images if self.images else 0.0

    @property
    def leaks(self) -> bool:
        return bool(self.twins or self.cameras)

    def __str__(self) -> str:
        twins = f"{len(self.twins):,} of {self.images:,} {self.split} images ({self.share:.0%})"
        cameras = f"; cameras in both: {len(self.cameras)}" if self.cameras else ""
        return f"{twins} show a view that is in training{cameras}"


def has_near_twin(queries: Sequence[Path], references: Sequence[Path]) -> list[bool]:
    """For each query image, whether a reference image shows the same view, at whatever size."""
    return match_twins(read_signatures(queries), read_signatures(references))


def match_twins(queries: Signatures, references: Signatures) -> list[bool]:
    return list((best_similarity(queries, references) >= NEAR_TWIN).tolist())


def audit(training: PreparedSet, other: PreparedSet, splits: Sequence[str]) -> list[Overlap]:
    """Compares the annotated images of some parts of `other` with `training`; both may be one set."""
    parts = {split: [image.file for image in other.read(split).images] for split in splits}
    references = read_signatures(training_images(training))
    trained_cameras = cameras(training, "train")
    overlaps = []
    for split, files in parts.items():
        found = match_twins(read_signatures([other.image_dir / file for file in files]), references)
        twins = tuple(file for file, twin in zip(files, found, strict=True) if twin)
        shared = tuple(sorted(trained_cameras & cameras(other, split)))
        overlaps.append(Overlap(split, len(files), twins, shared))
    return overlaps


def training_images(data: PreparedSet, splits: Sequence[str] = ("train",)) -> list[Path]:
    """All that training may learn from: the annotated images of its parts, and their clear frames."""
    files = {image.file for split in splits for image in data.read(split).images}
    files |= {frame.file for frame in _known_frames(data, *splits)}
    return [data.image_dir / file for file in sorted(files)]


def cameras(data: PreparedSet, split: str) -> set[str]:
    return {frame.camera for frame in _known_frames(data, split) if frame.camera}


def _known_frames(data: PreparedSet, *splits: str) -> list[Frame]:
    return [frame for frame in frames_of(data, *splits) if frame.label != "unlabelled"]

"""Cutting all that lies outside a set's test split into folds that share no mountain."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from tcsn_yolo.data.frames import Frame, frames_of, write_frames
from tcsn_yolo.data.prepared import Part, PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.evaluation.fires import sequences_of
from tcsn_yolo.files import atomic_path

FOLDS = 3
_SPLITS = ("train", "val")


def mountain(frame: Frame) -> str:
    """A camera's name without a last letter after a hyphen: `lp-n` and `lp-s` stand on `lp`."""
    return re.sub(r"-[a-z]$", "", frame.camera or frame.sequence or "")


def assign_folds(prepared: PreparedSet) -> list[list[str]]:
    """The mountains of each fold. Fires are spread evenly, and then frames."""
    frames = frames_of(prepared, *_SPLITS)
    sequences = [sequence for split in _SPLITS for sequence in sequences_of(prepared, split)]
    if len({mountain(sequence.frames[0][1]) for sequence in sequences}) < FOLDS:
        raise UserError(
            f"{FOLDS} folds need frames with a camera and a time from {FOLDS} sites or more, "
            f"outside the test split of {prepared.frames_file}."
        )
    fires, timed = Counter[str](), Counter[str]()
    for sequence in sequences:
        fires[mountain(sequence.frames[0][1])] += sequence.is_timed_fire
        timed[mountain(sequence.frames[0][1])] += len(sequence.frames)
    counts = Counter(map(mountain, frames))
    folds: list[list[str]] = [[] for _ in range(FOLDS)]
    for name in sorted(counts, key=lambda name: (-fires[name], -timed[name], -counts[name], name)):
        load = fires if fires[name] else timed if timed[name] else counts
        min(folds, key=lambda fold: sum(load[other] for other in fold)).append(name)
    return folds


def write_fold(prepared: PreparedSet, held_out: Collection[str], root: Path) -> PreparedSet:
    """A set whose val split is those mountains and whose train split is the rest. It links to the images."""
    frames = [
        replace(frame, split="val" if mountain(frame) in held_out else "train")
        for frame in frames_of(prepared, *_SPLITS)
    ]
    split_of = {frame.file: frame.split for frame in frames}
    parts = [prepared.read(split) for split in _SPLITS]
    images = defaultdict(list)
    for image in (image for part in parts for image in part.images):
        if image.file not in split_of:
            raise UserError(f"{prepared.frames_file} does not say which camera took {image.file}.")
        images[split_of[image.file]].append(image)
    with atomic_path(root) as partial:
        fold = PreparedSet(partial)
        for split in (*_SPLITS, "test"):
            fold.write(split, Part(parts[0].classes, tuple(images[split])))
        write_frames(fold.frames_file, frames)
        for folder in filter(Path.is_dir, (prepared.image_dir, prepared.mask_dir)):
            (partial / folder.name).symlink_to(folder.resolve())
    return PreparedSet(root)

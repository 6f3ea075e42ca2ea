"""Which images are clear. Smoke taken as clear teaches a model to miss it, so doubt means unlabelled."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from tcsn_yolo.data.frames import Frame
from tcsn_yolo.preparation.folder import Folder, is_class_list, is_prose
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.records import Finding, Findings, Labels, Sample

_LABEL_SUFFIXES = (".json", ".jsonl", ".ndjson", ".xml", ".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")


def add_doubts(folder: Folder, reading: Reading, unread: Sequence[Path], foreign: Collection[Path]) -> None:
    """A missing label file means clear only if nothing else in the source could hold the image's labels."""
    suspects = [
        path
        for path in unread
        if path.suffix.lower() in _LABEL_SUFFIXES and not (is_prose(path) or is_class_list(path))
    ]
    if suspects:
        doubt = f"{folder.shown(suspects[0])} is not read, and may hold its labels"
        reading.doubts = dict.fromkeys(reading.backgrounds, doubt) | reading.doubts
    if reading.splits:
        unlisted = reading.backgrounds.difference(reading.splits)
        reading.doubts |= dict.fromkeys(unlisted, "the lists of the splits do not name it")
    # Another tool's file for this very image outweighs even an empty label file.
    for path, images in (folder.pair(unread) | folder.masks).items():
        for image in images:
            if path in foreign:
                reading.faulty.add(image)
            if path in foreign or image in reading.backgrounds:
                reading.doubts[image] = f"{folder.shown(path)} is not read, and may hold its labels"


def settle_negatives(
    samples: Sequence[Sample],
    reading: Reading,
    stated: Mapping[Path, Frame],
    missing_labels: str | None,
    findings: Findings,
) -> None:
    """Decides which of the images without a box are clear. `stated` are the rows of frames.csv."""
    early_smoke = {sample.sequence for sample in samples if sample.boxes and (sample.offset_s or 0) < 0}
    for sample in samples:
        if sample.boxes:
            continue
        row, doubt = stated.get(sample.path), reading.doubts.get(sample.path)
        is_early = sample.offset_s is not None and sample.offset_s < 0
        if sample.labels:
            if row and row.label != "clear":
                doubt = f"frames.csv calls it {row.label}"
            elif not row and sample.sequence and sample.offset_s is not None and not is_early:
                doubt = doubt or (None if missing_labels == "clear" else "it was taken after ignition")
            if doubt:
                sample.distrust()
                findings.add(Finding.DOUBTFUL, sample.shown, doubt)
        elif sample.path in reading.faulty:
            sample.distrust()
        elif row:
            continue
        elif is_early:
            sample.clear = sample.sequence not in early_smoke
            kind = Finding.BEFORE_IGNITION if sample.clear else Finding.SMOKE_BEFORE_IGNITION
            findings.add(kind, sample.shown)
        elif sample.offset_s is None:
            is_background = not missing_labels and sample.path in reading.backgrounds
            if is_background and doubt:
                findings.add(Finding.DOUBTFUL, sample.shown, doubt)
            elif is_background or missing_labels == "clear":
                sample.labels = Labels(sample.path, ())
                findings.add(Finding.ASSUMED_CLEAR, sample.shown)

"""Files with the same bytes, and different files that want the same name."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from tcsn_yolo.media.names import fold
from tcsn_yolo.preparation.records import Finding, Findings, Sample

_PART_ORDER = ("test", "val", "train", None)


def merge_duplicates(samples: Sequence[Sample], findings: Findings) -> list[Sample]:
    """Keeps one of each image: the best labelled, then the one in the test split, then the first.

    Overlapping sequences each keep their copy of a frame, so that neither has a gap.
    """
    copies = defaultdict(list)
    for sample in samples:
        copies[sample.sha256].append(sample)
    kept = []
    for same in copies.values():
        best, *others = sorted(same, key=_rank)
        kept.append(best)
        places = {_place(best)}
        for other in others:
            conflict = other.labels is not None and _outline(other) != _outline(best)
            detail = f"the same as {best.shown}"
            if _place(best) and _place(other) and _place(other) not in places:
                places.add(_place(other))
                kept.append(other)
                if other.label == "clear" and best.boxes:
                    other.distrust()
                    findings.add(Finding.SMOKE_BEFORE_IGNITION, other.shown, detail)
                elif conflict:
                    findings.add(Finding.SHARED_FRAME, other.shown, detail)
                continue
            findings.add(Finding.CONFLICT if conflict else Finding.DUPLICATE, other.shown, detail)
            if _place(other) and not _place(best):
                best.file, best.sequence, best.unix_time = other.file, other.sequence, other.unix_time
                best.offset_s = other.offset_s
                places.add(_place(best))
            best.unix_time = other.unix_time if best.unix_time is None else best.unix_time
            best.mask = best.mask or (None if conflict else other.mask)
            best.camera = best.camera or other.camera
    return kept


def _rank(sample: Sample) -> tuple[bool, bool, bool, int]:
    return not sample.boxes, not sample.labels, not sample.clear, _PART_ORDER.index(sample.split)


def _place(sample: Sample) -> tuple[str, int] | None:
    return (sample.sequence, sample.unix_time) if sample.sequence and sample.unix_time is not None else None


def _outline(sample: Sample) -> set[tuple[object, ...]]:
    """The boxes to the nearest pixel, as formats round differently."""
    return {(box.label, *map(round, box.corners)) for box in sample.boxes}


def separate_names(samples: Sequence[Sample], findings: Findings) -> None:
    """Puts a file in a numbered folder where its name is taken, in any letter case."""
    has_masks = any(sample.mask for sample in samples)

    def key(file: str) -> str:
        """a.jpg and a.png would share the mask a.png."""
        return fold(file.rpartition(".")[0] if has_masks else file)

    taken: set[str] = set()
    uses: dict[str, int] = defaultdict(int)
    for sample in samples:
        wanted = sample.file
        while key(sample.file) in taken:
            uses[key(wanted)] += 1
            sample.file = str(PurePosixPath(str(uses[key(wanted)] + 1), wanted))
        taken.add(key(sample.file))
        if sample.file != wanted:
            findings.add(Finding.NAME_TAKEN, sample.shown, f"now {sample.file}")

"""One spelling for each class, and the user's choice of classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tcsn_yolo.data.text import as_text, printable
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.names import fold
from tcsn_yolo.preparation.records import Finding, Findings, Sample


def parse_choices(choices: Iterable[str]) -> dict[str, str]:
    """From `name` and `name=new name` to the name in the set, by the key of the name in the source."""
    renaming: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for choice in choices:
        old, separator, new = as_text(choice).partition("=")
        new = new if separator else old
        if not _key(old) or not _key(new):
            raise UserError(f"The class {choice!r} is neither NAME nor NAME=NEW_NAME.")
        new = spellings.setdefault(_key(new), _tidy(new))
        if renaming.setdefault(_key(old), new) != new:
            raise UserError(f"The class {old} is given two names.")
    return renaming


def settle_classes(
    samples: Sequence[Sample], listed: Iterable[str], renaming: dict[str, str], findings: Findings
) -> tuple[str, ...]:
    """Renames and selects the boxes, and returns the classes. An empty `renaming` selects all."""
    counts = Counter(box.label for sample in samples for box in sample.boxes)
    names: dict[str, str] = {}
    for spelling, count in counts.most_common():
        name = names.setdefault(_key(spelling), _tidy(spelling))
        if spelling != name:
            findings.add(Finding.CLASS_SPELLING, f"{spelling!r} as {name!r}", f"boxes: {count:,}")
    unused = {_key(name): name for name in listed if _key(name) not in names}
    if unknown := [key for key in renaming if key not in names and key not in unused]:
        present = printable(", ".join(sorted(names.values()))) or "none"
        raise UserError(f"No box has the class {unknown[0]}. The classes are: {present}.")
    for key, name in unused.items():
        if key not in renaming:
            findings.add(Finding.UNUSED_CLASS, name)
    chosen = renaming or dict(sorted(names.items()))
    final = {spelling: chosen.get(_key(spelling)) for spelling in counts}
    for sample in samples:
        if sample.labels and sample.boxes:
            boxes = []
            for box in sample.boxes:
                if label := final[box.label]:
                    boxes.append(replace(box, label=label))
                else:
                    findings.add(Finding.UNSELECTED, sample.shown, box.label)
            sample.labels = replace(sample.labels, boxes=tuple(dict.fromkeys(boxes)))
            sample.mask = sample.mask if boxes else None
            if not boxes and any(_key(name) in chosen for name in sample.lost_classes):
                sample.distrust()
                findings.add(Finding.NO_BOX_LEFT, sample.shown)
    return tuple(dict.fromkeys(chosen.values())) or ("smoke",)


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).lower().split()).rstrip(".,;") or "unnamed"


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", fold(unicodedata.normalize("NFKC", name))).rstrip(".,;")

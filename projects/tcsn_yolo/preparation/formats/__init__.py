"""One reader for each label format. Each takes a `Folder`, and gives None if the format is not in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tcsn_yolo.preparation.records import Labels


@dataclass
class Reading:
    """A source's labels in one format."""

    labels: list[Labels] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)
    """The files that belong to the format."""
    faulty: set[Path] = field(default_factory=set)
    """Images whose labels cannot be used. They are not clear."""
    backgrounds: set[Path] = field(default_factory=set)
    """Images that the format's convention calls clear because they have no label file."""
    doubts: dict[Path, str] = field(default_factory=dict)
    """Why an image may hold smoke, though no box is read for it."""
    unread_fields: dict[str, Path] = field(default_factory=dict)
    """The columns, keys and elements that were not understood, each with the first file that has it."""
    listed_classes: list[str] = field(default_factory=list)
    splits: dict[Path, str] = field(default_factory=dict)

    def pass_over(self, fields: Iterable[str], path: Path) -> None:
        for name in fields:
            self.unread_fields.setdefault(name, path)

"""One reader for each label format. Each takes a `Folder`, and gives None if the format is not in it."""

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
    listed_classes: list[str] = field(default_factory=list)
    splits: dict[Path, str] = field(default_factory=dict)

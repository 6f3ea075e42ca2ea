"""What the steps of an import hand to one another."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from tcsn_yolo.data.frames import FrameLabel
from tcsn_yolo.data.prepared import Box
from tcsn_yolo.media.images import FIRST_SIDEWAYS_ORIENTATION
from tcsn_yolo.preparation.views import Signatures

SHAPE_TOLERANCE = 0.01
"""Sizes whose ratios of width to height differ by less are one picture, resized."""
MAX_FRACTION = 1.5
"""Boxes may reach out of their image, so a fraction of its size may exceed 1."""


@dataclass(frozen=True)
class Labels:
    """What a label file says about one image. No boxes means that the image is clear."""

    image: Path
    boxes: tuple[Box, ...]
    relative: bool = False
    """Whether the corners are fractions of the image's size, not pixels."""
    stated_size: tuple[float, float] | None = None
    split: str | None = None


@dataclass
class Sample:
    """One image on its way into the set."""

    path: Path
    shown: str
    """How the report names it."""
    file: str
    """Its place under `images/`."""
    labels: Labels | None = None
    mask: Path | None = None
    lost_classes: frozenset[str] = frozenset()
    """The classes of which it lost every box."""
    clear: bool = False
    """Known to be clear from its time or from `frames.csv`, though no label file says so."""
    split: str | None = None
    camera: str | None = None
    likely_camera: str | None = None
    """The camera's name, if all the samples that have it turn out to show one view."""
    sequence: str | None = None
    unix_time: int | None = None
    offset_s: int | None = None
    width: int = 0
    height: int = 0
    orientation: int = 1
    """EXIF's, from 1 to 8. The width and height are those of the upright image."""
    sha256: str = ""
    signature: Signatures | None = None

    @property
    def boxes(self) -> tuple[Box, ...]:
        return self.labels.boxes if self.labels else ()

    @property
    def label(self) -> FrameLabel:
        if self.boxes:
            return "smoke"
        return "clear" if self.labels or self.clear else "unlabelled"

    def is_stored_size(self, size: tuple[float, ...]) -> bool:
        """Whether a size is that of the pixels before EXIF turns them on their side."""
        is_sideways = self.orientation >= FIRST_SIDEWAYS_ORIENTATION and self.width != self.height
        return is_sideways and size == (self.height, self.width)

    def distrust(self) -> None:
        """Forgets labels that turned out wrong, without making the image a negative."""
        self.labels, self.mask, self.clear = None, None, False


class Finding(Enum):
    """Each kind of thing that the report counts and names, with what was done about it."""

    UNREADABLE_IMAGE = "Unreadable images, left out"
    UNREAD_MEDIA = "Pictures and videos of a kind that is not read, left out; save them as JPEG or PNG"
    FOREIGN_LABELS = "Label files in a format that is not read"
    UNREAD_FIELDS = "Columns and fields that are not understood, not used"
    UNREADABLE_LABELS = "Unreadable labels, their images left unlabelled"
    UNKNOWN_CLASS_ID = "Class ids beyond the class list, their images left unlabelled"
    NO_IMAGE = "Labels without an image, left out"
    AMBIGUOUS_IMAGE = "Labels that fit several images, left out"
    NO_LISTED_IMAGE = "Names in the list of a split that fit no one image"
    NO_PART = "Declared splits that are not in the source"
    IGNORED_FILE = "Other files, not used"
    ARCHIVE_LINK = "Links and devices in an archive, left out"
    ALTERED_COPY = "Copies that are not as published, downloaded instead"
    UNUSABLE_MASK = "Masks that cannot be used, left out; their images keep their boxes"
    EXIF_UPRIGHT = "Images turned by EXIF, boxes taken to be drawn on the upright image"
    EXIF_STORED = "Images turned by EXIF and labelled unturned, boxes turned with them"
    RESIZED = "Images resized since labelling, boxes scaled with them"
    WRONG_SIZE = "Stated sizes that fit neither image nor boxes, ignored"
    OTHER_SHAPE = "Images of another shape than their labels state, left unlabelled"
    FRACTIONS = "Images whose boxes are fractions of their size, not pixels, left unlabelled"
    CLIPPED = "Boxes out of bounds, clipped"
    OUTSIDE = "Boxes wholly outside their image, left out"
    EMPTY_BOX = "Empty boxes, left out"
    INVERTED_BOX = "Inverted boxes, left out"
    REPEATED_BOX = "Repeated boxes, kept once"
    NO_BOX_LEFT = "Images with no usable box, left unlabelled"
    DIFFICULT = "Boxes marked difficult, kept as crowd boxes"
    CLASS_SPELLING = "Class names that differ only in how they are typed, joined"
    UNUSED_CLASS = "Classes without a box, left out"
    UNSELECTED = "Boxes of classes not selected, left out"
    DUPLICATE = "Duplicate images, kept once"
    CONFLICT = "Duplicate images with conflicting boxes, kept once"
    SHARED_FRAME = "Frames in two sequences with conflicting boxes, both kept"
    NAME_TAKEN = "File names already taken, put in a numbered folder"
    ASSUMED_CLEAR = "Images without a label file, taken as clear"
    DOUBTFUL = "Images without a box that may hold smoke, left unlabelled"
    BEFORE_IGNITION = "Frames before ignition, taken as clear (in frames.csv only)"
    SMOKE_BEFORE_IGNITION = "Frames before ignition that may hold smoke, left unlabelled"
    UNJUDGED = "Alarms without a verdict, left out"
    UNLABELLED = "Unlabelled images in all, never used as negatives"
    TRAINED_CAMERA = "Images from the other set's training cameras, left out"


@dataclass
class Findings:
    """Everything that the user is told: named cases of each kind, and notes on what was assumed."""

    cases: dict[Finding, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)

    def add(self, kind: Finding, name: str, detail: object = "") -> None:
        self.cases[kind].append(f"{name} ({detail})" if detail else name)

    def count(self, kind: Finding) -> int:
        return len(self.cases.get(kind, ()))

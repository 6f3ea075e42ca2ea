"""What sources yield."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2

from tcsn_yolo.inference.detector import Detector, Scaled
from tcsn_yolo.media.images import Pixels, decode_reduced
from tcsn_yolo.media.video import Picture

JPEG_START = b"\xff\xd8\xff"
_JPEG_END = b"\xff\xd9"
_READ_AHEAD = bytes(16)


class Part(NamedTuple):
    """One of the cameras in a folder: its subfolder, and how its files' names begin."""

    folder: str = ""
    prefix: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, self))


class Frame(NamedTuple):
    source: str
    image: bytes | Pixels | Picture
    """An image file's content, a recording's pixels, or a stream's picture."""
    arrived: float
    """Unix seconds by this machine's clock."""
    stated: float | None
    """The time that the source gives it."""
    part: Part = Part()
    is_streamed: bool = False
    """The source cannot wait for its look, and a newer frame will follow."""
    is_backlog: bool = False
    """It was there before the start, so an earlier run may have looked at it."""

    def scaled(self, detector: Detector) -> Scaled:
        if isinstance(self.image, bytes):
            return detector.scale_file(self.source, padded(self.image))
        if isinstance(self.image, Picture):
            return detector.scale_picture(self.image)
        return detector.scale(self.image)

    def pixels(self) -> Pixels:
        if isinstance(self.image, bytes):
            return decode_reduced(self.source, padded(self.image), lambda side: side)[0]
        return self.image.pixels() if isinstance(self.image, Picture) else self.image

    def jpeg(self) -> bytes:
        if isinstance(self.image, bytes) and self.image.startswith(JPEG_START):
            return self.image if self.image.endswith(_JPEG_END) else self.image + _JPEG_END
        return to_jpeg(self.pixels())


class Failure(NamedTuple):
    reason: str
    """Safe to show."""
    part: Part | None = None
    """None stands for all of the source's cameras."""


class Parts(NamedTuple):
    """The cameras that a folder is about to give frames of."""

    parts: list[Part]


class Skipped(NamedTuple):
    """Frames that were left out to catch up."""

    frames: int


Feed = Iterator[Frame | Failure | Parts | Skipped]


def to_jpeg(pixels: Pixels) -> bytes:
    return cv2.imencode(".jpg", pixels)[1].tobytes()


def padded(content: bytes) -> bytes:
    """Some cameras leave out a JPEG's end marker. The decoder then needs a few bytes to read ahead.

    Adding the marker itself would also let through a picture that is cut short, with grey for the rest.
    """
    is_open = content.startswith(JPEG_START) and not content.endswith(_JPEG_END)
    return content + _READ_AHEAD if is_open else content

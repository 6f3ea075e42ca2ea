"""The one image decoder, so that checking, training and prediction see the same pixels."""

import hashlib
import io
import struct
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from tcsn_yolo.errors import UserError
from tcsn_yolo.files import atomic_path
from tcsn_yolo.passwords import hide_passwords

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 256_000_000
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp"})
# Pictures that are not read. They are looked for all the same, so that each can be named.
_UNREAD_SUFFIXES = frozenset(
    {".heic", ".heif", ".hif", ".avif", ".gif", ".jxl", ".jp2", ".ppm", ".pgm"}
    | {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}
)
PICTURE_SUFFIXES = IMAGE_SUFFIXES | _UNREAD_SUFFIXES
FIRST_SIDEWAYS_ORIENTATION = 5
_HOT_PIXEL_SHARE = 0.001

# With IMREAD_COLOR added, these give colour.
_REDUCTIONS = (
    (8, cv2.IMREAD_REDUCED_GRAYSCALE_8),
    (4, cv2.IMREAD_REDUCED_GRAYSCALE_4),
    (2, cv2.IMREAD_REDUCED_GRAYSCALE_2),
)

Pixels = NDArray[np.uint8]
"""An image of shape (height, width, 3), in BGR order."""


class ImageError(UserError):
    """An image file that cannot be used."""

    def __init__(self, path: Path | str, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return hide_passwords(f"Cannot read the image {self.path}: {self.reason}.")


@dataclass(frozen=True)
class Preview:
    """What a quick decoding tells: the upright size, the EXIF orientation (1 to 8) and small grey pixels."""

    width: int
    height: int
    orientation: int
    grey: NDArray[np.uint8]
    sha256: str


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> Pixels:
    """Decodes a whole image, turned upright by its EXIF tag. `flags` are OpenCV's."""
    content = read_bytes(path)
    _read_header(path, content)
    return _decode(path, content, flags)


def read_size(path: Path) -> tuple[int, int]:
    """The upright width and height, from the header alone."""
    return _upright_size(_read_header(path, read_bytes(path)))


def _upright_size(header: Image.Image) -> tuple[int, int]:
    return (
        (header.height, header.width) if _orientation(header) >= FIRST_SIDEWAYS_ORIENTATION else header.size
    )


def read_preview(path: Path, size: tuple[int, int]) -> Preview:
    """Checks a whole file as `read_image` does, several times faster. `size` is (width, height)."""
    content = read_bytes(path)
    header = _read_header(path, content)
    spare = min(side // wanted for side, wanted in zip(_upright_size(header), size, strict=True))
    grey, width, height = _decode_reduced(path, content, header, spare, cv2.IMREAD_GRAYSCALE)
    small = np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)
    return Preview(width, height, _orientation(header), small, hashlib.sha256(content).hexdigest())


def decode_reduced(path: Path | str, content: bytes, needed: Callable[[int], int]) -> tuple[Pixels, int, int]:
    """The pixels and the full width and height. The long side may shrink to `needed(long side)`."""
    header = _read_header(path, content)
    return _decode_reduced(
        path, content, header, max(header.size) // needed(max(header.size)), cv2.IMREAD_COLOR
    )


def _decode_reduced(
    path: Path | str, content: bytes, header: Image.Image, spare: int, flags: int
) -> tuple[Pixels, int, int]:
    """A JPEG decodes much faster at a half, a quarter or an eighth of its size."""
    if header.format in ("JPEG", "MPO"):
        reduction = next((flag for factor, flag in _REDUCTIONS if factor <= spare), 0)
        return _decode(path, content, flags | reduction), *_upright_size(header)
    pixels = _decode(path, content, flags)
    return pixels, pixels.shape[1], pixels.shape[0]


def read_bytes(path: Path) -> bytes:
    if path.suffix.lower() in _UNREAD_SUFFIXES:
        raise ImageError(path, f"{path.suffix[1:].upper()} files are not read, so convert it to JPEG or PNG")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ImageError(path, f"the file is larger than {MAX_FILE_BYTES // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise ImageError(path, (error.strerror or str(error)).lower()) from None


def _orientation(header: Image.Image) -> int:
    # Without this test, Pillow decodes a whole PNG in search of a late EXIF chunk.
    if header.format == "PNG" and "exif" not in header.info:
        return 1
    try:
        orientation = header.getexif().get(ExifTags.Base.Orientation, 1)
    except OSError, SyntaxError, ValueError, struct.error:
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


def _decode(path: Path | str, content: bytes, flags: int) -> Pixels:
    # Unlike imread, imdecode refuses a truncated JPEG.
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ImageError(path, "it is truncated or damaged")
    if pixels.dtype == np.uint16:
        pixels = _to_eight_bits(np.asarray(pixels, np.uint16))
    elif pixels.dtype != np.uint8:
        raise ImageError(path, f"its pixels are {pixels.dtype}, not 8 or 16 bit")
    return pixels.astype(np.uint8, copy=False)


def _to_eight_bits(pixels: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """Cameras store 10, 12 or 14 bits in 16; dropping the low byte would leave them nearly black."""
    # Neither hot pixels nor a clock drawn in full white say how many bits the sensor has.
    white = np.count_nonzero(pixels >= 0xFF00)
    allowed = white + _HOT_PIXEL_SHARE * pixels.size if 4 * white < pixels.size else 0
    bits = next((bits for bits in (8, 10, 12, 14) if np.count_nonzero(pixels >= 2**bits) <= allowed), 16)
    return np.minimum(pixels >> (bits - 8), 255).astype(np.uint16)


def _read_header(path: Path | str, content: bytes) -> Image.Image:
    too_large = ImageError(path, f"it has more than {MAX_PIXELS // 10**6} megapixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            header = Image.open(io.BytesIO(content))
    except Image.DecompressionBombError:
        raise too_large from None
    except OSError, ValueError:
        raise ImageError(path, "it is not an image, or its header is damaged") from None
    if header.width * header.height > MAX_PIXELS:
        raise too_large
    return header


def write_image(path: Path, pixels: Pixels, durable: bool = True) -> None:
    # OpenCV reads .jfif but does not know it by name.
    suffix = ".jpg" if path.suffix.lower() == ".jfif" else path.suffix
    with atomic_path(path, durable) as partial:
        partial.write_bytes(cv2.imencode(suffix, pixels)[1].tobytes())

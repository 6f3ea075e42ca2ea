"""The page's pictures. Each is made when it is asked for, from a frame in the store."""

from pathlib import Path

from tcsn_yolo.data.alarms import StoredAlarm
from tcsn_yolo.media.drawing import fit_within
from tcsn_yolo.media.images import ImageError, decode_reduced, read_bytes, read_image, read_size
from tcsn_yolo.service.picture import loop_picture
from tcsn_yolo.service.sources.frames import to_jpeg


def size(file: Path) -> tuple[int, int] | None:
    """With it, a page keeps the picture's room, and no button moves as it loads."""
    try:
        return read_size(file)
    except ImageError:
        return None


def reduced(file: Path, width: int) -> bytes:
    pixels = decode_reduced(file, read_bytes(file), lambda _: width)[0]
    return to_jpeg(fit_within(pixels, width, width) if pixels.shape[1] > width else pixels)


def loop_frame(alarm: StoredAlarm, file: Path) -> bytes:
    own = next((other for time, other in alarm.frames().items() if alarm.is_own_frame(time)), file)
    return to_jpeg(loop_picture(read_image(file), read_image(own), alarm.event["box"]))

"""Which files are one camera's, as far as their folders and names tell."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tcsn_yolo.media.names import is_container
from tcsn_yolo.media.stamps import date_in_name, unix_times_in_name

_DATE_FOLDER = re.compile(r"20\d\d(?:[-_.]?[01]\d(?:[-_.]?[0-3]\d(?:[-_ T]?[0-2]\d)?)?)?")
_DATE_PIECE = re.compile(r"[0-5]?\d")


class CameraKey(NamedTuple):
    """A camera's folder and, if its names have one, what they say before the time."""

    folder: Path
    prefix: str = ""

    def __str__(self) -> str:
        return str(self.folder / f"{self.prefix}*" if self.prefix else self.folder)


def camera_folder(file: Path, root: Path = Path()) -> Path:
    """The file's folder, less the folders below `root` that only tell a date or a kind of file.

    `north/2024/07/01/a.jpg` and `north/2024-07-02/images/b.jpg` both give `north`.
    """
    root = root if file.parent.is_relative_to(root) else Path()
    kept, is_in_date = [], False
    for name in file.parent.parts[len(root.parts) :]:
        is_in_date = bool(_DATE_FOLDER.fullmatch(name) or (is_in_date and _DATE_PIECE.fullmatch(name)))
        if not is_in_date and not is_container(name):
            kept.append(name)
    return root.joinpath(*kept)


def by_camera(files: Iterable[Path], root: Path = Path()) -> dict[CameraKey, list[Path]]:
    """Each folder is a camera, or several if its names say so, as `north_TIME` and `east_TIME` do."""
    folders: dict[Path, dict[Path, str | None]] = defaultdict(dict)
    for file in files:
        folders[camera_folder(file, root)][file] = _prefix(file)
    cameras: dict[CameraKey, list[Path]] = defaultdict(list)
    for folder, prefixes in folders.items():
        counts = Counter(prefix for prefix in prefixes.values() if prefix is not None)
        # What differs from file to file is a running number or a hash.
        are_cameras = 0 < 2 * len(counts) <= counts.total()
        usual = counts.most_common(1)[0][0] if are_cameras else ""
        for file, prefix in prefixes.items():
            cameras[CameraKey(folder, prefix if are_cameras and prefix is not None else usual)].append(file)
    return dict(cameras)


def _prefix(file: Path) -> str | None:
    stamp = date_in_name(file) or next(reversed(unix_times_in_name(file)), None)
    if stamp is None:
        return None
    prefix = stamp.prefix.strip("-_. ")
    # A short number alone counts a recorder's events.
    return "" if prefix.isdecimal() and len(prefix) < 6 else prefix

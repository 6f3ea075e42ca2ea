"""The parts that a YOLO data set's YAML file declares."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from tcsn_yolo.data.prepared import SPLITS
from tcsn_yolo.data.text import LabelError, on_disk
from tcsn_yolo.media.names import fold, is_container
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.image_lists import read_image_list
from tcsn_yolo.preparation.part_names import part_named
from tcsn_yolo.preparation.records import Finding

_NOTHING = ("", "~", "null", "none")


def add_parts(folder: Folder, settings_files: dict[Path, dict[str, Any]], reading: Reading) -> None:
    """Where training and validation name the same images, those count as training."""
    lost = []
    places = _places(folder)
    for path, settings in settings_files.items():
        for part, entry in _entries(settings):
            reading.files.add(path)
            place = _locate(places, path.parent, str(settings.get("path", "")), entry)
            if place is None:
                lost.append((path, f"{part}: {entry}"))
                continue
            if place.is_dir():
                depth = len(place.parts)
                images = [image for image in folder.images if image.parts[:depth] == place.parts]
            else:
                images = read_image_list(folder, place)
                reading.files.add(place)
            reading.splits = dict.fromkeys(images, part) | reading.splits
    for path, entry in lost:
        # One part alone is no split.
        for image in folder.images if len(dict(_entries(settings_files[path]))) > 1 else ():
            if image not in reading.splits and not folder.part_of(image):
                reason = f"{entry!r} is not in the source, and {folder.shown(image)} is in no split"
                raise LabelError(path, f"{reason}; correct or remove that entry")
        folder.findings.add(Finding.NO_PART, folder.shown(path), entry)


def _entries(settings: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for part in SPLITS:
        for value in (value for key, value in settings.items() if part_named([key]) == part):
            for entry in value if isinstance(value, list) else [value]:
                if isinstance(entry, str) and entry.strip().lower() not in _NOTHING:
                    yield part, entry.strip()


def _places(folder: Folder) -> dict[Path, tuple[str, ...]]:
    """The folders with images and the text files, each with its names as Windows compares them."""
    folders = {image.parent for image in folder.images}
    places = folders.union(*(path.parents for path in folders), folder.with_suffix(".txt"))
    return {place: tuple(map(fold, place.parts)) for place in places}


def _locate(places: dict[Path, tuple[str, ...]], base: Path, root: str, entry: str) -> Path | None:
    """The paths usually come from another machine, so take the longest ending that exists here."""
    before, own = _names(root.strip()), _names(entry)
    # Of a stale val/images, images alone would match every part.
    last = max((index for index, name in enumerate(own) if part_named([name])), default=len(own) - 1)
    for start in range(len(before) + max(last, 0) + 1):
        ending = (before + own)[start:]
        if (place := base.joinpath(*ending)).exists():
            return place
        folded = tuple(map(fold, ending))
        found = [place for place, names in places.items() if names[-len(ending) :] == folded]
        if all(map(is_container, ending)):
            found = [place for place in found if place.parent == base]
        if len(found) == 1:
            return found[0]
    return None


def _names(path: str) -> tuple[str, ...]:
    return tuple(
        name for name in PurePosixPath(on_disk(path).replace("\\", "/")).parts if name not in ("..", "/")
    )

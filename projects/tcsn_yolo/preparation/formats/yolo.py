"""YOLO text: a file for each image, with class ids that `data.yaml` or a list of names explains."""

import re
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from tcsn_yolo.data.prepared import Box
from tcsn_yolo.data.text import LabelError, parse_number, read_bytes, read_text
from tcsn_yolo.media.names import fold, part_named
from tcsn_yolo.preparation.folder import YAML_SUFFIXES, Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.image_lists import is_image_list, read_image_list
from tcsn_yolo.preparation.records import Finding, Labels

_NAME_LISTS = ("classes.txt", "labels.txt", "_classes.txt")
_PROSE = re.compile(r"readme|licen[sc]e|notes|requirements")
_MAX_FRACTION = 2.0

_Row = tuple[int, tuple[float, float, float, float]]


def read_yolo(folder: Folder) -> Reading | None:
    candidates = [
        path
        for path in folder.with_suffix(".txt")
        if not (fold(path.name) in _NAME_LISTS or _PROSE.match(fold(path.name)) or is_image_list(path))
    ]
    pairs = folder.pair(candidates)
    if not any(pairs.values()):
        return None
    reading = Reading()
    class_lists = _class_lists(folder, reading)
    pairs = {path: images for path, images in pairs.items() if path not in reading.files}
    reading.files.update(pairs)
    rows: dict[Path, list[_Row]] = {}
    for path, images in pairs.items():
        try:
            if folder.only(images, folder.shown(path)):
                rows[path] = read_rows(path)
        except LabelError as error:
            folder.findings.add(Finding.UNREADABLE_LABELS, folder.shown(path), error.reason)
    if not class_lists:
        class_lists = {folder.root: _unnamed_classes(folder, rows)}
    for path, found in rows.items():
        names = _nearest(class_lists, path)
        if unknown := [class_id for class_id, _ in found if class_id not in names]:
            detail = f"id {unknown[0]}; the list has {len(names)}"
            folder.findings.add(Finding.UNKNOWN_CLASS_ID, folder.shown(path), detail)
        else:
            boxes = tuple(Box(names[class_id], *corners) for class_id, corners in found)
            reading.labels.append(Labels(pairs[path][0], boxes, relative=True))
    with_file = {image for images in pairs.values() for image in images}
    reading.faulty = with_file - {labels.image for labels in reading.labels}
    # A folder in which no image has a label file was never labelled, rather than found empty.
    labelled_folders = {image.parent for image in with_file}
    reading.backgrounds = {image for image in folder.images if image.parent in labelled_folders} - with_file
    return reading


def read_rows(path: Path) -> list[_Row]:
    rows = []
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if text.strip() and not text.lstrip().startswith("#"):
            try:
                rows.append(_parse_row(text))
            except ValueError as error:
                raise LabelError(path, f"on line {line}, {error}") from None
    return rows


def _parse_row(text: str) -> _Row:
    """A class id, then a centre and a size or the points of an outline, as fractions of the image."""
    cells = text.replace(";", " ").replace(", ", " ").split()
    class_id, *values = map(parse_number, text.split(",") if len(cells) == 1 else cells)
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"there are {len(values) + 1} numbers, not a class id and a box or an outline")
    if not class_id.is_integer():
        raise ValueError(f"the class id {class_id} is not a whole number")
    if max(values) > _MAX_FRACTION:
        raise ValueError(f"{max(values):g} is not a fraction of the image's size")
    if len(values) > 4:
        return int(class_id), (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    x, y, width, height = values
    return int(class_id), (x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def _class_lists(folder: Folder, reading: Reading) -> dict[Path, dict[int, str]]:
    """The class names by id, for each folder that has a list. A YAML file outranks a plain list."""
    lists: dict[Path, dict[int, str]] = {}
    for path in folder.with_suffix(*YAML_SUFFIXES):
        settings = _read_yaml(path)
        _add_splits(folder, path, settings, reading)
        if "names" in settings:
            names = _yaml_names(path, settings["names"])
            if lists.setdefault(path.parent, names) != names:
                raise LabelError(path, "another YAML file beside it lists other classes; keep one")
            reading.files.add(path)
    for path in [] if lists else folder.other_files:
        if fold(path.name) in _NAME_LISTS or path.suffix.lower() in (".names", ".labels"):
            lists[path.parent] = dict(enumerate(filter(None, map(str.strip, read_text(path).splitlines()))))
            reading.files.add(path)
    reading.listed_classes = [name for names in lists.values() for name in names.values()]
    return lists


def _nearest(class_lists: dict[Path, dict[int, str]], label_file: Path) -> dict[int, str]:
    for parent in label_file.parents if len(class_lists) > 1 else ():
        if parent in class_lists:
            return class_lists[parent]
    first, *others = class_lists.values()
    if any(names != first for names in others):
        raise LabelError(label_file, "several lists of classes could apply to it; keep one")
    return first


def _unnamed_classes(folder: Folder, rows: dict[Path, list[_Row]]) -> dict[int, str]:
    ids = {class_id for found in rows.values() for class_id, _ in found if class_id >= 0}
    if ids <= {0}:
        folder.findings.notes.append(f"{folder.title} names no classes; its only class is taken as smoke.")
        return {0: "smoke"}
    folder.findings.notes.append(
        f"{folder.title} names no classes; name them as in --classes 0=smoke 1=fire."
    )
    return {class_id: str(class_id) for class_id in ids}


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        # The base loader builds only text, lists and mappings, so a class called "no" stays a name.
        settings = yaml.load(read_bytes(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise LabelError(path, f"it is not valid YAML ({' '.join(str(error).split())})") from None
    return {key.lower(): value for key, value in settings.items()} if isinstance(settings, dict) else {}


def _yaml_names(path: Path, names: Any) -> dict[int, str]:
    if isinstance(names, list):
        names = {str(class_id): name for class_id, name in enumerate(names)}
    if isinstance(names, dict) and all(
        key.isdecimal() and isinstance(name, str) for key, name in names.items()
    ):
        return {int(key): name for key, name in names.items()}
    raise LabelError(path, "names is neither a list of classes nor a mapping from ids to classes")


def _add_splits(folder: Folder, path: Path, settings: dict[str, Any], reading: Reading) -> None:
    """Where training and validation name the same images, those count as training."""
    for part in ("train", "val", "test"):
        values = [value for key, value in settings.items() if part_named([key]) == part]
        for entry in (item for value in values for item in (value if isinstance(value, list) else [value])):
            place = _locate(path.parent, entry) if isinstance(entry, str) else None
            if place is None:
                continue
            if place.is_dir():
                depth = len(place.parts)
                images = [image for image in folder.images if image.parts[:depth] == place.parts]
            else:
                images = read_image_list(folder, place)
                reading.files.add(place)
            reading.splits = dict.fromkeys(images, part) | reading.splits


def _locate(base: Path, entry: str) -> Path | None:
    """The paths usually come from another machine, so take the longest ending that exists here."""
    names = [name for name in PurePosixPath(entry.replace("\\", "/")).parts if name not in ("..", "/")]
    # Of a stale val/images, images alone would match every part.
    last = max((index for index, name in enumerate(names) if part_named([name])), default=len(names) - 1)
    return next(filter(Path.exists, (base.joinpath(*names[start:]) for start in range(last + 1))), None)

"""Masks: for each image, a picture of the same name in a folder such as `masks/`, or `<name>_mask.png`."""

import re
from collections.abc import Sequence
from pathlib import Path

from tcsn_yolo.data.text import LabelError
from tcsn_yolo.media.names import fold
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.masks import read_mask
from tcsn_yolo.preparation.records import Finding, Labels
from tcsn_yolo.workers import map_files

_MASK_FOLDER = re.compile(
    r"(?:(.+?)[-_ ])?(?:masks?|gts?_?|ground[-_ ]?truths?|segmentation(?:s|class)?|labels?|annotations?)"
)
_MASK_ENDING = re.compile(r"[-_. ](mask|gt|seg|label)(?=\.\w+$)", re.IGNORECASE)


def set_masks_apart(folder: Folder) -> None:
    """Moves the masks from the folder's images to its `masks`. By name alone they could be frames, so
    a folder's pictures are masks only if one of them has an image elsewhere."""
    everything = folder.images
    named = {path for path in everything if _names_of_image(folder.parts(path)) != folder.parts(path)}.union(
        folder.label_pictures
    )
    if not named:
        return
    pairs = folder.without(named).pair(sorted(named), _names_of_image)
    places = {path.parent for path, images in pairs.items() if images}
    folder.masks = {path: images for path, images in pairs.items() if path.parent in places}
    folder.images = [path for path in everything if path not in folder.masks]


def _names_of_image(names: Sequence[str]) -> tuple[str, ...]:
    """`train_masks/a_mask.png` gives `train/a.png`."""
    *folders, name = names
    kept = (match[1] if (match := _MASK_FOLDER.fullmatch(fold(item))) else item for item in folders)
    return (*filter(None, kept), _MASK_ENDING.sub("", name))


def read_masks(folder: Folder) -> Reading | None:
    reading = Reading(files=set(folder.masks))
    pairs = {
        path: image
        for path, images in folder.masks.items()
        if (image := folder.only(images, folder.shown(path)))
    }
    shades: dict[int, Path] = {}
    results = map_files(lambda path: _read(path, pairs[path]), pairs)
    for path, result in zip(pairs, results, strict=True):
        if isinstance(result, LabelError):
            folder.findings.add(Finding.UNREADABLE_LABELS, folder.shown(path), result.reason)
            reading.faulty.add(pairs[path])
            continue
        labels, shade = result
        reading.labels.append(labels)
        if shade:
            shades.setdefault(shade, path)
    if len(shades) > 1:
        first, second, *_ = shades.values()
        raise LabelError(second, f"its colour is not that of {first.name}; paint only the smoke, in white")
    return reading if folder.masks else None


def _read(path: Path, image: Path) -> tuple[Labels, int | None] | LabelError:
    try:
        mask = read_mask(path)
    except LabelError as error:
        return error
    return Labels(image, mask.boxes(), stated_size=mask.size), mask.shade

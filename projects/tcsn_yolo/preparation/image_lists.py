"""Text files that list the images of a part: Darknet's `train.txt`, and VOC's `ImageSets/Main`."""

from pathlib import Path

from tcsn_yolo.data.text import MAX_TABLE_BYTES, read_text
from tcsn_yolo.media.names import part_named
from tcsn_yolo.preparation.folder import Folder


def is_image_list(path: Path) -> bool:
    """`test.txt` is one; `test1.txt` is more likely the label file of `test1.jpg`."""
    return path.suffix.lower() == ".txt" and path.stem.isalpha() and part_named([path.stem]) is not None


def read_image_list(folder: Folder, path: Path) -> list[Path]:
    lines = filter(str.strip, read_text(path, MAX_TABLE_BYTES).splitlines())
    found = (folder.find(line, path, part_named([path.stem])) for line in lines)
    return [images[0] for images in found if len(images) == 1]


def listed_splits(folder: Folder) -> dict[Path, str]:
    # The order of the files, test before train before val, settles an image that two lists name.
    splits: dict[Path, str] = {}
    for path in filter(is_image_list, folder.other_files):
        if part := part_named([path.stem]):
            splits = dict.fromkeys(read_image_list(folder, path), part) | splits
    return splits

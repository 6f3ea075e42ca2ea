"""Text files that list the images of a part: Darknet's `train.txt`, and VOC's `ImageSets/Main`."""

from pathlib import Path

from tcsn_yolo.data.text import MAX_TABLE_BYTES, read_text
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.part_names import part_named
from tcsn_yolo.preparation.records import Finding


def is_image_list(path: Path) -> bool:
    """`test.txt` is one; `test1.txt` is more likely the label file of `test1.jpg`."""
    return path.suffix.lower() == ".txt" and path.stem.isalpha() and part_named([path.stem]) is not None


def read_image_list(folder: Folder, path: Path) -> list[Path]:
    listed = []
    for line in filter(str.strip, read_text(path, MAX_TABLE_BYTES).splitlines()):
        if len(images := folder.find(line, path, part_named([path.stem]))) == 1:
            listed += images
        else:
            folder.findings.add(Finding.NO_LISTED_IMAGE, f"{folder.shown(path)}: {line.strip()}")
    return listed


def add_listed_parts(folder: Folder, reading: Reading) -> None:
    # The order of the files, test before train before val, settles an image that two lists name.
    for path in filter(is_image_list, folder.other_files):
        if path not in reading.files and (part := part_named([path.stem])):
            reading.splits = dict.fromkeys(read_image_list(folder, path), part) | reading.splits
            reading.files.add(path)

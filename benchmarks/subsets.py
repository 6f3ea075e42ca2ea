"""A few frames of a prepared set, to keep a row short."""

import shutil
from dataclasses import replace
from pathlib import Path

from tcsn_yolo.data.prepared import Part, PreparedSet


def subset(data: PreparedSet, folder: Path, **counts: int) -> PreparedSet:
    """Copies the first labelled frames of each split in `counts`, and names them by their number."""
    small = PreparedSet(folder)
    for split, count in counts.items():
        part, images = data.read(split), []
        (small.image_dir / split).mkdir(parents=True)
        for number, image in enumerate(part.images[:count]):
            images.append(replace(image, file=f"{split}/{number:04}{Path(image.file).suffix}"))
            shutil.copyfile(data.image_dir / image.file, small.image_dir / images[-1].file)
        small.write(split, Part(part.classes, tuple(images)))
    return small

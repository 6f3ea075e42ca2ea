"""A prepared set of generated smoke on generated landscapes, for the demo and the tests."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from tcsn_yolo.data.prepared import SPLITS, Box, LabelledImage, Part, PreparedSet
from tcsn_yolo.files import atomic_path
from tcsn_yolo.synthetic.landscapes import make_landscape
from tcsn_yolo.synthetic.plumes import make_plume

_CLEAR_SHARE = 0.1


def generate_set(
    root: Path, counts: Mapping[str, int], *, width: int = 320, height: int = 240, seed: int = 0
) -> PreparedSet:
    """Writes `counts[split]` images to each part. Every image has a landscape of its own."""
    with atomic_path(root) as partial:
        prepared = PreparedSet(partial)
        prepared.image_dir.mkdir(parents=True)
        for part, split in enumerate(SPLITS):
            images = []
            for number in range(counts[split]):
                rng = np.random.default_rng([seed, part, number])
                images.append(
                    _generate_image(rng, prepared.image_dir / f"{split}_{number:04}.jpg", width, height)
                )
            prepared.write(split, Part(("smoke",), tuple(images)))
    return PreparedSet(root)


def _generate_image(rng: np.random.Generator, path: Path, width: int, height: int) -> LabelledImage:
    pixels, skyline = make_landscape(rng, height, width)
    boxes: tuple[Box, ...] = ()
    if rng.random() > _CLEAR_SHARE:
        x = int(width * rng.uniform(0.05, 0.95))
        y = skyline[x] + (height - skyline[x]) * rng.uniform(0.15, 0.85)
        plume = make_plume(rng, (height, width), (x, y), length=height * rng.uniform(0.06, 0.25))
        pixels, boxes = plume.blend(pixels), (Box("smoke", *plume.box),)
    path.write_bytes(cv2.imencode(".jpg", pixels)[1].tobytes())
    return LabelledImage(path.name, width, height, boxes)

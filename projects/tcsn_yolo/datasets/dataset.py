"""One part of a prepared set, as an MMEngine data set."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset
from mmyolo.registry import DATASETS

from tcsn_yolo.data.frames import frames_of
from tcsn_yolo.data.prepared import UNLISTED, LabelledImage, PreparedSet
from tcsn_yolo.datasets.pipelines import complete
from tcsn_yolo.datasets.samplers import SeededIndex
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import read_image, read_size
from tcsn_yolo.workers import map_files

_PROBLEMS_SHOWN = 10
# That lets workers share the list, but starts with half a second of garbage collection.
_WORTH_SERIALISING = 1000


@DATASETS.register_module()
class SmokeDataset(BaseDataset):
    """Every image of one part, with or without boxes. Other arguments are BaseDataset's.

    Labels are matched to `metainfo['classes']` by name; without that, the classes are the part's own.
    A pipeline that does not pack its samples gets PackFrame as its last step.

    Args:
        more_splits: Further parts to take in, as `val` for a final model.
        unlisted: Also take the frames that only frames.csv knows, if they have one of these labels.
            Their `img_id` is UNLISTED.
    """

    def __init__(
        self,
        *,
        data_root: str,
        split: str,
        more_splits: Sequence[str] = (),
        unlisted: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        if set(unlisted) - {"clear"} and not kwargs.get("test_mode"):
            raise UserError("Only clear frames can be trained on without boxes: others may hold smoke.")
        self.prepared = PreparedSet(Path(data_root))
        self.split = split
        self.splits = (split, *more_splits)
        self.unlisted = unlisted
        super().__init__(data_root=data_root, **kwargs)
        self.pipeline.transforms = complete(self.pipeline.transforms, not self.test_mode)

    def load_data_list(self) -> list[dict[str, Any]]:
        images = [image for split in self.splits for image in self._read(split)]
        numbered = list(enumerate(images, 1))
        if self.unlisted:
            listed = {image.file for image in images}
            numbered += [
                (UNLISTED, LabelledImage(frame.file, *read_size(self.prepared.image_dir / frame.file)))
                for frame in frames_of(self.prepared, *self.splits)
                if frame.label in self.unlisted and frame.file not in listed
            ]
        self.serialize_data: bool = self.serialize_data and len(numbered) >= _WORTH_SERIALISING
        labels = {name: number for number, name in enumerate(self._metainfo["classes"])}
        return [self._describe(number, image, labels) for number, image in numbered]

    def _read(self, split: str) -> Sequence[LabelledImage]:
        part = self.prepared.read_for(split, self._metainfo.get("classes"))
        self._metainfo.setdefault("classes", part.classes)
        if split == self.split and not self.test_mode and not any(image.boxes for image in part.images):
            raise UserError(f"{self.prepared.annotation_file(split)} has no boxes to learn from.")
        return part.images

    def _describe(self, number: int, image: LabelledImage, labels: dict[str, int]) -> dict[str, Any]:
        return {
            "img_id": number,
            "file_name": image.file,
            "img_path": str(self.prepared.image_dir / image.file),
            "height": image.height,
            "width": image.width,
            "instances": [
                {"bbox": list(box.corners), "bbox_label": labels[box.label], "ignore_flag": int(box.crowd)}
                for box in image.boxes
            ],
        }

    def __getitem__(self, index: int) -> dict[str, Any]:
        if isinstance(index, SeededIndex):
            # OpenMMLab's transforms draw from the global generators.
            np.random.seed(index.seed)
            random.seed(index.seed)
        return super().__getitem__(int(index))

    def prepare_data(self, index: int) -> Any:
        # Mosaic and its like draw further images from `dataset`.
        return self.pipeline({**self.get_data_info(index), "dataset": self})

    def __deepcopy__(self, memo: dict[int, Any]) -> SmokeDataset:
        """Wrappers and tools copy whole samples, which refer to their data set."""
        return self

    def check_images(self) -> None:
        """Decodes every image now, so that a bad one cannot stop a run hours later."""
        if problems := list(filter(None, map_files(self._problem, range(len(self))))):
            source = self.prepared.annotation_file(self.split)
            shown = "\n  ".join(problems[:_PROBLEMS_SHOWN])
            raise UserError(f"{len(problems)} of the images in {source} cannot be used:\n  {shown}")

    def _problem(self, index: int) -> str | None:
        info = self.get_data_info(index)
        path = info["img_path"]
        try:
            height, width = read_image(Path(path)).shape[:2]
        except UserError as error:
            return str(error)
        if (width, height) != (info["width"], info["height"]):
            return f"{path} is {width} × {height}, but is listed as {info['width']} × {info['height']}."
        for instance in info["instances"]:
            x1, y1, x2, y2 = instance["bbox"]
            if x2 <= 0 or y2 <= 0 or x1 >= width or y1 >= height:
                return f"{path} has the box {instance['bbox']}, which lies outside it."
        return None

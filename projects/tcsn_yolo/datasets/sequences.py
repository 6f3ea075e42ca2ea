"""A data set whose frames come with their camera's history."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmyolo.registry import DATASETS, TRANSFORMS

from tcsn_yolo.data.frames import Frame, frames_of
from tcsn_yolo.data.histories import replay
from tcsn_yolo.datasets.dataset import SmokeDataset
from tcsn_yolo.datasets.footage import Footage
from tcsn_yolo.datasets.samplers import SeededIndex
from tcsn_yolo.datasets.transforms import Results
from tcsn_yolo.inference.history import PLANES, Planes
from tcsn_yolo.inference.letterbox import GREY, pad, resize
from tcsn_yolo.media.images import read_image


@DATASETS.register_module()
class SequenceDataset(SmokeDataset):
    """Gives each frame the `planes` that a camera would have by then, from its own part's earlier frames.

    Args:
        size: The long side that frames are first searched at.
        zoom: History is kept at this many times that size. Training needs the closer look's detail.
        history: False treats every frame as a still image.
    """

    def __init__(self, *, size: int, zoom: float = 1.0, history: bool = True, **kwargs: Any) -> None:
        self.size = round(zoom * size)
        self.history = history
        self._turn = 0
        super().__init__(**kwargs)

    @cached_property
    def planes(self) -> dict[str, Planes]:
        if self.test_mode:
            return replay(self.prepared.image_dir, self._frames(), self._files(), self.size)
        return self.footage.planes

    @cached_property
    def footage(self) -> Footage:
        images = {image.file: image for split in self.splits for image in self._read(split) if image.boxes}
        return Footage(self.prepared, self._frames(), images, self._files(), self.size)

    def _frames(self) -> list[Frame]:
        return frames_of(self.prepared, *self.splits) if self.history else []

    def _files(self) -> set[str]:
        return {self.get_data_info(index)["file_name"] for index in range(len(self))}

    def check_images(self) -> None:
        super().check_images()
        # Made now, so that the loader's workers share them.
        _ = self.planes

    def __getitem__(self, index: int) -> dict[str, Any]:
        self._turn = index.turn if isinstance(index, SeededIndex) else 0
        return super().__getitem__(index)

    def prepare_data(self, index: int) -> Any:
        info = self.get_data_info(index)
        return self.pipeline(
            {**info, "planes": self.planes.get(info["file_name"]), "dataset": self, "turn": self._turn}
        )


@DATASETS.register_module()
class PlumeDataset(SequenceDataset):
    """For a model of still images. History only finds plumes to paste, so a set without times serves too."""


@TRANSFORMS.register_module()
class AddHistory(BaseTransform):
    """Follows Letterbox. A frame that comes without `planes` is a still image, and gets blank ones."""

    def transform(self, results: Results) -> Results:
        planes = results.get("planes")
        results["img"] = pad(results["img"] if planes is None else planes, PLANES)
        return results


@TRANSFORMS.register_module()
class LoadPlanes(BaseTransform):
    """LoadFrame, scaling and AddHistory in one, for training: a frame with history is not decoded again."""

    def transform(self, results: Results) -> Results:
        if (planes := results["planes"]) is None:
            pixels = resize(read_image(Path(results["img_path"])), results["dataset"].size)
            planes = np.pad(pixels, ((0, 0), (0, 0), (0, PLANES - 3)), constant_values=GREY)
        height, width = planes.shape[:2]
        scale = np.array([width / results["width"], height / results["height"]] * 2)
        instances = [{**instance, "bbox": instance["bbox"] * scale} for instance in results["instances"]]
        return {**results, "img": planes.copy(), "img_shape": (height, width), "instances": instances}

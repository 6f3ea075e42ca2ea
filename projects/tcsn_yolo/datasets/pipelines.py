"""Fitting a config's pipeline together, whether its steps are ours or OpenMMLab's."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from mmcv.transforms import BaseTransform, LoadImageFromFile, TestTimeAug
from mmdet.datasets.transforms import PackDetInputs
from mmdet.structures.bbox import HorizontalBoxes

from tcsn_yolo.datasets.transforms import LoadFrame, Results

Step = Callable[[Results], Results | None]


class TypeBoxes(BaseTransform):
    """MMYOLO's Mosaic and collate function take boxes only as a type of MMDetection's."""

    def transform(self, results: Results) -> Results:
        if isinstance(boxes := results.get("gt_bboxes"), np.ndarray):
            return {**results, "gt_bboxes": HorizontalBoxes(boxes)}
        return results


class PackFrame(PackDetInputs):
    """Adds `inputs` and `data_samples`, without copying the image, and keeps the keys for later steps."""

    def transform(self, results: Results) -> Results:
        typed = TypeBoxes()(results)
        packed = super().transform({key: value for key, value in typed.items() if key != "img"})
        if "img" in self.meta_keys:
            packed["data_samples"].set_metainfo({"img": results["img"]})
        pixels = torch.from_numpy(np.ascontiguousarray(results["img"])).permute(2, 0, 1)
        return {**results, **packed, "inputs": pixels}


def complete(steps: Sequence[Step], is_training: bool) -> list[Step]:
    """The steps with our decoder, and ending in a packed sample, as OpenMMLab's tools expect."""
    steps = _with_our_decoder(steps)
    if not steps or isinstance(steps[-1], TestTimeAug):
        return steps
    if not isinstance(steps[-1], PackDetInputs):
        return [*steps, PackFrame()]
    return [*steps[:-1], TypeBoxes(), steps[-1]] if is_training else steps


def _with_our_decoder(steps: Sequence[Step]) -> list[Step]:
    """Configs name the stock loader, which the tools look for. Ours is the one that checked the images."""
    for step in steps:
        # Mosaic and its like load their further images with a pipeline of their own.
        if inner := getattr(step, "pre_transform", None):
            inner.transforms = [*_with_our_decoder(inner.transforms), TypeBoxes()]
    return [LoadFrame() if _is_plain_loader(step) else step for step in steps]


def _is_plain_loader(step: object) -> bool:
    return type(step) is LoadImageFromFile and vars(step) == vars(LoadImageFromFile())

"""Pipeline steps. They use MMDetection's keys, with `gt_bboxes` an array (boxes, 4) of x1, y1, x2, y2."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmdet.structures.bbox import HorizontalBoxes
from mmyolo.registry import TRANSFORMS
from numpy.typing import NDArray

from tcsn_yolo.detections import areas
from tcsn_yolo.inference.letterbox import GREY, letterbox
from tcsn_yolo.media.images import read_image

Results = dict[str, Any]


def _on_box_arrays(transform: Callable[[Any, Results], Results]) -> Callable[[Any, Results], Results]:
    """Lets a step follow the stock LoadAnnotations, whose boxes are a type of MMDetection's."""

    @functools.wraps(transform)
    def converting(self: Any, results: Results) -> Results:
        if not isinstance(boxes := results.get("gt_bboxes"), HorizontalBoxes):
            return transform(self, results)
        results = transform(self, {**results, "gt_bboxes": boxes.numpy()})
        return {**results, "gt_bboxes": HorizontalBoxes(results["gt_bboxes"])}

    return converting


@TRANSFORMS.register_module()
class LoadFrame(BaseTransform):
    """Reads `img_path` with the decoder that checked it."""

    def transform(self, results: Results) -> Results:
        results["img"] = read_image(Path(results["img_path"]))
        results["img_shape"] = results["ori_shape"] = results["img"].shape[:2]
        return results


@TRANSFORMS.register_module()
class LoadBoxes(BaseTransform):
    """Loads the boxes to train on. Crowd regions are painted grey, or they would be taught as clear."""

    def transform(self, results: Results) -> Results:
        height, width = results["img_shape"][:2]
        instances = results["instances"]
        listed = np.array([instance["bbox"] for instance in instances], np.float32).reshape(-1, 4)
        boxes = _clip(listed, width, height)
        labels = np.array([instance["bbox_label"] for instance in instances], np.int64)
        crowd = np.array([instance["ignore_flag"] for instance in instances], bool)
        if crowd.any():
            hidden = np.zeros((height, width), bool)
            for group, hide in ((boxes[crowd], True), (boxes[~crowd], False)):
                for x1, y1, x2, y2 in group.round().astype(int):
                    hidden[y1:y2, x1:x2] = hide
            results["img"][hidden] = GREY
        results["gt_bboxes"], results["gt_bboxes_labels"] = boxes[~crowd], labels[~crowd]
        results["gt_ignore_flags"] = crowd[~crowd]
        return results


@TRANSFORMS.register_module()
class Letterbox(BaseTransform):
    """Scales the long side to `size` and pads to whole strides."""

    def __init__(self, size: int) -> None:
        self.size = size

    @_on_box_arrays
    def transform(self, results: Results) -> Results:
        results["img"], results["img_shape"], results["scale_factor"] = letterbox(results["img"], self.size)
        if "gt_bboxes" in results:
            results["gt_bboxes"] = results["gt_bboxes"] * np.tile(results["scale_factor"], 2).astype(
                np.float32
            )
        return results


@TRANSFORMS.register_module()
class PaperAugmentation(BaseTransform):
    """The paper's five augmentations, each applied with `probability`, in one resampling.

    Args:
        degrees: The largest rotation, either way.
        scale: The factor to scale by.
        brightness: The largest change of brightness, either way, as a share.
        translation: The largest shift, as a share of each side.
        min_visible: A box that keeps less than this share of its area is dropped.
    """

    def __init__(
        self,
        *,
        probability: float = 0.2,
        degrees: float = 10.0,
        scale: float = 0.9,
        brightness: float = 0.4,
        translation: float = 0.1,
        min_visible: float = 0.1,
    ) -> None:
        self.probability = probability
        self.degrees = degrees
        self.scale = scale
        self.brightness = brightness
        self.translation = translation
        self.min_visible = min_visible

    @_on_box_arrays
    def transform(self, results: Results) -> Results:
        mirror, rotate, scale, brighten, translate = np.random.random(5) < self.probability
        angle, gain, shift_x, shift_y = np.random.uniform(-1, 1, 4)
        height, width = results["img_shape"] = results["img_shape"][:2]
        if brighten:
            content = results["img"][:height, :width]
            content[:] = cv2.convertScaleAbs(content, alpha=1 + gain * self.brightness)
        if mirror or rotate or scale or translate:
            radians = math.radians(angle * self.degrees * rotate)
            linear = np.array(
                [[math.cos(radians), -math.sin(radians)], [math.sin(radians), math.cos(radians)]]
            )
            linear = linear * [-1 if mirror else 1, 1] * (self.scale if scale else 1)
            centre = np.array([width, height]) / 2
            shift = np.array([shift_x * width, shift_y * height]) * self.translation * translate
            self._warp(results, linear, centre + shift.round() - linear @ centre)
        return results

    def _warp(self, results: Results, linear: NDArray[np.float64], offset: NDArray[np.float64]) -> None:
        height, width = results["img_shape"]
        content = results["img"][:height, :width]
        # Boxes count from a pixel's corner, OpenCV from its centre.
        matrix = np.column_stack([linear, offset + linear @ [0.5, 0.5] - 0.5])
        content[:] = cv2.warpAffine(content, matrix, (width, height), borderValue=(GREY,) * 3)

        corners = results["gt_bboxes"][:, [[0, 1], [2, 1], [0, 3], [2, 3]]] @ linear.T + offset
        moved = np.concatenate([corners.min(1), corners.max(1)], axis=1).astype(np.float32)
        keep_visible(results, moved, self.min_visible)


@TRANSFORMS.register_module()
class Mirror(BaseTransform):
    """For TestTimeAug. Unlike RandomFlip, it leaves Letterbox's padding on the right."""

    def __init__(self, *, flip: bool) -> None:
        self.flip = flip

    def transform(self, results: Results) -> Results:
        if self.flip:
            height, width = results["img_shape"]
            content = results["img"][:height, :width]
            content[:] = content[:, ::-1]
        return {**results, "flip": self.flip, "flip_direction": "horizontal"}


def keep_visible(results: Results, moved: NDArray[np.float32], share: float) -> None:
    """Replaces the boxes by `moved`, clipped, and drops those with less than `share` of their area left."""
    height, width = results["img_shape"]
    visible = _clip(moved, width, height)
    keep = areas(visible) > share * areas(moved)
    results["gt_bboxes"] = visible[keep]
    for key in results.keys() & {"gt_bboxes_labels", "gt_ignore_flags"}:
        results[key] = results[key][keep]


def _clip(boxes: NDArray[np.float32], width: int, height: int) -> NDArray[np.float32]:
    return boxes.clip(0, np.array([width, height, width, height], np.float32))

"""Training steps that make many scenes of few cameras. From RandomView to RoundPlanes, `img` is float."""

import math

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmyolo.registry import TRANSFORMS

from tcsn_yolo.datasets.transforms import Results, keep_visible
from tcsn_yolo.inference.history import CHANGE, COLOUR, MOTION, PLANES, USUAL_SCALE, Floats, Planes, floats
from tcsn_yolo.inference.letterbox import GREY, STRIDE
from tcsn_yolo.synthetic.cutouts import find_horizon

# Images of one shape come in runs of the usual batch size, as a batch is padded to its largest.
_RUN = 16


def generator() -> np.random.Generator:
    """Follows the global generator, which the sampler seeds for each image."""
    return np.random.default_rng(np.random.randint(2**31))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def mirrored(boxes: Floats, width: int) -> np.ndarray:
    return boxes[..., [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0] * 2


@TRANSFORMS.register_module()
class RandomView(BaseTransform):
    """A scaled, mirrored crop, mostly of a plume, of other change, or of the horizon.

    It records the row of that as `horizon`.

    Args:
        shape: Width and height, as shares of the frame's long side.
        wide_shape: The same for one run of 16 images in four. Small crops alone would teach the deep
            layers that an edge is always near.
        on_plume: The probability of showing a plume, if the frame has one.
        on_change: The probability, otherwise, of showing a place that changed. Those are the hard negatives.
    """

    def __init__(
        self,
        *,
        shape: tuple[float, float] = (0.4, 0.25),
        wide_shape: tuple[float, float] = (0.65, 0.5),
        scales: tuple[float, float] = (0.55, 1.35),
        on_plume: float = 0.6,
        on_change: float = 0.4,
    ) -> None:
        self.shape = shape
        self.wide_shape = wide_shape
        self.scales = scales
        self.on_plume = on_plume
        self.on_change = on_change

    def transform(self, results: Results) -> Results:
        rng, planes, boxes = generator(), results["img"], results["gt_bboxes"]
        frame = np.array(planes.shape[1::-1])
        shape = self.wide_shape if results["turn"] // _RUN % 4 == 3 else self.shape
        view = np.maximum(2, np.round(np.multiply(shape, frame.max()) / STRIDE)).astype(int) * STRIDE
        scale = log_uniform(rng, *self.scales) * log_uniform(rng, 0.87, 1.15) ** np.array([1, -1])
        scale *= max(1, (view / scale / frame).max())
        extent = np.clip(view / scale, 1, frame).astype(int)
        horizon = find_horizon(planes)
        corner = rng.random(2) * (frame - extent)
        if len(boxes) and rng.random() < self.on_plume:
            box = boxes[rng.integers(len(boxes))]
            corner = box[:2] + rng.random(2) * (box[2:] - box[:2] - extent)
            # Without its foot, a tall plume is just a cloud.
            corner[1] = max(corner[1], box[3] - 0.9 * extent[1])
        elif rng.random() < self.on_change:
            corner = _changed_place(rng, planes) - rng.uniform(0.15, 0.85, 2) * extent
        elif rng.random() < 0.75:
            corner[1] = horizon - rng.uniform(0.15, 0.95) * extent[1]
        corner = np.clip(corner, 0, frame - extent).astype(int)
        (left, top), (right, bottom), scale = corner, corner + extent, view / extent

        crop = cv2.resize(planes[top:bottom, left:right], tuple(view))
        boxes = (boxes - np.tile(corner, 2)) * np.tile(scale, 2)
        if rng.random() < 0.5:
            crop, boxes = cv2.flip(crop, 1), mirrored(boxes, view[0])
        results.update(
            img=floats(crop),
            img_shape=crop.shape[:2],
            horizon=(horizon - top) * scale[1],
            frame_size=frame.max(),
        )
        keep_visible(results, floats(boxes), share=0.25)
        return results


def _changed_place(rng: np.random.Generator, planes: Planes) -> np.ndarray:
    """An x and y, drawn by how unusual the change there is."""
    step = 4
    sparse = floats(planes[::step, ::step, CHANGE.start + 1 :]) - GREY
    surprise = np.abs(floats(cv2.blur(sparse[..., 0], (3, 3)))) / (2 + sparse[..., -1] / USUAL_SCALE)
    odds = np.cumsum(surprise.ravel().astype(float) ** 3 + 1e-6)
    cell = np.searchsorted(odds, rng.random() * odds[-1])
    return step * np.array(np.unravel_index(cell, surprise.shape))[::-1]


@TRANSFORMS.register_module()
class Recolour(BaseTransform):
    """Changes brightness, contrast, tint and saturation, in the frame and its history alike."""

    def __init__(self, *, grey_probability: float = 0.15) -> None:
        self.grey_probability = grey_probability

    def transform(self, results: Results) -> Results:
        rng, planes = generator(), results["img"]
        is_grey = rng.random() < self.grey_probability
        saturation, tint = (
            (0.0, np.ones(3)) if is_grey else (rng.uniform(0.5, 1.6), rng.lognormal(0, 0.05, 3))
        )
        gain = log_uniform(rng, 0.65, 1.5)
        colours = gain * tint[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
        matrix = np.eye(PLANES) * gain
        matrix[COLOUR, COLOUR] = matrix[CHANGE, CHANGE] = colours
        offset = GREY - matrix.sum(1) * GREY
        mean = float(planes[::8, ::8, COLOUR].mean())
        offset[COLOUR] = mean * (log_uniform(rng, 0.7, 1.3) - gain)
        # Whole rows at a time: NumPy is slow over a last axis of eight.
        recoloured = (planes.reshape(-1, PLANES) @ floats(matrix.T)).reshape(len(planes), -1)
        recoloured += np.tile(floats(offset), planes.shape[1])
        results["img"] = recoloured.reshape(planes.shape)
        return results


@TRANSFORMS.register_module()
class ForgetHistory(BaseTransform):
    """Teaches the model to work on still images, and on smoke that was there when watching began.

    Args:
        all_of_it: The probability of no history.
        most_of_it: The probability of only a minute of it.
        slow: The probability that the last frame is many minutes old.
    """

    def __init__(self, *, all_of_it: float = 0.3, most_of_it: float = 0.05, slow: float = 0.07) -> None:
        self.all_of_it = all_of_it
        self.most_of_it = most_of_it
        self.slow = slow

    def transform(self, results: Results) -> Results:
        planes, draw = results["img"], np.random.random()
        if draw < self.all_of_it or results["planes"] is None:
            planes[..., COLOUR.stop :] = GREY
        elif draw < self.all_of_it + self.most_of_it:
            planes[..., CHANGE] = planes[..., MOTION, None]
        elif draw < self.all_of_it + self.most_of_it + self.slow:
            planes[..., MOTION] = planes[..., CHANGE.start + 1]
        return results


@TRANSFORMS.register_module()
class KeepColours(BaseTransform):
    """Drops the history's planes, for a model of still images."""

    def transform(self, results: Results) -> Results:
        results["img"] = np.ascontiguousarray(results["img"][..., COLOUR])
        return results


@TRANSFORMS.register_module()
class RoundPlanes(BaseTransform):
    def transform(self, results: Results) -> Results:
        rows = results["img"].reshape(len(results["img"]), -1)
        results["img"] = cv2.add(rows, 0.0, dtype=cv2.CV_8U).reshape(results["img"].shape)
        return results

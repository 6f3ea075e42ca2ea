"""The training step that puts real plumes into a scene from RandomView, and into its history."""

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmyolo.registry import TRANSFORMS

from tcsn_yolo.datasets.scenes import generator, log_uniform, mirrored
from tcsn_yolo.datasets.transforms import Results
from tcsn_yolo.detections import areas, touching
from tcsn_yolo.inference.history import CHANGE, COLOUR, Floats, floats
from tcsn_yolo.synthetic.cutouts import Cutout

_TRIES = 3
_GAP = 4
_SMALLEST = 12


@TRANSFORMS.register_module()
class PasteSmoke(BaseTransform):
    """Adds plumes of the training set, resized, about as far below the horizon as they were.

    Args:
        mean: How many an image gets on average, where they touch no other.
        scales: The range of their sizes, against their own.
        faintest: The least contrast, in grey levels, that one is dimmed to.
    """

    def __init__(
        self, *, mean: float, scales: tuple[float, float] = (0.25, 1.1), faintest: float = 7
    ) -> None:
        self.faintest = faintest
        self.mean = mean
        self.scales = scales

    def transform(self, results: Results) -> Results:
        rng, (cutouts, odds) = generator(), results["dataset"].footage.cutouts
        height, width = results["img_shape"]
        for _ in range(int(self.mean + rng.random()) if cutouts else 0):
            label, cutout = cutouts[rng.choice(len(cutouts), p=odds)]
            cutout = _vary(rng, cutout, results["frame_size"], self.scales)
            if corner := _find_room(rng, results, cutout):
                _paste(results["img"], cutout, *corner, strength=_strength(rng, cutout, self.faintest))
                box = (cutout.box + np.tile(corner, 2)).clip(0, [width, height] * 2)
                number = results["dataset"].metainfo["classes"].index(label)
                results["gt_bboxes"] = floats(np.vstack([results["gt_bboxes"], box]))
                results["gt_bboxes_labels"] = np.append(results["gt_bboxes_labels"], number)
                results["gt_ignore_flags"] = np.append(results["gt_ignore_flags"], False)
        return results


def _vary(rng: np.random.Generator, cutout: Cutout, frame_size: int, scales: tuple[float, float]) -> Cutout:
    box, shape = cutout.box, cutout.opacity.shape[::-1]
    scale = log_uniform(rng, *scales) * log_uniform(rng, 0.75, 1.33) ** np.array([1, -1])
    scale *= max(1, _SMALLEST / np.sqrt(((box[2:] - box[:2]) * scale).prod()))
    size = np.maximum(2, np.round(scale * shape)).astype(int)
    box, direction = box * np.tile(size / shape, 2), 1
    if rng.random() < 0.5:
        box, direction = mirrored(box, size[0]), -1
    added, opacity, behind = (floats(cv2.resize(field, tuple(size)))[:, ::direction] for field in cutout[:3])
    depth = max(cutout.depth * scale[1], 0) + frame_size * rng.exponential(0.025)
    return Cutout(added, opacity, behind, box, depth)


def _strength(rng: np.random.Generator, cutout: Cutout, faintest: float) -> float:
    """Often fainter than the plume was, but never too faint to see."""
    peak = float(np.abs(cutout.added[..., CHANGE]).max())
    return max(log_uniform(rng, 0.4, 1.3), min(1.3, faintest / (peak + 1e-6)))


def _find_room(rng: np.random.Generator, results: Results, cutout: Cutout) -> tuple[int, int] | None:
    """A left and top for the cutout at which most of its box is in view."""
    (height, width), box = results["img_shape"], cutout.box
    half = (box[2:] - box[:2]) / 2
    if (foot := results["horizon"] + cutout.depth) < half[1] or (foot < height and rng.random() < 0.1):
        foot = rng.uniform(min(max(foot, half[1]), height), height)
    for _ in range(_TRIES):
        left, top = int(rng.uniform(0, width) - box[0] - half[0]), int(foot - box[3])
        placed = (box + np.array([left, top] * 2)).clip(0, [width, height] * 2)
        is_crowded = touching(placed + _GAP * np.array([-1, -1, 1, 1]), results["gt_bboxes"])[0]
        if areas(placed)[0] >= areas(box)[0] / 2 and not is_crowded:
            return left, top
    return None


def _paste(scene: Floats, cutout: Cutout, left: int, top: int, strength: float) -> None:
    height, width = cutout.opacity.shape
    planes = scene[max(top, 0) : top + height, max(left, 0) : left + width]
    inside = np.s_[max(-top, 0) : len(scene) - top, max(-left, 0) : scene.shape[1] - left]
    added, opacity, behind = (field[inside] for field in cutout[:3])
    # The plume now hides this view, not its own, and is lit much like it.
    other_view = behind - planes[..., COLOUR]
    weights = opacity[::2, ::2].ravel() + 1e-6
    lighting = weights @ other_view[::2, ::2].reshape(-1, 3) / weights.sum()
    hidden = (other_view - 0.8 * lighting) * opacity[..., None]
    added[..., COLOUR] += hidden
    added[..., CHANGE] += hidden
    planes += strength * added

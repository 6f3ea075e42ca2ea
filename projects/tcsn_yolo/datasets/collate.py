"""Stacking training samples into the batch that FramePreprocessor takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.registry import FUNCTIONS

from tcsn_yolo.inference.letterbox import GREY


@FUNCTIONS.register_module()
def stack_frames(samples: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Pads to the largest frame. There are only two tensors, as each is slow to pass from a worker."""
    height, width, channels = np.max([sample["img"].shape for sample in samples], axis=0)
    inputs = np.full((len(samples), height, width, channels), GREY, np.uint8)
    for slot, sample in zip(inputs, samples, strict=True):
        slot[: sample["img"].shape[0], : sample["img"].shape[1]] = sample["img"]
    boxes = [np.column_stack([sample["gt_bboxes_labels"], sample["gt_bboxes"]]) for sample in samples]
    return {
        "inputs": torch.from_numpy(inputs),
        "boxes": torch.from_numpy(np.concatenate(boxes, dtype=np.float32)),
        "box_counts": [len(rows) for rows in boxes],
        "metas": [{key: sample[key] for key in ("img_path", "img_shape")} for sample in samples],
    }

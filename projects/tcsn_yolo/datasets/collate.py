"""Stacking training samples into the batch that FramePreprocessor takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.registry import FUNCTIONS

from tcsn_yolo.inference.letterbox import GREY, STRIDE


@FUNCTIONS.register_module()
def stack_frames(samples: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Pads to the largest frame, in whole strides. There are two tensors, as each is slow to pass on."""
    samples = [sample if "img" in sample else _unpack(sample) for sample in samples]
    height, width, channels = np.max([sample["img"].shape for sample in samples], axis=0)
    shape = len(samples), height + -height % STRIDE, width + -width % STRIDE, channels
    inputs = np.full(shape, GREY, np.uint8)
    for slot, sample in zip(inputs, samples, strict=True):
        pixels = sample["img"] if sample["img"].dtype == np.uint8 else sample["img"].clip(0, 255).round()
        slot[: pixels.shape[0], : pixels.shape[1]] = pixels
    boxes = [_boxes(sample) for sample in samples]
    return {
        "inputs": torch.from_numpy(inputs),
        "boxes": torch.from_numpy(np.concatenate(boxes, dtype=np.float32)),
        "box_counts": [len(rows) for rows in boxes],
        "metas": [
            {"img_path": sample["img_path"], "img_shape": sample["img_shape"][:2]} for sample in samples
        ],
    }


def _unpack(sample: dict[str, Any]) -> dict[str, Any]:
    """From the stock PackDetInputs."""
    pixels, packed = sample["inputs"].permute(1, 2, 0).numpy(), sample["data_samples"]
    return {
        "img": pixels,
        "img_path": packed.get("img_path", ""),
        "img_shape": packed.get("img_shape", pixels.shape),
        "gt_bboxes": packed.gt_instances.bboxes,
        "gt_bboxes_labels": packed.gt_instances.labels,
    }


def _boxes(sample: dict[str, Any]) -> np.ndarray:
    corners = getattr(sample["gt_bboxes"], "tensor", sample["gt_bboxes"])
    rows = np.column_stack([np.asarray(sample["gt_bboxes_labels"]), np.asarray(corners)])
    return rows[~sample["gt_ignore_flags"].astype(bool)] if "gt_ignore_flags" in sample else rows

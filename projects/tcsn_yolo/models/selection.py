"""From an image's candidates to its detections, by MMYOLO's `test_cfg`."""

from typing import Any

import torch
from mmcv.ops import batched_nms
from mmdet.models.utils import filter_scores_and_topk
from mmdet.utils import ConfigType
from mmengine.structures import InstanceData
from torch import Tensor


def select(
    boxes: Tensor, scores: Tensor, meta: dict[str, Any], cfg: ConfigType, *, rescale: bool, with_nms: bool
) -> InstanceData:
    """Takes boxes (cells, 4) in input pixels and scores (cells, classes)."""
    if not cfg.get("multi_label", True):
        best, label = scores.max(1, keepdim=True)
        scores = torch.full_like(scores, -torch.inf).scatter(1, label, best)
    scores, labels, cells, _ = filter_scores_and_topk(
        scores, cfg.get("score_thr", -1), cfg.get("nms_pre", scores.numel())
    )
    boxes = boxes[cells]
    if rescale:
        top, _, left, _ = meta.get("pad_param", (0, 0, 0, 0))
        boxes = (boxes - boxes.new_tensor([left, top] * 2)) / boxes.new_tensor([*meta["scale_factor"]] * 2)
    if (least := cfg.get("min_bbox_size", -1)) >= 0:
        kept = (boxes[:, 2:] - boxes[:, :2] > least).all(1)
        boxes, scores, labels = boxes[kept], scores[kept], labels[kept]
    if with_nms and len(boxes):
        scored, kept = batched_nms(boxes, scores, labels, cfg["nms"])
        most = None if cfg.get("yolox_style") else cfg["max_per_img"]
        boxes, scores, labels = boxes[kept[:most]], scored[:most, -1], labels[kept[:most]]
    height, width = meta["ori_shape"][:2]
    boxes = boxes.clamp(min=0).minimum(boxes.new_tensor([width, height] * 2))
    return InstanceData(bboxes=boxes, scores=scores, labels=labels)

"""YOLOv8's head, with its box loss in pixels and its boxes in fp32."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.utils import ConfigType
from mmengine.dist import get_world_size
from mmengine.structures import InstanceData
from mmyolo.models import YOLOv8Head, YOLOv8HeadModule
from mmyolo.models.utils import gt_instances_preprocess
from mmyolo.registry import MODELS
from torch import Tensor, nn

from .precision import no_autocast
from .selection import select
from .voting import VOTERS, vote

# The rows that two 3 × 3 convolutions see on each side of a cell.
_REACH = 2


@MODELS.register_module()
class TCSNHeadModule(YOLOv8HeadModule):
    """YOLOv8HeadModule, but it returns raw logits in testing too.

    Each level's map (N, C, H, W) gives class logits (N, classes, H, W) and
    side logits (N, 4 × bins, H, W). A bin is one stride wide.

    Args:
        initial_decay: How much a side's logit falls from one bin to the next
            at the start. At YOLOv8's 0, every first guess is 15 strides wide
            and barely overlaps a small plume.
    """

    def __init__(self, *, initial_decay: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.initial_decay = initial_decay

    def init_weights(self) -> None:
        super().init_weights()
        with torch.no_grad():
            for branch in self.reg_preds:
                branch[-1].bias -= self.initial_decay * self.proj.repeat(4)

    def forward_single(self, x: Tensor, cls_pred: nn.Module, reg_pred: nn.Module) -> tuple[Tensor, Tensor]:
        return cls_pred(x), reg_pred(x)

    def sparing(self, features: Sequence[Tensor], lowest: float) -> tuple[list[Tensor], list[Tensor]]:
        """`forward`, but sides hold only in rows with a score of `lowest`."""
        logits, sides = [], []
        for x, cls_pred, reg_pred in zip(features, self.cls_preds, self.reg_preds, strict=True):
            logits.append(cls_pred(x))
            sides.append(x.new_zeros(len(x), *x.shape[2:], 4 * self.reg_max).permute(0, 3, 1, 2))
            if rows := (logits[-1].amax((0, 1, 3)).float().sigmoid() >= lowest).nonzero().flatten().tolist():
                band = slice(max(0, rows[0] - _REACH), rows[-1] + _REACH + 1)
                sides[-1][:, :, band] = reg_pred(x[:, :, band])
        return logits, sides


@MODELS.register_module()
class TCSNHead(YOLOv8Head):
    """From a map (N, C, H, W) for each level to losses or detections.

    Boxes are x1, y1, x2, y2 in input pixels. YOLOv8Head, whose arguments it
    takes, divides them by their stride before the box loss, which would
    multiply NWD's constant.

    Args:
        box_voting: Average overlapping boxes before NMS. Training is not
            affected.
    """

    def __init__(self, *, box_voting: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.box_voting = box_voting

    def predict_by_feat(
        self,
        cls_scores: Sequence[Tensor],
        side_logits: Sequence[Tensor],
        *,
        batch_img_metas: Sequence[dict[str, Any]],
        cfg: ConfigType | None = None,
        rescale: bool = True,
        with_nms: bool = True,
    ) -> list[InstanceData]:
        """Each image's `bboxes` (n, 4), `scores` and `labels`, on the CPU.

        They are YOLOv8Head's, but only the best `nms_pre` cells are decoded,
        and those leave a GPU in one copy for the whole batch.

        Args:
            cls_scores: Logits (N, classes, H, W) for each level.
            side_logits: Logits (N, 4 × bins, H, W) for each level.
            rescale: Give boxes in the original image's pixels, not the
                input's.
        """
        cfg = self.test_cfg if cfg is None else cfg
        with no_autocast(cls_scores[0]):
            logits, priors = _flatten(cls_scores), self._priors(cls_scores)
            most = min(max(cfg.get("nms_pre", len(priors)), VOTERS), len(priors))
            cells = logits.amax(-1).topk(most, dim=1).indices
            images = torch.arange(len(cells), device=cells.device)[:, None]
            best = self._decode(logits[images, cells], _flatten(side_logits)[images, cells], priors[cells])
            rows = torch.cat(best, dim=-1).cpu()
        return [
            select(own[:, :4], own[:, 4:], meta, cfg, rescale=rescale, with_nms=with_nms)
            for own, meta in zip(rows, batch_img_metas, strict=True)
        ]

    def candidates(self, features: Sequence[Tensor], lowest: float = 0.0) -> tuple[Tensor, Tensor]:
        """Every cell's box (N, cells, 4) and scores (N, cells, classes).

        Args:
            lowest: Cells that score less may get any box, which saves a CPU
                time. At 0, these steps can be exported.
        """
        # Voting reads the boxes of weak cells too.
        is_sparing = lowest > 0 and features[0].is_cpu and not self.box_voting
        cls_scores, side_logits = self.head_module.sparing(features, lowest) if is_sparing else self(features)
        with no_autocast(cls_scores[0]):
            return self._decode(_flatten(cls_scores), _flatten(side_logits), self._priors(cls_scores))

    def _priors(self, levels: Sequence[Tensor]) -> Tensor:
        """(cells, [x, y, stride, stride])."""
        sizes = [level.shape[2:] for level in levels]
        return torch.cat(self.prior_generator.grid_priors(sizes, device=levels[0].device, with_stride=True))

    def _decode(self, logits: Tensor, sides: Tensor, priors: Tensor) -> tuple[Tensor, Tensor]:
        boxes, scores = self._boxes(sides, priors), logits.sigmoid()
        return vote(boxes, scores) if self.box_voting else boxes, scores

    def loss_by_feat(
        self,
        cls_scores: Sequence[Tensor],
        side_logits: Sequence[Tensor],
        batch_gt_instances: Sequence[InstanceData],
        batch_img_metas: Sequence[dict[str, Any]],
        batch_gt_instances_ignore: Sequence[InstanceData] | None = None,
    ) -> dict[str, Tensor]:
        """The class, box and distribution losses, summed over the batch.

        The logits are as for `predict_by_feat`, and the labelled boxes are in
        input pixels.
        """
        with no_autocast(cls_scores[0]):
            priors = self._priors(cls_scores)
            labelled = gt_instances_preprocess(batch_gt_instances, len(batch_img_metas))
            losses = self._losses(_flatten(cls_scores), _flatten(side_logits), priors, labelled)
        # YOLOv8 sums over the batch, which matters beside a fixed weight
        # decay.
        return {name: loss * len(batch_img_metas) * get_world_size() for name, loss in losses.items()}

    def _losses(self, logits: Tensor, sides: Tensor, priors: Tensor, labelled: Tensor) -> dict[str, Tensor]:
        """The three mean losses.

        Args:
            logits: (N, cells, classes).
            sides: (N, cells, 4 × bins).
            priors: (cells, [x, y, stride, stride]).
            labelled: (N, boxes, [label, x1, y1, x2, y2]), padded with zeros.
        """
        labels, boxes = labelled.split([1, 4], dim=-1)
        is_real = (boxes[..., 2:3] > boxes[..., :1]).float()
        assigned = self.assigner(
            self._boxes(sides.detach(), priors), logits.detach().sigmoid(), priors, labels, boxes, is_real
        )
        target_scores = assigned["assigned_scores"]
        total = target_scores.sum().clamp(min=1)

        # Taking as many cells as can be positive, some with no weight, spares
        # the GPU a wait for the count.
        most = min(boxes.shape[1] * self.assigner.topk, len(priors))
        weights, cells = target_scores.sum(-1).topk(most, dim=1)
        sides = sides.take_along_dim(cells[..., None], dim=1).flatten(0, 1)
        targets = assigned["assigned_bboxes"].take_along_dim(cells[..., None], dim=1).flatten(0, 1)
        weights, priors = weights.flatten(), priors[cells.flatten()]

        bins, strides = self.head_module.reg_max, priors[:, 2:3]
        target_sides = self.bbox_coder.encode(priors[:, :2] / strides, targets / strides, max_dis=bins - 1)
        return {
            "loss_cls": self.loss_cls(logits, target_scores).sum() / total,
            "loss_bbox": self.loss_bbox(self._boxes(sides, priors), targets, weights, avg_factor=total),
            "loss_dfl": self.loss_dfl(
                sides.reshape(-1, bins),
                target_sides.flatten(),
                weights.repeat_interleave(4),
                avg_factor=total,
            ),
        }

    def _boxes(self, sides: Tensor, priors: Tensor) -> Tensor:
        """From logits (..., cells, 4 × bins) to boxes in input pixels."""
        bins = sides.reshape(*sides.shape[:-1], 4, self.head_module.reg_max)
        # ONNX Runtime would make a matrix product of this one for each cell.
        distances = (bins.softmax(-1) * self.head_module.proj).sum(-1) * priors[..., 2:3]
        return torch.cat([priors[..., :2] - distances[..., :2], priors[..., :2] + distances[..., 2:]], dim=-1)


def _flatten(levels: Sequence[Tensor]) -> Tensor:
    """From maps (N, C, H, W) to one fp32 tensor (N, cells, C)."""
    return torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in levels], dim=1).float()

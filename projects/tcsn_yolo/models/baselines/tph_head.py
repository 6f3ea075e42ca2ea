"""YOLOv5's head, with anchors that are fitted to the data and saved with the weights."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.structures import InstanceData
from mmyolo.models import YOLOv5Head
from mmyolo.registry import MODELS
from torch import Tensor

from ..precision import no_autocast
from .anchors import Sizes, fit_anchors


@MODELS.register_module()
class TPHHead(YOLOv5Head):
    """Takes YOLOv5Head's arguments, whose anchors serve until `fit_anchors` or a checkpoint sets others."""

    def special_init(self) -> None:
        # YOLOv5Head prints warnings about one class and a match ratio of 3, both intended here.
        with contextlib.redirect_stdout(io.StringIO()):
            super().special_init()
        self.register_buffer("anchors", torch.tensor(self.prior_generator.base_sizes, dtype=torch.float32))
        self.register_buffer("anchors_are_fitted", torch.tensor(False))

    def fit_anchors(self, boxes: Sizes) -> None:
        fitted = fit_anchors(boxes, self.anchors.numel() // 2, self.prior_match_thr)
        if fitted is not None:
            self.anchors.copy_(torch.from_numpy(fitted).view_as(self.anchors))
            self.anchors_are_fitted.fill_(True)
            _use_anchors(self)

    def _load_from_state_dict(self, *args: Any) -> None:
        super()._load_from_state_dict(*args)
        _use_anchors(self)

    def loss_by_feat(self, *outputs_and_targets: Any) -> dict[str, Tensor]:
        outputs, targets = outputs_and_targets[:3], outputs_and_targets[3:]
        with no_autocast(self.anchors):
            return super().loss_by_feat(*_in_fp32(outputs), *targets)

    def predict_by_feat(self, *outputs: Sequence[Tensor], **kwargs: Any) -> list[InstanceData]:
        with no_autocast(self.anchors):
            return super().predict_by_feat(*_in_fp32(outputs), **kwargs)

    def candidates(self, features: Sequence[Tensor], lowest: float = 0.0) -> tuple[Tensor, Tensor]:
        """Every anchor's box (N, anchors, 4) and scores (N, anchors, classes), in exportable steps."""
        # YOLOv5HeadModule.forward reads sizes as Python's numbers, which an export would freeze.
        levels = [conv(level) for conv, level in zip(self.head_module.convs_pred, features, strict=True)]
        grids = self.prior_generator.grid_priors(
            [level.shape[2:] for level in levels], device=self.anchors.device
        )
        boxes, scores = [], []
        for level, priors, stride in zip(levels, grids, self.featmap_strides, strict=True):
            rows = level.permute(0, 2, 3, 1).reshape(level.shape[0], -1, 5 + self.num_classes).float()
            boxes.append(self.bbox_coder.decode(priors[None], rows[..., :4], stride))
            scores.append(rows[..., 4:5].sigmoid() * rows[..., 5:].sigmoid())
        return torch.cat(boxes, dim=1), torch.cat(scores, dim=1)


def _use_anchors(head: TPHHead) -> None:
    """Renews the three copies of the anchors that YOLOv5Head works from."""
    head.prior_generator.base_sizes = head.anchors.tolist()
    head.prior_generator.base_anchors = head.prior_generator.gen_base_anchors()
    head.priors_base_sizes.copy_(head.anchors / head.anchors.new_tensor(head.featmap_strides)[:, None, None])
    head.featmap_sizes = None


def _in_fp32(outputs: Sequence[Sequence[Tensor]]) -> list[list[Tensor]]:
    return [[level.float() for level in levels] for levels in outputs]

"""Box losses.

Boxes are (..., 4) tensors of x1, y1, x2, y2 in input pixels, and broadcast.
"""

from abc import ABC, abstractmethod

import torch
from mmdet.models.losses import weight_reduce_loss
from mmyolo.models.losses import bbox_overlaps
from mmyolo.registry import MODELS
from torch import Tensor, nn

from .precision import at_least_fp32

NWD_CONSTANT = 18.0
# The square root has no gradient at zero.
_SQUARED_DISTANCE_FLOOR = 1e-7


def nwd(first: Tensor, second: Tensor, constant: float = NWD_CONSTANT) -> Tensor:
    """The normalised Wasserstein distance, a similarity in (0, 1].

    It is exp(−‖Qa − Qb‖ / constant), where Q is (cx, cy, w/2, h/2). The
    squared difference of Q equals half that of the corners.
    """
    squared_distance = (at_least_fp32(first) - at_least_fp32(second)).square().sum(-1) / 2
    return torch.exp(-torch.sqrt(squared_distance + _SQUARED_DISTANCE_FLOOR) / constant)


def ciou(first: Tensor, second: Tensor) -> Tensor:
    return bbox_overlaps(at_least_fp32(first), at_least_fp32(second), iou_mode="ciou", bbox_format="xyxy")


class SimilarityLoss(nn.Module, ABC):
    """One minus the similarity of boxes (..., 4), with a weight for each.

    Args:
        reduction: "mean", "sum" or "none", as in MMDetection's losses.
        loss_weight: A factor on the result.
    """

    def __init__(self, *, reduction: str = "mean", loss_weight: float = 1.0) -> None:
        super().__init__()
        self.reduction = reduction
        self.loss_weight = loss_weight

    @abstractmethod
    def similarity(self, pred: Tensor, target: Tensor) -> Tensor: ...

    def forward(
        self, pred: Tensor, target: Tensor, weight: Tensor | None = None, avg_factor: Tensor | None = None
    ) -> Tensor:
        loss = 1 - self.similarity(pred, target)
        if weight is not None:
            weight = weight.reshape(loss.shape)
        return self.loss_weight * weight_reduce_loss(loss, weight, self.reduction, avg_factor)


@MODELS.register_module()
class NWDLoss(SimilarityLoss):
    """The paper's loss on boxes (..., 4), with SimilarityLoss's arguments.

    Args:
        constant: The distance in pixels at which the similarity is 1 / e. So
            the head must pass pixels, as TCSNHead does.
    """

    def __init__(
        self, *, constant: float = NWD_CONSTANT, reduction: str = "mean", loss_weight: float = 1.0
    ) -> None:
        super().__init__(reduction=reduction, loss_weight=loss_weight)
        self.constant = constant

    def similarity(self, pred: Tensor, target: Tensor) -> Tensor:
        return nwd(pred, target, self.constant)

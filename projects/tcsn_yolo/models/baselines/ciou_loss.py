"""YOLOv8's box loss."""

from mmyolo.registry import MODELS
from torch import Tensor

from ..losses import SimilarityLoss, ciou


@MODELS.register_module()
class CIoULoss(SimilarityLoss):
    """It takes NWDLoss's arguments and boxes, so that `type` alone switches between the two."""

    def similarity(self, pred: Tensor, target: Tensor) -> Tensor:
        return ciou(pred, target)

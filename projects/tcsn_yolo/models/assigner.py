"""Task-aligned assignment that gives small boxes something to learn from."""

import torch
from mmyolo.models.task_modules.assigners.utils import select_candidates_in_gts
from mmyolo.registry import TASK_UTILS
from torch import Tensor, nn

from .losses import NWD_CONSTANT, ciou, nwd

# Above zero, so that cells inside a box always outrank those outside it.
_LOWEST_SIMILARITY = 1e-3


@TASK_UTILS.register_module()
class SmallBoxAssigner(nn.Module):
    """MMYOLO's BatchTaskAlignedAssigner, remade so that it serves tiny boxes.

    That class adds an epsilon which swamps a small box's alignment, misses
    boxes that lie between cell centres, and makes the CPU wait for the GPU.

    Args:
        num_classes: The width of the target scores.
        topk: How many cells each box takes, ranked by score^alpha ×
            similarity^beta.
        min_side: A thinner box takes its candidate cells from a box grown to
            this many input pixels.
        nwd_share: How much of the similarity is NWD, from 0 to 1. The rest is
            CIoU.
        nwd_constant: NWD's constant, in input pixels.
    """

    def __init__(
        self,
        *,
        num_classes: int,
        topk: int = 10,
        alpha: float = 0.5,
        beta: float = 6.0,
        min_side: float = 9.0,
        nwd_share: float = 0.0,
        nwd_constant: float = NWD_CONSTANT,
    ) -> None:
        super().__init__()
        if not 0 <= nwd_share <= 1:
            raise ValueError(f"nwd_share must be between 0 and 1, not {nwd_share}")
        self.num_classes = num_classes
        self.topk = topk
        self.alpha = alpha
        self.beta = beta
        self.min_side = min_side
        self.nwd_share = nwd_share
        self.nwd_constant = nwd_constant

    @torch.no_grad()
    def forward(
        self,
        predicted: Tensor,
        scores: Tensor,
        priors: Tensor,
        labels: Tensor,
        boxes: Tensor,
        is_real: Tensor,
    ) -> dict[str, Tensor]:
        """Gives each cell its targets.

        Args:
            predicted: Boxes (N, cells, 4) in input pixels.
            scores: Their scores (N, cells, classes), from 0 to 1.
            priors: (cells, 2 or more), starting with each centre's x and y.
            labels: Class numbers (N, boxes, 1).
            boxes: Labelled boxes (N, boxes, 4) in input pixels.
            is_real: (N, boxes, 1), which is 0 for padding.

        Returns:
            `assigned_bboxes` (N, cells, 4) and `assigned_scores`
                (N, cells, classes).
        """
        if boxes.shape[1] == 0:
            return {
                "assigned_bboxes": torch.zeros_like(predicted),
                "assigned_scores": torch.zeros_like(scores),
            }
        # These are all (N, boxes, cells).
        similarity = self._similarity(predicted[:, None], boxes[:, :, None])
        own_scores = scores.transpose(1, 2).take_along_dim(labels.long(), dim=1)
        alignment = own_scores.pow(self.alpha) * similarity.pow(self.beta)
        positive = self._best_cells(alignment, priors, boxes) * is_real

        # A cell that several boxes take goes to the one that it fits best.
        owner = (similarity * positive).argmax(dim=1, keepdim=True)
        positive = positive * torch.zeros_like(positive).scatter_(1, owner, 1.0)
        alignment = alignment * positive
        best_alignment = alignment.amax(-1, keepdim=True).clamp(min=torch.finfo(alignment.dtype).tiny)
        targets = alignment / best_alignment * (similarity * positive).amax(-1, keepdim=True)

        owner = owner.transpose(1, 2)
        owner_labels = labels.long().take_along_dim(owner, dim=1)
        return {
            "assigned_bboxes": boxes.take_along_dim(owner, dim=1),
            "assigned_scores": torch.zeros_like(scores).scatter_(-1, owner_labels, targets.sum(1)[..., None]),
        }

    def _similarity(self, predicted: Tensor, labelled: Tensor) -> Tensor:
        similarity = ciou(predicted, labelled).clamp(min=0)
        if self.nwd_share:
            similarity = similarity.lerp(nwd(predicted, labelled, self.nwd_constant), self.nwd_share)
        return similarity.clamp(min=_LOWEST_SIMILARITY)

    def _best_cells(self, alignment: Tensor, priors: Tensor, boxes: Tensor) -> Tensor:
        growth = (self.min_side - (boxes[..., 2:] - boxes[..., :2])).clamp(min=0) / 2
        inside = select_candidates_in_gts(priors[:, :2], boxes + torch.cat([-growth, growth], dim=-1))
        best = (alignment * inside).topk(self.topk, dim=-1).indices
        return torch.zeros_like(inside).scatter_(-1, best, 1.0) * inside

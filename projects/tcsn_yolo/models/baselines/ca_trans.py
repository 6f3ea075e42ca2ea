"""TPH-YOLOv5++'s cross-layer asymmetric transformer (CA-Trans)."""

import torch
from torch import Tensor, nn

from ..precision import at_least_fp32

_SIDE = 2


class CATrans(nn.Module):
    """Each coarse cell takes in the 2 × 2 fine cells that it covers, most from those least like itself."""

    def __init__(self, fine_channels: int, coarse_channels: int) -> None:
        super().__init__()
        self.fine = nn.Conv2d(fine_channels, fine_channels, 1)
        self.coarse = nn.Conv2d(coarse_channels, fine_channels, 1)
        self.query = nn.Conv2d(fine_channels, fine_channels, 1)
        self.key = nn.Conv2d(fine_channels, fine_channels, 1)
        self.value = nn.Conv2d(fine_channels, fine_channels, 1)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        """Takes maps (N, C, 2H, 2W) and (N, C', H, W), and returns (N, C, H, W)."""
        fine, coarse = self.fine(fine), self.coarse(coarse)
        similarity = at_least_fp32(self.query(coarse)[:, :, None] * _covered(self.key(fine))).sum(
            1, keepdim=True
        )
        # The authors reflect the scores about their mean, which under a softmax is just a change of sign.
        weights = (-similarity / _SIDE).softmax(2).to(coarse.dtype)
        return ((weights * _covered(self.value(fine))).sum(2) + coarse) / 2


def _covered(fine: Tensor) -> Tensor:
    """From (N, C, 2H, 2W) to (N, C, 4, H, W)."""
    return torch.stack([fine[..., row::_SIDE, column::_SIDE] for row in (0, 1) for column in (0, 1)], dim=2)

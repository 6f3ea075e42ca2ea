"""SoftPool: the mean of a window, weighted by the softmax of its own values."""

import math
from collections.abc import Iterable
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ..precision import at_least_fp32

# A cell this far below its window's peak weighs under 1e-26. Stopping there keeps out inf * 0.
_LOWEST_EXPONENT = -60.0


class SoftPool2d(nn.Module):
    """SoftPool at stride 1, per channel, on maps (N, C, H, W). Cells outside the map have no weight.

    Exponents are taken from each window's own peak, so every finite input gives a finite result.
    Rows are pooled first and then merged, which reads 2k cells for an output rather than k².
    The axis being pooled is kept outermost, where a shifted copy is one block of memory.
    """

    def __init__(self, kernel_size: int) -> None:
        super().__init__()
        if kernel_size % 2 == 0:
            raise ValueError(f"kernel_size must be odd, not {kernel_size}")
        self.kernel_size = kernel_size

    def forward(self, x: Tensor) -> Tensor:
        row_peak, depths = self._below_peak(at_least_fp32(x).permute(3, 2, 0, 1))
        weights = [depth.exp() for depth in depths]
        masses = self._shifted(_total(weights).transpose(0, 1), 0.0)
        moments = self._shifted(_total(map(torch.mul, weights, depths)).transpose(0, 1), 0.0)

        peak, depths = self._below_peak(row_peak.transpose(0, 1))
        weights = [depth.exp() for depth in depths]
        moments = [own + depth * mass for own, depth, mass in zip(moments, depths, masses, strict=True)]
        mean = _total(map(torch.mul, weights, moments)) / _total(map(torch.mul, weights, masses))
        return (peak + mean).permute(2, 3, 0, 1).to(x.dtype)

    def _below_peak(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Each window's maximum along the first axis, and its k cells less that."""
        cells = self._shifted(x, -math.inf)
        # The result does not depend on the point of reference, so that needs no gradient.
        peak = reduce(torch.maximum, (cell.detach() for cell in cells))
        return peak, [(cell - peak).clamp(min=_LOWEST_EXPONENT) for cell in cells]

    def _shifted(self, x: Tensor, fill: float) -> list[Tensor]:
        reach = self.kernel_size - 1
        padded = pad(x, (0, 0) * 3 + (reach // 2, reach // 2), value=fill)
        return [padded[shift : shift - reach or None] for shift in range(self.kernel_size)]


def _total(terms: Iterable[Tensor]) -> Tensor:
    return reduce(torch.add, terms)

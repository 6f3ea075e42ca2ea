"""SoftPool: a window's mean, weighted by the softmax of its own values."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import conv2d, pad

from ..precision import at_least_fp32, no_autocast
from ..tracing import is_traced

# A cell this far below its window's peak weighs under 1e-26. Stopping there
# keeps out inf * 0.
_LOWEST_EXPONENT = -60.0
# Within this range, one peak serves a whole map, and neither a weight nor its
# gradient leaves fp32.
_NARROW_RANGE = 40.0


class SoftPool2d(nn.Module):
    """SoftPool at stride 1, per channel, keeping a map's shape (N, C, H, W).

    Cells outside the map have no weight, and every finite input gives a finite
    result.

    Args:
        kernel_size: The window's side in cells, which must be odd.
    """

    def __init__(self, kernel_size: int) -> None:
        super().__init__()
        if kernel_size % 2 == 0:
            raise ValueError(f"kernel_size must be odd, not {kernel_size}")
        self.kernel_size = kernel_size

    def forward(self, x: Tensor) -> Tensor:
        cells, size = at_least_fp32(x), self.kernel_size
        # A GPU would have to wait for this test, and a trace cannot hold it.
        if x.is_cpu and not is_traced():
            peak = cells.detach().amax((2, 3), keepdim=True)
            depths = cells - peak
            if depths.detach().min() > -_NARROW_RANGE:
                return (peak + _pool_narrow(depths, size)).to(x.dtype)
        cells = cells.permute(3, 2, 0, 1)
        pooled = _Pool.apply(cells, size) if x.requires_grad else _pool(cells, size)[0]
        return pooled.permute(2, 3, 0, 1).to(x.dtype)


def _pool_narrow(depths: Tensor, size: int) -> Tensor:
    """The ratio of two window sums, which is faster than `_pool`."""
    weights, ones = depths.exp(), depths.new_ones(depths.shape[1], 1, size, size)
    with no_autocast(depths):
        moment, mass = (
            conv2d(x, ones, padding=size // 2, groups=len(ones)) for x in (weights * depths, weights)
        )
    return moment / mass


def _pool(x: Tensor, size: int) -> tuple[Tensor, list[Tensor]]:
    """From (W, H, N, C) to (H, W, N, C), and what the gradient needs.

    Exponents are taken from each window's own peak. Rows are pooled first and
    then merged, which reads 2k cells for an output rather than k². The axis
    being pooled is kept outermost, where a shifted copy is one block of
    memory.
    """
    row_peak, row_depths = _below_peak(x, size)
    row_weights = [depth.exp() for depth in row_depths]
    masses = _shifted(reduce(torch.add, row_weights).transpose(0, 1), size, 0.0)
    moments = _shifted(_dot(row_weights, row_depths).transpose(0, 1), size, 0.0)

    peak, depths = _below_peak(row_peak.transpose(0, 1), size)
    weights = [depth.exp() for depth in depths]
    mass = _dot(weights, masses)
    mean = _dot(weights, map(torch.addcmul, moments, depths, masses)) / mass
    return peak + mean, [mass, mean, *depths, *weights, *row_depths, *row_weights]


class _Pool(torch.autograd.Function):
    """The gradient of an output y by a cell x is x's share × (1 + x - y).

    Summing that by columns and then rows takes a fifth of the steps that
    autograd would.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, size: int) -> Tensor:
        pooled, saved = _pool(x, size)
        ctx.save_for_backward(*saved)
        ctx.size = size
        return pooled

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        size, (mass, mean, *rest) = ctx.size, ctx.saved_tensors
        depths, weights, row_depths, row_weights = (
            rest[start:][:size] for start in range(0, len(rest), size)
        )
        slope = gradient.contiguous() / mass
        base = slope * (1 - mean)
        row_slope = _spread(weights, [slope] * size).transpose(0, 1).contiguous()
        row_base = _spread(weights, (base.addcmul(slope, depth) for depth in depths)).transpose(0, 1)
        row_base = row_base.contiguous()
        return _spread(row_weights, (row_base.addcmul(row_slope, depth) for depth in row_depths)), None


def _below_peak(x: Tensor, size: int) -> tuple[Tensor, list[Tensor]]:
    """Each window's maximum along the first axis, and its cells less that."""
    cells = _shifted(x, size, -math.inf)
    peak = reduce(torch.maximum, cells)
    return peak, [(cell - peak).clamp_(min=_LOWEST_EXPONENT) for cell in cells]


def _shifted(x: Tensor, size: int, fill: float) -> list[Tensor]:
    padded = pad(x, (0, 0) * 3 + (size // 2, size // 2), value=fill)
    ends = [*range(1 - size, 0), None]
    return [padded[start:end] for start, end in enumerate(ends)]


def _dot(weights: Iterable[Tensor], values: Iterable[Tensor]) -> Tensor:
    return reduce(torch.add, map(torch.mul, weights, values))


def _spread(weights: Sequence[Tensor], values: Iterable[Tensor]) -> Tensor:
    """Adds each product to the cell that `_shifted` took it from."""
    length, *rest = weights[0].shape
    total = weights[0].new_zeros(length + len(weights) - 1, *rest)
    for shift, (weight, value) in enumerate(zip(weights, values, strict=True)):
        total.narrow(0, shift, length).addcmul_(weight, value)
    return total.narrow(0, len(weights) // 2, length)

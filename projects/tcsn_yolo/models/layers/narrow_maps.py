"""Keeping narrow maps dense in memory on a CPU.

A slice of a channels-last map is a short run of numbers for each cell. torch's
CPU kernels take runs under 64 numbers one by one, which costs up to ten times
as much as copying the slice first.
"""

from collections.abc import Sequence
from typing import Any

import torch
from mmyolo.models.layers import CSPLayerWithTwoConv
from torch import Tensor

from ..tracing import is_traced

_VECTOR = 64


class DenseCSPLayer(CSPLayerWithTwoConv):
    """YOLOv8's C2f on maps (N, C, H, W), with MMYOLO's weights and results."""

    def forward(self, x: Tensor) -> Tensor:
        kept, branch = self.main_conv(x).split((self.mid_channels, self.mid_channels), 1)
        maps = [kept, _dense(branch)]
        for block in self.blocks:
            maps.append(block(maps[-1]))
        return self.final_conv(concatenate(maps))


def concatenate(maps: Sequence[Tensor]) -> Tensor:
    """Joins the channels of maps (N, C, H, W), as `torch.cat` does."""
    if maps[0].is_cpu and maps[0].requires_grad and not is_traced():
        return _Concatenate.apply(*maps)
    return torch.cat(list(maps), 1)


class _Concatenate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *maps: Tensor) -> Tensor:
        ctx.widths = [x.shape[1] for x in maps]
        return torch.cat(maps, 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(_dense, gradient.split(ctx.widths, 1)))


def _dense(x: Tensor) -> Tensor:
    if x.is_cpu and not is_traced() and x.stride(1) == 1 and x.shape[1] < _VECTOR:
        return x.contiguous(memory_format=torch.channels_last)
    return x

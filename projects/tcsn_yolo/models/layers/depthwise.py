"""A strided depthwise convolution whose gradient is fast on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight


class StridedDepthwise(nn.Conv2d):
    """Such a convolution of maps (N, C, H, W).

    It has no bias, and pads by half its odd kernel. In bf16, oneDNN's own
    gradient for the input takes ten times as long as this one.
    """

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cpu and x.requires_grad:
            return _Convolve.apply(x, self.weight.to(x.dtype), self.stride[0])
        return super().forward(x)


def _convolve(x: Tensor, weight: Tensor, stride: int) -> Tensor:
    return functional.conv2d(x, weight, None, stride, weight.shape[-1] // 2, groups=len(weight))


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return _convolve(x, weight, stride)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, None]:
        (x, weight), stride = ctx.saved_tensors, ctx.stride
        spread = torch.zeros_like(x)
        spread[..., ::stride, ::stride] = gradient
        of_weight = None
        if ctx.needs_input_grad[1]:
            of_weight = conv2d_weight(
                x, weight.shape, gradient.to(x.dtype), stride, weight.shape[-1] // 2, groups=len(weight)
            )
        return _convolve(spread, weight.flip(2, 3), 1), of_weight, None

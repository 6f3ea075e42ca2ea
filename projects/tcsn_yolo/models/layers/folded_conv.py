"""Convolution and batch norm as one step, for inference."""

from typing import Any, NamedTuple

import torch
from mmcv.cnn import ConvModule
from torch import Tensor, nn
from torch.nn.functional import conv2d
from torch.nn.utils import fuse_conv_bn_weights

from ..tracing import is_traced
from . import winograd
from .depthwise import StridedDepthwise

# oneDNN, torch's library for x86, also takes in the activation and keeps
# weights in its own layout.
_IS_X86 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
_ONEDNN_TYPES = (torch.float32, torch.bfloat16) if torch.cpu._is_avx512_bf16_supported() else (torch.float32,)
_ONEDNN_ACTIVATIONS: dict[type, str] = {nn.SiLU: "swish", nn.ReLU: "relu"}
# With fewer channels, its transforms cost more than it saves.
_WINOGRAD_CHANNELS = 64


class _Folded(NamedTuple):
    source: list[object]
    """Differs once the precision or a parameter has changed."""
    weight: Tensor
    bias: Tensor


class FoldedConvModule(ConvModule):
    """A ConvModule on maps (N, C, H, W) that infers from folded weights.

    The folded weights are a copy, and their results are laid out
    channels-last. With gradients on, in training and in a trace, it takes
    ConvModule's own steps. torch cannot tell of a write to a parameter's
    `.data`, so call `eval()` after one, as MMEngine's loops do after
    EMAHook's.
    """

    _folded: _Folded | None = None

    @staticmethod
    def fits(module: Any) -> bool:
        """Whether it is a plain convolution, batch norm, and SiLU or ReLU."""
        return (
            type(module) is ConvModule
            and module.order == ("conv", "norm", "act")
            and type(module.conv) in (nn.Conv2d, StridedDepthwise)
            and module.conv.padding_mode == "zeros"
            and not (module.with_explicit_padding or module.with_spectral_norm)
            and isinstance(module.norm, (nn.BatchNorm2d, nn.SyncBatchNorm))
            and module.norm.track_running_stats
            and type(getattr(module, "activate", None)) in _ONEDNN_ACTIVATIONS
        )

    def train(self, mode: bool = True) -> "FoldedConvModule":
        self._folded = None
        return super().train(mode)

    def __getstate__(self) -> dict[str, Any]:
        # oneDNN's layout can be neither copied nor pickled.
        return {**super().__getstate__(), "_folded": None}

    def forward(self, x: Tensor, activate: bool = True, norm: bool = True) -> Tensor:
        if torch.is_grad_enabled() or self.norm.training or is_traced() or not (activate and norm):
            return super().forward(x, activate, norm)
        if torch.is_autocast_enabled(x.device.type):
            x = x.to(torch.get_autocast_dtype(x.device.type))
        conv, (_, weight, bias) = self.conv, self._fold(x)
        if self._suits_winograd(x):
            return self.activate(winograd.convolve(x, weight, bias))
        if not weight.is_mkldnn:
            return self.activate(
                conv2d(x, weight, bias, conv.stride, conv.padding, conv.dilation, conv.groups)
            )
        # This operator and the one in `_fold` are those that torch.compile
        # emits for a frozen model.
        activation = _ONEDNN_ACTIVATIONS[type(self.activate)]
        return torch.ops.mkldnn._convolution_pointwise(
            x, weight, bias, conv.padding, conv.stride, conv.dilation, conv.groups, activation, [], ""
        )

    def _suits_winograd(self, x: Tensor) -> bool:
        conv = self.conv
        return (
            x.is_cpu
            and x.dtype == torch.float32
            and (conv.kernel_size, conv.groups) == ((3, 3), 1)
            and conv.stride == conv.padding == conv.dilation == (1, 1)
            and min(conv.in_channels, conv.out_channels) >= _WINOGRAD_CHANNELS
        )

    def _fold(self, x: Tensor) -> _Folded:
        conv, norm, folded = self.conv, self.norm, self._folded
        tensors = conv.weight, conv.bias, norm.running_mean, norm.running_var, norm.weight, norm.bias
        source = [x.dtype, *(_state(one) for one in tensors if one is not None)]
        if folded is None or folded.source != source:
            weight, bias = (
                one.detach() for one in fuse_conv_bn_weights(*tensors[:4], norm.eps, *tensors[4:])
            )
            weight = weight.to(x.dtype, memory_format=torch.channels_last)
            if self._suits_winograd(x):
                weight = winograd.transform_filters(weight)
            elif x.is_cpu and _IS_X86 and x.dtype in _ONEDNN_TYPES:
                # The shape only guides the choice of layout. Other shapes work
                # too.
                weight = torch.ops.mkldnn._reorder_convolution_weight(
                    weight, conv.padding, conv.stride, conv.dilation, conv.groups, x.shape
                )
            else:
                bias = bias.to(x.dtype)
            folded = self._folded = _Folded(source, weight, bias)
        return folded


def _state(tensor: Tensor) -> tuple[int, int]:
    """Tensors made in inference mode do not count their changes."""
    return tensor.data_ptr(), 0 if tensor.is_inference() else tensor._version

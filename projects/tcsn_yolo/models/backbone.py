"""YOLOv8's backbone with Soft-SPPF and cross attention."""

from typing import Any

from mmyolo.models import YOLOv8CSPDarknet
from mmyolo.models.layers import SPPFBottleneck
from mmyolo.registry import MODELS
from torch import nn

from .layers import CrossAttention, SoftPool2d


@MODELS.register_module()
class TCSNBackbone(YOLOv8CSPDarknet):
    """From images (N, 3, H, W) to the four maps P2 to P5.

    Each is (N, C, H / stride, W / stride), at strides of 4, 8, 16 and 32
    pixels. Other arguments, and parameter names, are YOLOv8CSPDarknet's.

    Args:
        soft_sppf: Pool with SoftPool in the SPPF, in place of the maximum.
        cross_attention: Follow the SPPF with two cross attention modules.
    """

    def __init__(self, *, soft_sppf: bool = True, cross_attention: bool = True, **kwargs: Any) -> None:
        # The parent's constructor builds the stages, which read these.
        self.soft_sppf = soft_sppf
        self.cross_attention = cross_attention
        super().__init__(**{"out_indices": (1, 2, 3, 4), **kwargs})

    def build_stage_layer(self, stage_idx: int, setting: list[Any]) -> list[nn.Module]:
        stage = super().build_stage_layer(stage_idx, setting)
        sppf = stage[-1]
        if isinstance(sppf, SPPFBottleneck):
            if self.soft_sppf:
                sppf.poolings = SoftPool2d(sppf.kernel_sizes)
            if self.cross_attention:
                stage += [CrossAttention(sppf.conv2.out_channels) for _ in range(2)]
        return stage

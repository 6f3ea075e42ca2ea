"""YOLOv8's neck with Trident Fusion."""

from collections.abc import Sequence
from typing import Any

import torch
from mmyolo.models import YOLOv8PAFPN
from mmyolo.models.layers import CSPLayerWithTwoConv
from mmyolo.models.utils import make_divisible, make_round
from mmyolo.registry import MODELS
from torch import Tensor, nn

from .layers import TridentFusion


@MODELS.register_module()
class TCSNNeck(YOLOv8PAFPN):
    """From P2 to P5 to three maps, at strides of 8, 16 and 32 pixels.

    All are (N, C, H / stride, W / stride). Other arguments are YOLOv8PAFPN's.

    Args:
        in_channels: The widths of P2 to P5, before `widen_factor`.
        trident_fusion: Feed P2 into the stride-8 merge. Without it this is
            YOLOv8PAFPN.
    """

    def __init__(self, *, in_channels: Sequence[int], trident_fusion: bool = True, **kwargs: Any) -> None:
        width = kwargs.get("widen_factor", 1.0)
        self.shallow_channels = make_divisible(in_channels[0], width) if trident_fusion else 0
        super().__init__(in_channels=list(in_channels[1:]), **kwargs)
        self.fusion = (
            TridentFusion(self.shallow_channels, norm_cfg=self.norm_cfg, act_cfg=self.act_cfg)
            if trident_fusion
            else None
        )

    def build_top_down_layer(self, idx: int) -> nn.Module:
        if idx != 1:
            return super().build_top_down_layer(idx)
        return CSPLayerWithTwoConv(
            make_divisible(sum(self.in_channels[:2]), self.widen_factor) + self.shallow_channels,
            make_divisible(self.out_channels[0], self.widen_factor),
            num_blocks=make_round(self.num_csp_blocks, self.deepen_factor),
            add_identity=False,
            norm_cfg=self.norm_cfg,
            act_cfg=self.act_cfg,
        )

    def forward(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        p2, p3, p4, p5 = inputs
        if self.fusion is None:
            return super().forward([p3, p4, p5])
        top_down = self.top_down_layers[0](torch.cat([self.upsample_layers[0](p5), p4], dim=1))
        outputs = [self.top_down_layers[1](self.fusion(top_down, p3, p2))]
        for downsample, merge, lateral in zip(
            self.downsample_layers, self.bottom_up_layers, (top_down, p5), strict=True
        ):
            outputs.append(merge(torch.cat([downsample(outputs[-1]), lateral], dim=1)))
        return tuple(outputs)

    def adapt_weights(self, weights: dict[str, Tensor], prefix: str) -> None:
        """Pads YOLOv8's stride-8 merge with zeros for P2's channels.

        It then computes what it did before.
        """
        name = "top_down_layers.1.main_conv.conv.weight"
        weight = weights.get(prefix + name)
        if (
            weight is not None
            and weight.shape[1] + self.shallow_channels == self.get_parameter(name).shape[1]
        ):
            weights[prefix + name] = nn.functional.pad(weight, (0, 0, 0, 0, 0, self.shallow_channels))

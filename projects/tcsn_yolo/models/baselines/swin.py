"""TPH-YOLOv5's C3 block with Swin layers in place of its bottlenecks."""

from mmdet.models.backbones.swin import SwinBlock
from mmdet.models.layers import CSPLayer
from mmdet.utils import ConfigType
from mmengine.model import BaseModule, ModuleList
from torch import Tensor

_HEAD_WIDTH = 32


class _SwinLayers(BaseModule):
    def __init__(self, channels: int, count: int) -> None:
        super().__init__()
        heads = max(1, channels // _HEAD_WIDTH)
        self.layers = ModuleList(
            SwinBlock(
                channels,
                heads,
                feedforward_channels=4 * channels,
                window_size=8,
                shift=index % 2 == 1,
                qkv_bias=False,
                drop_path_rate=0.1 if heads > 10 else 0.0,
            )
            for index in range(count)
        )

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(2).transpose(1, 2).contiguous()
        for layer in self.layers:
            tokens = layer(tokens, x.shape[2:])
        return tokens.transpose(1, 2).reshape(x.shape)


class SwinCSPLayer(CSPLayer):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        num_blocks: int,
        norm_cfg: ConfigType,
        act_cfg: ConfigType,
    ) -> None:
        super().__init__(in_channels, out_channels, num_blocks=0, norm_cfg=norm_cfg, act_cfg=act_cfg)
        self.blocks = _SwinLayers(out_channels // 2, num_blocks)

"""The temporal variant: an ImageNet backbone that also sees a frame's history, then TCSN-YOLO's own parts."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmdet.utils import ConfigType
from mmengine.model import BaseModule
from mmyolo.models.layers import SPPFBottleneck
from mmyolo.models.utils import make_divisible
from mmyolo.registry import MODELS
from torch import Tensor, nn

from .detector import SIZES, TCSNYOLO, Size
from .layers import ChangeEncoder, CrossAttention, SoftPool2d, StridedDepthwise

BODIES = {
    "n": "mobilenetv3_small_100.lamb_in1k",
    "s": "mobilenetv4_conv_small.e2400_r224_in1k",
    "m": "mobilenetv3_large_100.ra_in1k",
    "l": "efficientnet_b0.ra_in1k",
}
_STRIDES = (4, 8, 16, 32)
_NORM = {"type": "BN", "momentum": 0.03, "eps": 0.001}
# How strongly the pretrained filters at first see each of ChangeEncoder's history channels, as a grey image.
_HISTORY_SHARES = (0.3, 0.2, 0.0, 0.0, 0.0)


@MODELS.register_module()
class TemporalYOLO(TCSNYOLO):
    """`size` also chooses the backbone's body."""

    def channels(self, size: Size) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        _, neck, head = super().channels(size)
        body = next(BODIES[name] for name in SIZES if SIZES[name] == size)
        return {"body": body, "out_channels": neck["in_channels"]}, neck, head


@MODELS.register_module()
class TemporalBackbone(BaseModule):
    """Takes a frame with the five planes of its history, unnormalised, and returns P2 to P5.

    Args:
        body: A network of timm's MobileNet or EfficientNet families. `load_from="imagenet"` gets its weights.
        out_channels: The widths of P2 to P5, before `widen_factor`.
        deepen_factor: Taken as by other backbones, but the body has its own depth.
    """

    def __init__(
        self,
        *,
        body: str,
        out_channels: Sequence[int],
        act_cfg: ConfigType,
        widen_factor: float,
        deepen_factor: float,
        soft_sppf: bool = True,
        cross_attention: bool = True,
    ) -> None:
        # Importing timm takes a second, which the paper's configs need not spend.
        import timm

        super().__init__()
        self.input_channels = ChangeEncoder.CHANNELS
        self.imagenet_weights = f"hf://timm/{body}"
        network: Any = timm.create_model(body.partition(".")[0], in_chans=ChangeEncoder.CHANNELS)
        self.encoder = ChangeEncoder()
        self.conv_stem, self.bn1 = network.conv_stem, network.bn1
        # A MobileNet's last stage only widens the map for its classifier.
        self.blocks = nn.ModuleList(stage for stage in network.blocks if not _only_widens(stage))
        _speed_up_training(self.blocks)
        with torch.no_grad():
            maps = self.eval()._body(torch.zeros(1, ChangeEncoder.CHANNELS, 64, 64))
        self.train()
        self.taps = [max(i for i, x in enumerate(maps) if x.shape[2] == 64 // stride) for stride in _STRIDES]

        widths = [make_divisible(channels, widen_factor) for channels in out_channels]
        layer = {"norm_cfg": _NORM, "act_cfg": act_cfg}
        self.necks = nn.ModuleList(
            ConvModule(maps[tap].shape[1], width, 1, **layer)
            for tap, width in zip(self.taps[:-1], widths, strict=False)
        )
        sppf = SPPFBottleneck(maps[-1].shape[1], widths[-1], **layer)
        if soft_sppf:
            sppf.poolings = SoftPool2d(sppf.kernel_sizes)
        self.necks.append(
            nn.Sequential(sppf, *(CrossAttention(widths[-1]) for _ in range(2 * cross_attention)))
        )

    def forward(self, planes: Tensor) -> tuple[Tensor, ...]:
        maps = self._body(planes)
        return tuple(neck(maps[tap]) for neck, tap in zip(self.necks, self.taps, strict=True))

    def _body(self, planes: Tensor) -> list[Tensor]:
        maps = [self.bn1(self.conv_stem(self.encoder(planes)))]
        for stage in self.blocks:
            maps.append(stage(maps[-1]))
        return maps

    def adapt_weights(self, weights: dict[str, Tensor], prefix: str) -> None:
        """Takes timm's weights, whose first filters are for RGB alone."""
        if "conv_stem.weight" not in weights:
            return
        colour = weights["conv_stem.weight"].flip(1)
        grey = colour.sum(1, keepdim=True)
        weights["conv_stem.weight"] = torch.cat([colour, *(share * grey for share in _HISTORY_SHARES)], dim=1)
        renamed = {prefix + name: weights.pop(name) for name in list(weights)}
        weights.update({name: renamed[name] for name in self.state_dict(prefix=prefix) if name in renamed})


def _speed_up_training(body: nn.Module) -> None:
    """On a CPU, the gradients of depthwise convolutions would take over a third of a step."""
    for conv in body.modules():
        if isinstance(conv, nn.Conv2d) and conv.groups > 1:
            # oneDNN has no fast gradient for wider filters, and ImageNet's serve well as they are.
            conv.weight.requires_grad_(conv.kernel_size[0] <= 3)
            if conv.stride[0] > 1:
                conv.__class__ = StridedDepthwise


def _only_widens(stage: Any) -> bool:
    return len(stage) == 1 and type(stage[0]).__name__ == "ConvBnAct"

"""The paper's Trident Fusion (TF)."""

from mmcv.cnn import DepthwiseSeparableConvModule
from mmdet.utils import ConfigType
from torch import Tensor, nn

from .depthwise import StridedDepthwise
from .narrow_maps import concatenate


class TridentFusion(nn.Module):
    """Joins three scales at the middle one's resolution.

    `deep` (N, Cd, H / 2, W / 2), `middle` (N, Cm, H, W) and `shallow`
    (N, Cs, 2H, 2W) give (N, Cd + Cm + Cs, H, W), in that order.

    Args:
        shallow_channels: Cs.
    """

    def __init__(self, shallow_channels: int, *, norm_cfg: ConfigType, act_cfg: ConfigType) -> None:
        super().__init__()
        self.upsample = nn.Upsample(scale_factor=2, mode="nearest")
        self.downsample = DepthwiseSeparableConvModule(
            shallow_channels, shallow_channels, 3, stride=2, padding=1, norm_cfg=norm_cfg, act_cfg=act_cfg
        )
        self.downsample.depthwise_conv.conv.__class__ = StridedDepthwise

    def forward(self, deep: Tensor, middle: Tensor, shallow: Tensor) -> Tensor:
        return concatenate([self.upsample(deep), middle, self.downsample(shallow)])

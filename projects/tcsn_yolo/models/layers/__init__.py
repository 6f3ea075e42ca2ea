"""The paper's layers."""

from .change_encoder import ChangeEncoder
from .cross_attention import CrossAttention
from .depthwise import StridedDepthwise
from .folded_conv import FoldedConvModule
from .narrow_maps import DenseCSPLayer
from .soft_pool import SoftPool2d
from .trident_fusion import TridentFusion

__all__ = [
    "ChangeEncoder",
    "CrossAttention",
    "DenseCSPLayer",
    "FoldedConvModule",
    "SoftPool2d",
    "StridedDepthwise",
    "TridentFusion",
]

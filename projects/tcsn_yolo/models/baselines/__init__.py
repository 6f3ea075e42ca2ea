"""The models that the paper compares with."""

from .ciou_loss import CIoULoss
from .detr import SmokeDETR
from .tph_head import TPHHead
from .tph_neck import TPHYOLO, TPHNeck, TPHPlusNeck

__all__ = ["TPHYOLO", "CIoULoss", "SmokeDETR", "TPHHead", "TPHNeck", "TPHPlusNeck"]

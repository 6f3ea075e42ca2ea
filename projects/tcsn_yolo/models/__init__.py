"""The networks and losses, as MMYOLO registry entries. They import nothing else from this package."""

from .assigner import SmallBoxAssigner
from .backbone import TCSNBackbone
from .detector import TCSNYOLO
from .head import TCSNHead, TCSNHeadModule
from .losses import CIoULoss, NWDLoss
from .neck import TCSNNeck
from .preprocessor import FramePreprocessor
from .temporal import TemporalBackbone, TemporalYOLO

__all__ = [
    "TCSNYOLO",
    "CIoULoss",
    "FramePreprocessor",
    "NWDLoss",
    "SmallBoxAssigner",
    "TCSNBackbone",
    "TCSNHead",
    "TCSNHeadModule",
    "TCSNNeck",
    "TemporalBackbone",
    "TemporalYOLO",
]

"""The networks and losses, as MMYOLO registry entries."""

from .assigner import SmallBoxAssigner
from .backbone import TCSNBackbone
from .detector import TCSNYOLO
from .head import TCSNHead, TCSNHeadModule
from .losses import NWDLoss
from .neck import TCSNNeck
from .preprocessor import FramePreprocessor
from .temporal import TemporalBackbone, TemporalYOLO

__all__ = [
    "TCSNYOLO",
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

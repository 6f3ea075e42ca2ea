"""The hooks that the configs install."""

from tcsn_yolo.engine.hooks.anchors import AnchorFitHook
from tcsn_yolo.engine.hooks.checkpoint import SafeCheckpointHook
from tcsn_yolo.engine.hooks.cuda_graphs import CudaGraphHook
from tcsn_yolo.engine.hooks.history import HistoryHook
from tcsn_yolo.engine.hooks.progress import ProgressHook
from tcsn_yolo.engine.hooks.repeatable import RepeatableHook
from tcsn_yolo.engine.hooks.statistics import FrozenStatisticsHook
from tcsn_yolo.engine.hooks.teacher import TeacherHook
from tcsn_yolo.engine.hooks.time_limit import TimeLimitHook

__all__ = [
    "AnchorFitHook",
    "CudaGraphHook",
    "FrozenStatisticsHook",
    "HistoryHook",
    "ProgressHook",
    "RepeatableHook",
    "SafeCheckpointHook",
    "TeacherHook",
    "TimeLimitHook",
]

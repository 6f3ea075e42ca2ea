"""The data sets, samplers and transforms, as MMYOLO registry entries."""

from tcsn_yolo.datasets.collate import stack_frames
from tcsn_yolo.datasets.dataset import SmokeDataset
from tcsn_yolo.datasets.disturbances import Disturb
from tcsn_yolo.datasets.pasting import PasteSmoke
from tcsn_yolo.datasets.samplers import SameSizeBatchSampler, SeededSampler
from tcsn_yolo.datasets.scenes import ForgetHistory, KeepColours, RandomView, Recolour, RoundPlanes
from tcsn_yolo.datasets.sequences import AddHistory, LoadPlanes, PlumeDataset, SequenceDataset
from tcsn_yolo.datasets.transforms import (
    Letterbox,
    LoadBoxes,
    LoadFrame,
    Mirror,
    PaperAugmentation,
)

__all__ = [
    "AddHistory",
    "Disturb",
    "ForgetHistory",
    "KeepColours",
    "Letterbox",
    "LoadBoxes",
    "LoadFrame",
    "LoadPlanes",
    "Mirror",
    "PaperAugmentation",
    "PasteSmoke",
    "PlumeDataset",
    "RandomView",
    "Recolour",
    "RoundPlanes",
    "SameSizeBatchSampler",
    "SeededSampler",
    "SequenceDataset",
    "SmokeDataset",
    "stack_frames",
]

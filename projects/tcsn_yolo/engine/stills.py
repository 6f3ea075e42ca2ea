"""A temporal model trains on its frames' history unless it is asked for stills."""

from itertools import pairwise
from pathlib import Path
from typing import Any

from mmengine import Config

from tcsn_yolo.data.frames import frames_of
from tcsn_yolo.data.histories import in_sequences
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine import config
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.history import LONGEST_GAP_SECONDS, YOUNGEST_SECONDS

_TEMPORAL = "SequenceDataset"


def use_stills(cfg: Config) -> None:
    for dataset in config.datasets(cfg):
        if config.kind(dataset) == _TEMPORAL:
            dataset.history = False


def check_times(dataset: Any) -> None:
    """Without this, a model would unlearn its use of history, and miss fires once it has some."""
    if config.kind(dataset) != _TEMPORAL or not dataset.get("history", True):
        return
    prepared = PreparedSet(Path(dataset.data_root))
    for sequence in in_sequences(frames_of(prepared, dataset.split, *dataset.get("more_splits", ()))):
        gaps = (later - earlier for (earlier, _), (later, _) in pairwise(sequence))
        if sum(gap for gap in gaps if gap <= LONGEST_GAP_SECONDS) >= YOUNGEST_SECONDS:
            return
    raise UserError(
        f"This model compares each frame with its camera's earlier ones, but {prepared.root} has no training "
        "frames with times some minutes apart. Run `tcsn-yolo prepare` on images whose names "
        f"(north_20240701_120030.jpg) or EXIF data state the time, or fill in camera and unix_time in "
        f"{prepared.frames_file}. Or add --no-history, for a model of single images."
    )

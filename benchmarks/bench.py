"""Times us and the peers in turn, on the same files and cores, and judges each target (docs/performance.md).

DATA holds the prepared sets afm-v1 and hpwren, and figlib, a sequence of large frames with its box list.
The exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest import mock

import batch_inference
import checkpoint_speed
import frame_profile
import inference_speed
import part_costs
import scaling
import snapshots
import streams
import training_speed
from subsets import subset
from timing import Verdict, call, judge_lead, print_table

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.files import WORK_ROOT


@contextmanager
def two_cores() -> Iterator[None]:
    """Child processes inherit the limits."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    with mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES="", OMP_NUM_THREADS="2"):
        yield
    os.sched_setaffinity(0, cores)


def has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()


class Rows:
    """Each public method measures some rows."""

    def __init__(self, data: Path, rounds: int) -> None:
        self.stills, self.sequences = PreparedSet(data / "afm-v1"), PreparedSet(data / "hpwren")
        self.stills.read("train")
        self.camera = (self.sequences.image_dir / self.sequences.read("test").images[0].file).parent
        self.large, self.rounds, self.cache = data / "figlib", rounds, (WORK_ROOT / "bench").resolve()

    def predict(self) -> list[Verdict]:
        return inference_speed.small_frames(self.sequences, self.cache, self.rounds)

    def checkpoint(self) -> list[Verdict]:
        return checkpoint_speed.measure(self.sequences, self.cache, self.rounds)

    def large_frames(self) -> list[Verdict]:
        return inference_speed.large_frames(self.large, self.sequences, self.cache, self.rounds)

    def profile(self) -> list[Verdict]:
        folders = {"640 × 480": self.camera, "3072 × 2048": next(self.large.rglob("*.jpg")).parent}
        frame_profile.show({name: call(frame_profile.profile, folder=one) for name, one in folders.items()})
        return []

    def snapshots(self) -> list[Verdict]:
        return snapshots.measure(self.sequences)

    def streams(self) -> list[Verdict]:
        return streams.measure(self.sequences, self.cache)

    def scale(self) -> list[Verdict]:
        return scaling.measure(self.stills, self.sequences)

    def parts(self) -> list[Verdict]:
        return [part_costs.measure(self.stills.root)]

    def training(self) -> list[Verdict]:
        with tempfile.TemporaryDirectory() as scratch:
            few = subset(self.stills, Path(scratch, "afm-v1"), train=4 * training_speed.BATCH, val=2, test=2)
            leads = training_speed.leads(few.root, "n", self.rounds)
        return [judge_lead("Training YOLOv8n, over the fastest peer", leads, 3)]

    def gpu(self) -> list[Verdict]:
        if not call(has_gpu):
            return [Verdict("Size L on a GPU: training and batch inference", "≥ 2x", "no GPU", None)]
        training = training_speed.leads(self.stills.root, "l", self.rounds)
        return [
            judge_lead("Training YOLOv8l on a GPU, over the fastest peer", training, 2),
            *batch_inference.measure(self.stills.root, "l", batch=16, rounds=21),
        ]


def main() -> int:
    names = [name for name in vars(Rows) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--rows", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=2, help="of the races against peers")
    args = parser.parse_args()
    try:
        rows = Rows(args.data.resolve(), args.rounds)
    except UserError as error:
        raise SystemExit(f"{error}\n\n{__doc__}") from None
    verdicts: list[Verdict] = []
    for name in args.rows:
        with nullcontext() if name == "gpu" else two_cores():
            verdicts += getattr(rows, name)()
    words = {True: "met", False: "**missed**", None: "not measured"}
    print_table(
        "Work", ["Target", "Measured", ""], [(*verdict[:3], words[verdict.is_met]) for verdict in verdicts]
    )
    return int(any(verdict.is_met is False for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())

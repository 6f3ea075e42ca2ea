"""Compares the sizes at which to search a sequence of large frames, by a box list that covers them.

python benchmarks/large_frames.py figlib 384 384,768 384,1152 3072
"""

import argparse
import tempfile
from pathlib import Path

import tcsn_yolo
from tcsn_yolo.alarms.evidence import THRESHOLD, WEAKEST_SCORE
from tcsn_yolo.cli import main as command
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.evaluation.alarm_replay import judge, look


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="what `tcsn-yolo prepare` takes")
    parser.add_argument("sizes", nargs="+")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = PreparedSet(Path(scratch, "set"))
        command(["prepare", args.source, "--split=test", f"--out={data.root}"])
        for sizes in args.sizes:
            detector = tcsn_yolo.load(min_score=WEAKEST_SCORE, sizes=list(map(int, sizes.split(","))))
            seen = look(detector, data, "test")
            hits = others = labelled = 0
            for sequence, results in seen:
                for (seconds, row), result in zip(sequence.frames, results, strict=True):
                    on_plume = sequence.on_plume(
                        seconds, row, result.found.above(detector.info.min_score).boxes
                    )
                    labelled += row.label == "smoke"
                    hits += row.label == "smoke" and on_plume.any()
                    others += (~on_plume).sum()
            alarms = judge(seen, THRESHOLD)
            print(
                f"{sizes}: plume in {hits} of {labelled} labelled frames, {others} other boxes; "
                f"alarm after {list(alarms.minutes.values())} minutes, {len(alarms.false_alarms)} false",
                flush=True,
            )


if __name__ == "__main__":
    main()

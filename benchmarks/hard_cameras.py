"""Replays a prepared set's sequences as patrolling, shaking and slow cameras would give them.

python benchmarks/hard_cameras.py hpwren
"""

import argparse
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from timing import print_table

import tcsn_yolo
from tcsn_yolo.alarms.events import Alarm, StatusEvent
from tcsn_yolo.alarms.evidence import WEAKEST_SCORE
from tcsn_yolo.alarms.monitor import Monitor
from tcsn_yolo.data.prepared import SPLITS, PreparedSet
from tcsn_yolo.evaluation.fires import FireSequence, median_minutes, sequences_of
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.media.images import read_image
from tcsn_yolo.workers import map_ahead


@dataclass(frozen=True)
class Trial:
    dwell: int = 0
    """Minutes at each preset of a patrol over all sequences. 1 sees each once a minute; 0 is no patrol."""
    shift: float = 0.0
    """The most that a frame, or with a patrol a visit, lies off along each axis, as a share of the width."""
    turn: float = 0.0
    every: int = 1
    """Minutes between frames."""

    def shows(self, preset: int, presets: int, minute: int) -> bool:
        if self.dwell > 1:
            return minute // self.dwell % presets == preset
        return minute % self.every == 0


TRIALS = {
    "steady": Trial(),
    "patrol": Trial(dwell=1),
    "patrol, 2% off": Trial(dwell=1, shift=0.02),
    "3 minutes a preset": Trial(dwell=3),
    "3 minutes, 2% off": Trial(dwell=3, shift=0.02),
    "shake": Trial(shift=0.01, turn=0.3),
    "every 5 minutes": Trial(every=5),
    "every 15 minutes": Trial(every=15),
}


@dataclass
class Result:
    shown: dict[str, list[float]] = field(default_factory=dict)
    """For each sequence, the minutes from ignition of the frames that the camera gave."""
    alarms: dict[str, float] = field(default_factory=dict)
    false_alarms: int = 0
    repeated_alarms: int = 0
    state_changes: int = 0
    views: set[str | None] = field(default_factory=set)


def follow(
    detector: Detector, folder: Path, sequences: Sequence[FireSequence], trial: Trial, result: Result
) -> None:
    """One camera that shows all these sequences, each from its first frame."""
    schedule = []
    for preset, sequence in enumerate(sequences):
        start = sequence.frames[0][0]
        for seconds, row in sequence.frames:
            minute = round((seconds - start) / 60)
            if trial.shows(preset, len(sequences), minute):
                within = 60 * preset / len(sequences) if trial.dwell == 1 else 0
                at = 60 * minute + within if trial.dwell else seconds - start
                schedule.append((at, preset, minute // max(trial.dwell, 1), seconds, row))
    camera, monitor = detector.camera(), Monitor("camera", detector.classes)
    for at, preset, visit, seconds, row in sorted(schedule, key=lambda item: item[:2]):
        sequence, pixels = sequences[preset], read_image(folder / row.file)
        height, width = pixels.shape[:2]
        across, down, turn = np.random.default_rng([abs(sequence.frames[0][0]), visit]).uniform(-1, 1, 3)
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), turn * trial.turn, 1)
        matrix[:, 2] += np.array([across, down]) * trial.shift * width
        if trial.shift or trial.turn:
            pixels = cv2.warpAffine(
                pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
            )
        look, minutes = camera.look(pixels, at), (row.offset_s or 0) / 60
        result.views.add(look.view)
        result.shown.setdefault(sequence.name, []).append(minutes)
        for event in monitor.replay(look, row.file):
            result.state_changes += isinstance(event, StatusEvent)
            if isinstance(event, Alarm):
                box = cv2.transform(np.reshape(event.box, (1, 2, 2)), cv2.invertAffineTransform(matrix))
                if (hit := sequence.on_plume(seconds, row, box.reshape(1, 4))) is None:
                    continue
                result.false_alarms += not hit[0]
                if hit[0]:
                    result.repeated_alarms += sequence.name in result.alarms
                    result.alarms.setdefault(sequence.name, minutes)


def run(detector: Detector, folder: Path, sequences: Sequence[FireSequence], trial: Trial) -> Result:
    result = Result()
    for group in [sequences] if trial.dwell else [[sequence] for sequence in sequences]:
        follow(detector, folder, group, trial, result)
    return result


def show(results: dict[str, Result], fires: Sequence[str]) -> None:
    """A fire's frames late count from the first one shown at or after the steady camera's alarm."""
    steady = results["steady"]

    def late(result: Result, fire: str) -> float:
        due, came = steady.alarms.get(fire, math.inf), result.alarms.get(fire, math.inf)
        return sum(due <= minutes < came for minutes in result.shown.get(fire, []))

    def cell(result: Result, fire: str) -> str:
        if fire not in result.alarms:
            return "missed"
        return f"{result.alarms[fire]:.0f}" + (f" (+{late(result, fire)})" if late(result, fire) else "")

    def row(title: str, value: Callable[[Result], object]) -> tuple[str, ...]:
        return (title, *(str(value(result)) for result in results.values()))

    def median(result: Result) -> str:
        minutes = median_minutes(result.alarms.get(fire) for fire in fires)
        return "-" if minutes is None else f"{minutes:.1f}"

    rows = [(fire, *(cell(result, fire) for result in results.values())) for fire in fires]
    rows += [
        row("Fires found", lambda result: sum(fire in result.alarms for fire in fires)),
        row("Median minutes", median),
        row("False alarms", lambda result: result.false_alarms),
        row("Repeated alarms", lambda result: result.repeated_alarms),
        row("Changes of state", lambda result: result.state_changes),
        row("Views", lambda result: len(result.views)),
    ]
    print_table("Minutes from ignition (+frames late)", list(results), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a prepared set")
    parser.add_argument("--split", choices=SPLITS, default="test")
    parser.add_argument("--model", default="smoke_n")
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=list(TRIALS))
    args = parser.parse_args()
    prepared = PreparedSet(args.data)
    sequences = sequences_of(prepared, args.split)
    detector = tcsn_yolo.load(args.model, min_score=WEAKEST_SCORE)
    names = list(dict.fromkeys(["steady", *args.trials]))
    results = map_ahead(lambda name: run(detector, prepared.image_dir, sequences, TRIALS[name]), names)
    show(dict(zip(names, results, strict=True)), [fire.name for fire in sequences if fire.is_timed_fire])


if __name__ == "__main__":
    main()

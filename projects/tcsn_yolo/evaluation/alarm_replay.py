"""Replaying a set's sequences through `watch`'s logic, and judging its alarms. No torch."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tcsn_yolo.alarms.events import Alarm
from tcsn_yolo.alarms.health import DOWN_SECONDS
from tcsn_yolo.alarms.monitor import Monitor
from tcsn_yolo.data.frames import Frame
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.evaluation.fires import FireSequence, describe_delays, median_minutes, sequences_of
from tcsn_yolo.evaluation.rates import poisson_interval
from tcsn_yolo.files import write_json
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.inference.look import Look
from tcsn_yolo.workers import map_ahead

Seen = list[tuple[FireSequence, list[Look]]]
"""Each sequence with a look for each frame."""

_CURVE = [step / 20 for step in range(2, 15)]


@dataclass(frozen=True)
class Outcome:
    threshold: float
    minutes: dict[str, float | None]
    """For each fire, from ignition to the first alarm on it. None if it was missed."""
    false_alarms: list[str]
    repeated_alarms: int
    camera_days: float
    """The time in which a false alarm could be told from a true one."""

    @property
    def found(self) -> int:
        return sum(delay is not None for delay in self.minutes.values())

    @property
    def false_alarms_a_day(self) -> float:
        return len(self.false_alarms) / self.camera_days if self.camera_days else 0.0

    def describe_rate(self) -> str:
        """The false alarms a camera-day, with their 95% interval."""
        if not self.camera_days:
            return "-"
        low, high = (count / self.camera_days for count in poisson_interval(len(self.false_alarms)))
        return f"{self.false_alarms_a_day:.1f} ({low:.1f} to {high:.1f})"


def look(detector: Detector, prepared: PreparedSet, split: str) -> Seen:
    if not (sequences := sequences_of(prepared, split)):
        raise UserError(f"{prepared.frames_file} gives no frames of the {split} split a camera and a time.")

    def follow(sequence: FireSequence) -> list[Look]:
        camera = detector.camera()
        return [camera.look(prepared.image_dir / row.file, at) for at, row in sequence.frames]

    return list(zip(sequences, map_ahead(follow, sequences), strict=True))


def judge(seen: Seen, threshold: float) -> Outcome:
    minutes: dict[str, float | None] = {}
    false_alarms: list[Frame] = []
    repeats, judged_seconds = 0, 0.0
    for sequence, looks in seen:
        labels = {label for one in looks for label in one.found.labels.tolist()}
        monitor = Monitor(sequence.name, [""] * (max(labels, default=0) + 1), threshold=threshold)
        on_plume: list[Frame] = []
        for (seconds, row), one in zip(sequence.frames, looks, strict=True):
            for event in monitor.replay(one, row.file):
                hit = sequence.on_plume(seconds, row, [event.box]) if isinstance(event, Alarm) else None
                if hit is not None:
                    (on_plume if hit[0] else false_alarms).append(row)
        repeats += len(on_plume[1:])
        if sequence.is_timed_fire:
            offsets = [row.offset_s for row in on_plume if row.offset_s is not None and row.offset_s >= 0]
            minutes[sequence.name] = offsets[0] / 60 if offsets else None
        judged_seconds += sum(
            min(later - earlier, DOWN_SECONDS)
            for (earlier, _), (later, row) in pairwise(sequence.frames)
            if sequence.on_plume(later, row, []) is not None
        )
    return Outcome(threshold, minutes, [row.file for row in false_alarms], repeats, judged_seconds / 86400)


def report(seen: Seen, threshold: float, folder: Path) -> None:
    """Prints the trade-off and the results at `threshold`, and writes replay.json and trade_off.png."""
    outcomes = [judge(seen, value) for value in sorted({*_CURVE, threshold})]
    chosen = next(outcome for outcome in outcomes if outcome.threshold == threshold)
    table = Table(
        "threshold", "fires found", "median minutes", "false alarms", "a camera-day (95%)", "repeats"
    )
    for outcome in outcomes:
        table.add_row(
            f"{outcome.threshold:.2f}{' <' * (outcome is chosen)}",
            f"{outcome.found} of {len(outcome.minutes)}",
            _minutes(median_minutes(outcome.minutes.values())),
            str(len(outcome.false_alarms)),
            outcome.describe_rate(),
            str(outcome.repeated_alarms),
        )
    Console().print(table)
    hours = 24 * chosen.camera_days
    print(f"At {threshold:g}, over {hours:.1f} camera-hours: {describe_delays(chosen.minutes)}")
    for file in chosen.false_alarms:
        print(f"  false alarm: {file}")
    write_json(folder / "replay.json", [asdict(outcome) for outcome in outcomes])
    if find_spec("matplotlib") and find_spec("pycocotools"):
        _plot(outcomes, folder / "trade_off.png")
        print(f"replay.json and trade_off.png are in {folder}")
    else:
        print(f"replay.json is in {folder}. The full install also draws trade_off.png.")


def _minutes(delay: float | None) -> str:
    return "-" if delay is None else f"{delay:.1f}"


def _plot(outcomes: Iterable[Outcome], path: Path) -> None:
    from matplotlib.figure import Figure

    from tcsn_yolo.evaluation.plots import save_figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    # Thresholds with one result share a point, named for the highest.
    points = {
        (outcome.false_alarms_a_day, delay): f"{outcome.threshold:g} ({outcome.found})"
        for outcome in outcomes
        if (delay := median_minutes(outcome.minutes.values())) is not None
    }
    axes.plot([x for x, _ in points], [y for _, y in points], "o-", label="threshold (fires found)")
    for point, text in points.items():
        axes.annotate(text, point, (4, 2), textcoords="offset points", size=8, rotation=35)
    axes.margins(0.12)
    axes.set(xlabel="false alarms a camera-day", ylabel="median minutes from ignition", ylim=(0, None))
    save_figure(figure, path)

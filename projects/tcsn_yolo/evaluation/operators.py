"""What a camera operator asks of single frames: recall at few false alarms, by camera, and how soon."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tcsn_yolo.data.frames import Frame
from tcsn_yolo.detections import touching
from tcsn_yolo.evaluation.coco import NO_BOXES, ScoredFrame, evaluate
from tcsn_yolo.evaluation.fires import median_minutes, read_sequences

RECALL = "operator/recall_at_1_percent"
FALSE_ALARM_SHARE = 0.01


class CameraResult(NamedTuple):
    smoke_frames: int
    clear_frames: int
    ap50: float
    recall: float
    false_alarm_frames: int


@dataclass(frozen=True)
class OperatorResults:
    threshold: float
    """The score that at most 1% of the clear frames exceed. Everything else here counts scores above it."""
    overall: CameraResult
    cameras: dict[str, CameraResult]
    minutes: dict[str, float | None]
    """For each fire, from ignition to the first detection on it. None if it was missed."""
    misses: list[ScoredFrame]
    false_alarms: list[ScoredFrame]
    """Like `misses`, the worst of each sequence, worst first."""

    def metrics(self) -> dict[str, float]:
        values = {RECALL: self.overall.recall, "operator/threshold": self.threshold}
        if self.minutes:
            values["operator/fires"] = len(self.minutes)
            values["operator/fires_found"] = sum(delay is not None for delay in self.minutes.values())
        if (median := median_minutes(self.minutes.values())) is not None:
            values["operator/median_minutes"] = median
        return values


def top_score(frame: ScoredFrame) -> float:
    return float(frame.found.scores.max(initial=0))


def smoke_score(frame: ScoredFrame) -> float:
    """The best score of a detection that overlaps a labelled box."""
    hits = touching(frame.found.boxes, [box.corners for box in frame.truth.boxes])
    return float(frame.found.scores[hits].max(initial=0))


def judge(
    scored: Sequence[ScoredFrame], rows: Sequence[Frame], classes: Sequence[str]
) -> OperatorResults | None:
    """None unless there are both clear frames and smoke. `rows` are from frames.csv."""
    by_file = {frame.truth.file: frame for frame in scored}
    row_of = {row.file: row for row in rows if row.file in by_file}
    smoke = [by_file[file] for file in row_of if by_file[file].truth.boxes]
    clear = [
        by_file[file]
        for file, row in row_of.items()
        if row.label == "clear" and not by_file[file].truth.boxes
    ]
    if not (smoke and clear):
        return None
    smoke.sort(key=smoke_score)
    clear.sort(key=top_score, reverse=True)
    threshold = top_score(clear[int(FALSE_ALARM_SHARE * len(clear))])

    def result(camera: str | None) -> CameraResult:
        own_smoke, own_clear = (
            [frame for frame in group if camera in (None, row_of[frame.truth.file].camera)]
            for group in (smoke, clear)
        )
        hits = sum(smoke_score(frame) > threshold for frame in own_smoke)
        return CameraResult(
            len(own_smoke),
            len(own_clear),
            evaluate(own_smoke, classes, threshold)[0]["bbox_mAP_50"] if own_smoke else NO_BOXES,
            hits / len(own_smoke) if own_smoke else NO_BOXES,
            sum(top_score(frame) > threshold for frame in own_clear),
        )

    def one_of_each_sequence(frames: list[ScoredFrame]) -> list[ScoredFrame]:
        first: dict[str, ScoredFrame] = {}
        for frame in frames:
            first.setdefault(row_of[frame.truth.file].sequence or frame.truth.file, frame)
        return list(first.values())

    cameras = sorted({row.camera for row in row_of.values() if row.camera})
    return OperatorResults(
        threshold,
        result(None),
        {camera: result(camera) for camera in cameras},
        _minutes(by_file, list(row_of.values()), threshold),
        one_of_each_sequence(smoke),
        one_of_each_sequence(clear),
    )


def _minutes(by_file: dict[str, ScoredFrame], rows: list[Frame], threshold: float) -> dict[str, float | None]:
    minutes: dict[str, float | None] = {}
    for fire in read_sequences(rows, {file: frame.truth for file, frame in by_file.items()}):
        if fire.is_timed_fire:
            minutes[fire.name] = None
            for seconds, row in fire.frames:
                found = by_file[row.file].found
                hits = fire.on_plume(seconds, row, found.boxes[found.scores > threshold])
                if row.offset_s is not None and row.offset_s >= 0 and hits is not None and hits.any():
                    minutes[fire.name] = row.offset_s / 60
                    break
    return minutes

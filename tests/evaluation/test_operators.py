from pathlib import Path

import numpy as np
import pytest
from tests.sequences import red_detector
from tests.training import read_json

from tcsn_yolo.data.frames import Frame
from tcsn_yolo.data.prepared import Box, LabelledImage, PreparedSet
from tcsn_yolo.detections import Detections
from tcsn_yolo.evaluation import alarm_replay
from tcsn_yolo.evaluation.coco import AP50, ScoredFrame
from tcsn_yolo.evaluation.operators import RECALL, judge
from tcsn_yolo.evaluation.scoring import score_detector

PLUME, ELSEWHERE = (10, 10, 30, 30), (60, 60, 80, 80)


def frame(fire, minute, label, box, score):
    file = f"{fire}/{minute}"
    truth = LabelledImage(file, 100, 100, (Box("smoke", *PLUME),) * (label == "smoke"))
    found = Detections(np.array([box], np.float32), np.array([score]), np.array([0]))
    row = Frame(file=file, sequence=fire, camera=fire, offset_s=60 * minute, label=label, split="test")
    return ScoredFrame(Path(file), truth, found), row


def test_recall_cameras_and_delays_with_a_missed_fire():
    frames = [frame("a", -n, "clear", ELSEWHERE, n / 400) for n in range(1, 201)]
    frames += [
        frame("a", 1, "unlabelled", ELSEWHERE, 0.9),
        frame("a", 2, "unlabelled", PLUME, 0.6),
        frame("a", 3, "smoke", (25, 25, 50, 50), 0.496),
        frame("a", 4, "smoke", PLUME, 0.495),
        frame("b", 5, "smoke", ELSEWHERE, 0.9),
        frame("c", 8, "smoke", PLUME, 0.9),
    ]
    results = judge(*zip(*frames, strict=True), ["smoke"])
    # Two of the 200 clear frames exceed it.
    assert results.threshold == 0.495
    assert results.minutes == {"a": 2, "b": None, "c": 8}
    assert results.metrics()[RECALL] == 0.5
    assert results.metrics()["operator/median_minutes"] == 8
    assert {name: (row.recall, row.false_alarm_frames) for name, row in results.cameras.items()} == {
        "a": (0.5, 2),
        "b": (0, 0),
        "c": (1, 0),
    }
    assert [worst.truth.file for worst in (results.misses[0], results.false_alarms[0])] == ["b/5", "a/-200"]


def test_a_detector_is_scored_like_a_checkpoint(sequence_set, tmp_path):
    metrics = score_detector(red_detector(), PreparedSet(sequence_set), "test", tmp_path).metrics
    assert (
        metrics[AP50] == pytest.approx(1) and metrics[RECALL] == 1 and metrics["operator/median_minutes"] == 0
    )


def test_the_replay_tells_true_alarms_from_false_ones(sequence_set, tmp_path):
    prepared = PreparedSet(sequence_set)
    seen = alarm_replay.look(red_detector(), prepared, "test")
    assert alarm_replay.judge(seen, 0.35).minutes == {"test fire": 1}
    assert alarm_replay.judge(seen, 0.35).false_alarms == []
    assert alarm_replay.judge(seen, 0.95).minutes == {"test fire": None}

    always = red_detector(
        lambda *_: (np.array([[90, 5, 120, 25]], np.float32), np.array([[0.9]], np.float32))
    )
    outcome = alarm_replay.judge(alarm_replay.look(always, prepared, "test"), 0.35)
    assert (outcome.found, len(outcome.false_alarms)) == (0, 1)
    assert outcome.false_alarms_a_day == pytest.approx(24 * 60 / 11)

    alarm_replay.report(seen, 0.33, tmp_path)
    assert 0.33 in [row["threshold"] for row in read_json(tmp_path / "replay.json")]

"""Holds smoke_n to the figures of docs/model_card.md."""

import json

import pytest

import tcsn_yolo
from tcsn_yolo.alarms.evidence import THRESHOLD
from tcsn_yolo.cli import main
from tcsn_yolo.data.frames import frames_of
from tcsn_yolo.data.prepared import LabelledImage, PreparedSet
from tcsn_yolo.detections import touching
from tcsn_yolo.evaluation import alarm_replay, report
from tcsn_yolo.evaluation.coco import ScoredFrame
from tcsn_yolo.evaluation.fires import median_minutes

pytestmark = pytest.mark.real_data


@pytest.fixture(scope="module")
def hpwren(real_data):
    return PreparedSet(real_data / "hpwren")


@pytest.fixture(scope="module")
def seen(hpwren):
    return alarm_replay.look(tcsn_yolo.load(min_score=0.001), hpwren, "test")


def test_smoke_n_raises_its_published_alarms(seen):
    outcome = alarm_replay.judge(seen, THRESHOLD)
    assert (outcome.found, outcome.false_alarms) == (7, [])
    assert median_minutes(outcome.minutes.values()) <= 8.5


def test_smoke_n_finds_its_published_boxes(seen, hpwren, tmp_path):
    labelled = {image.file: image for image in hpwren.read("test").images}
    listed, unlisted = [], []
    for fire, looks in seen:
        for (_, row), look in zip(fire.frames, looks, strict=True):
            truth = labelled.get(row.file, LabelledImage(row.file, 640, 480))
            frame = ScoredFrame(hpwren.image_dir / row.file, truth, look.found)
            (listed if row.file in labelled else unlisted).append(frame)
    result = report.TestReport(tmp_path, ["smoke"], listed, unlisted, frames_of(hpwren, "test"), 0.25)
    assert result.metrics["coco/bbox_mAP_50"] == pytest.approx(0.560, abs=0.015)
    assert result.operators.overall.recall == pytest.approx(0.862, abs=0.03)


def test_a_small_plume_in_native_frames_raises_one_alarm(real_data, tmp_path, capsys):
    assert main(["watch", str(real_data / "figlib"), "--once", "--out", str(tmp_path)]) == 0
    events = map(json.loads, capsys.readouterr().out.splitlines())
    (alarm,) = (event for event in events if event["event"] == "alarm")
    assert touching(alarm["box"], [0, 922, 117, 1032]).all()
    assert 0 < alarm["time"] - 1569442402 <= 7 * 60

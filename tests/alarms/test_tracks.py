import numpy as np
import pytest

from tcsn_yolo.alarms.tracks import Tracker
from tcsn_yolo.detections import Detections

LEFT, RIGHT = (10, 10, 30, 30), (70, 10, 90, 30)


def events(frames, step=60, score=0.7):
    tracker, result = Tracker(0.35), []
    for number, boxes in enumerate(frames):
        found = Detections(np.reshape(boxes, (-1, 4)), np.full(len(boxes), score), np.zeros(len(boxes), int))
        result += [(change.event, number * step) for change in tracker.update(found, number * step)]
    return result


def test_a_growing_flickering_plume_in_pieces_alarms_once_and_clears():
    frames = [[(10, 10, 30 + 5 * n, 30), (12, 12, 20, 20)] if n % 7 != 6 else [] for n in range(30)]
    assert events([[]] + frames + [[]] * 12) == [("alarm", 120), ("cleared", 40 * 60)]


def test_two_plumes_are_two_alarms_and_a_new_fire_is_another():
    kinds = [event for event, _ in events([[LEFT, RIGHT]] * 4 + [[]] * 11 + [[LEFT]] * 4)]
    assert kinds == ["alarm", "alarm", "cleared", "cleared", "alarm"]


@pytest.mark.parametrize("step", [0.04, 60, 3600])
def test_one_frame_is_never_an_alarm(step):
    assert events([[], [LEFT], [], [], [], [], [RIGHT], []], step, score=1.0) == []


def test_weak_detections_never_alarm():
    assert events([[LEFT]] * 100, score=0.3) == []


def test_video_alarms_as_soon_as_a_frame_a_minute():
    ((_, slow),), ((_, fast),) = (events([[LEFT]] * int(300 / step), step) for step in (60, 0.5))
    assert slow - 60 < fast <= slow


def test_an_outage_does_not_clear_an_alarm():
    assert [event for event, _ in events([[LEFT]] * 3 + [[]] + [[LEFT]] * 3, step=3600)] == ["alarm"]

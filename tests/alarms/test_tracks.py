import pytest
from tests.alarms.looks import LEFT, RIGHT, look, replay


def events(frames, step=60, score=0.7):
    looks = [look(number * step, boxes, score=score) for number, boxes in enumerate(frames)]
    return [(event.kind, event.time) for event in replay(looks)]


def test_a_growing_flickering_plume_in_pieces_alarms_once_and_clears():
    frames = [[(10, 10, 30 + 5 * n, 30), (12, 12, 20, 20)] if n % 7 != 6 else [] for n in range(30)]
    assert events([[]] + frames + [[]] * 12) == [("alarm", 120), ("cleared", 40 * 60)]


def test_two_plumes_are_two_alarms_and_a_new_fire_is_another():
    kinds = [event for event, _ in events([[LEFT, RIGHT]] * 4 + [[]] * 11 + [[LEFT]] * 4)]
    assert kinds == ["alarm", "alarm", "cleared", "cleared", "alarm"]


def test_a_false_alarm_that_drifts_does_not_swallow_a_fire_elsewhere():
    cloud = [[(10 + 10 * n, 10, 50 + 10 * n, 30)] for n in range(8)]
    fire = [[(95, 10, 125, 30)]] * 4
    alarms = [
        event
        for event in replay([look(60 * n, boxes, score=0.7) for n, boxes in enumerate(cloud + fire)])
        if event.kind == "alarm"
    ]
    assert alarms[0].box[0] < 30 and alarms[-1].box[0] > 70


@pytest.mark.parametrize("step", [0.04, 60, 900])
def test_one_frame_is_never_an_alarm(step):
    assert events([[], [LEFT], [], [], [], [], [RIGHT], []], step, score=1.0) == []


def test_weak_detections_never_alarm():
    assert events([[LEFT]] * 100, score=0.3) == []


def test_video_alarms_as_soon_as_a_frame_a_minute():
    ((_, slow),), ((_, fast),) = (events([[LEFT]] * int(300 / step), step) for step in (60, 0.5))
    assert slow - 60 < fast <= slow


def test_two_slow_frames_without_the_plume_do_not_clear_its_alarm():
    assert [event for event, _ in events([[LEFT]] * 3 + [[]] * 2 + [[LEFT]] * 3, step=900)] == ["alarm"]

import itertools

import pytest

from tcsn_yolo.alarms.evidence import THRESHOLD, add_frame


def frames_to_alarm(score, gap):
    evidence = 0.0
    for count in itertools.islice(itertools.count(1), 3000):
        if (evidence := add_frame(evidence, score, gap)) >= THRESHOLD:
            return count
    return None


@pytest.mark.parametrize("gap", [60, 300, 900])
def test_a_clear_plume_needs_no_more_than_two_frames_and_a_doubtful_one_more(gap):
    assert frames_to_alarm(1.3 * THRESHOLD, gap) == 2
    assert frames_to_alarm(1.03 * THRESHOLD, gap) > 3
    assert frames_to_alarm(0.97 * THRESHOLD, gap) is None


@pytest.mark.parametrize("gap", [0.04, 1, 10])
def test_video_adds_up_as_a_frame_a_minute_does(gap):
    evidence = 0.0
    for _ in range(round(60 / gap)):
        evidence = add_frame(evidence, 0.7, gap)
    assert evidence == pytest.approx(add_frame(0, 0.7, 60))

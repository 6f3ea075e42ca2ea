import math

import numpy as np
import pytest
from tests.sequences import PATCH, view

from tcsn_yolo.inference.history import CHANGE, MOTION, USUAL, History

INSIDE = np.s_[44:52, 44:56]


def follow(frames, times):
    history = History()
    return [history.add(frame, seconds) for frame, seconds in zip(frames, times, strict=True)]


def naive_planes(frames, times):
    """Format 1's planes for the last frame, in float64. Exported models depend on every number here."""

    def gain(frame, reference):
        ratios = np.sort(((frame + 1) / (reference + 1))[::3, ::3].reshape(-1, frame.shape[2]), axis=0)
        return ratios[len(ratios) // 2]

    background = frames[0].astype(np.float64)
    recent, usual = background.mean(2, keepdims=True), np.zeros((96, 128, 1))
    for index, frame in enumerate(np.array(frames[1:], np.float64), 1):
        grey = frame.mean(2, keepdims=True)
        background, recent = background * gain(frame, background), recent * gain(grey, recent)
        change = frame - background
        planes = np.concatenate([frame, change + 114, grey - recent + 114, 6 * usual + 115], axis=2)
        step, known = times[index] - times[index - 1], times[index - 1] - times[0]
        weight = max(1 - math.exp(-step / 1500), step / (known + 2 * step))
        distance = np.abs(change.mean(2, keepdims=True))
        limited = distance if index == 1 else np.minimum(distance, 2 * usual + 1)
        usual = distance / 2 + 0.5 if index == 1 else (1 - weight) * usual + weight * limited
        background = background + weight * change * (limited + 1) / (distance + 1)
        recent = recent + (1 - math.exp(-step / 60)) * (grey - recent)
    return planes.clip(0, 255)


def test_planes_match_a_naive_version():
    times = np.cumsum(np.random.default_rng(0).uniform(20, 120, 40)).tolist()
    frames = [view(0, n, PATCH if n > 30 else None, colour=(170, 170, 170)) for n in range(40)]
    np.testing.assert_allclose(follow(frames, times)[-1], naive_planes(frames, times), atol=0.6)


def test_a_frame_a_minute_is_not_rounded():
    frames, times = [view(0, n) for n in range(20)], range(0, 1200, 60)
    np.testing.assert_allclose(follow(frames, times)[-1], naive_planes(frames, times), atol=0.501)


def test_a_plume_stands_out_for_long_and_a_change_of_exposure_does_not():
    frames = [view(0, n, PATCH if n >= 20 else None, colour=(200, 200, 200)) for n in range(40)]
    frames[-1] = (frames[-1] * 0.8).astype(np.uint8)
    change = follow(frames, range(0, 2400, 60))[-1][..., CHANGE] - 114.0
    assert change[INSIDE].mean() > 35
    assert abs(change[70:].mean()) < 1


def test_history_goes_by_time_not_by_frames():
    def after_ten_minutes(step):
        times = range(0, 1801, step)
        clear, changed = view(), view(patch=PATCH, colour=(150, 150, 150))
        return follow([changed if seconds > 1200 else clear for seconds in times], times)[-1][INSIDE].astype(
            int
        )

    slow, fast = after_ten_minutes(60), after_ten_minutes(2)
    assert np.abs(slow - fast)[..., CHANGE].max() <= 2
    assert np.abs(slow - fast)[..., [MOTION, USUAL]].max() <= 6


@pytest.mark.parametrize(
    ("frame", "seconds"),
    [
        (view(size=(96, 96)), 180),
        (view(), 60),
        (view(), 9000),
    ],
    ids=["another size", "time runs back", "a long gap"],
)
def test_history_restarts(frame, seconds):
    results = follow([view(0, 0), view(0, 1), view(0, 2), frame, frame], [0, 60, 120, seconds, seconds + 60])
    assert [planes is None for planes in results] == [True, False, False, True, False]
    assert (results[-1][..., CHANGE] == 114).all()


def test_the_first_seconds_of_a_video_count_as_still_images():
    assert [planes is None for planes in follow([view()] * 4, [0, 1, 19, 21])] == [True, True, True, False]


def test_a_stream_learns_a_faint_change_in_a_bright_sky_though_history_takes_ten_bytes_a_pixel():
    frames = np.random.default_rng(0).normal(230, 2, (300, 96, 128, 1)).repeat(3, 3)
    frames[150:, :30] += 4
    frames, times, history = frames.round().astype(np.uint8), range(0, 3000, 10), History()
    *_, planes = map(history.add, frames, times, strict=False)
    np.testing.assert_allclose(planes, naive_planes(frames, times), atol=0.8)
    assert sum(array.nbytes for array in history.state()[1].values()) == 10 * 96 * 128


def test_a_history_that_was_stored_in_floats_goes_on():
    history, level = History(), np.full((96, 128), 100.5, np.float32)
    history.restore([0, 60], {"background": np.dstack([level] * 3), "recent": level, "usual": level / 67})
    frame = np.full((96, 128, 3), 100, np.uint8)
    frame[INSIDE] = 130
    assert (history.add(frame, 120)[INSIDE] == [130, 130, 130, 144, 144, 144, 144, 124]).all()

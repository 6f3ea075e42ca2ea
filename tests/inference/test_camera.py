"""Cameras from their pixels to their events, with a stand-in model that needs a true history."""

import io
import json

import cv2
import numpy as np
import pytest
from tests.alarms.looks import kinds, monitor, replay
from tests.sequences import red_detector, view

from tcsn_yolo.inference.history import CHANGE, PLANES
from tcsn_yolo.inference.look import Look
from tcsn_yolo.inference.saved import Saved
from tcsn_yolo.inference.views import MOST_VIEWS

SIZE = (256, 192)
PLUME = (100, 120, 124, 140)
_LANDSCAPES = {}


def find_change(pixels, content, lowest):
    """Whatever is much brighter than its history, which a shifted ridge is too."""
    changed = (pixels[..., CHANGE].min(-1) > 114 + 35).astype(np.uint8)
    x, y, width, height, area = cv2.connectedComponentsWithStats(changed)[2][1:].T
    boxes = np.stack([x, y, x + width, y + height], 1)[area > 30].astype(np.float32)
    return boxes, np.full((len(boxes), 1), 0.9, np.float32)


DETECTOR = red_detector(find_change, history=True, size=SIZE[0])


def frame(place=0, moment=0, plume=None, shift=(0, 0), turn=0.0, light=1.0, fog=0.0):
    if place not in _LANDSCAPES:
        _LANDSCAPES[place] = cv2.GaussianBlur(view(place, size=SIZE).astype(np.float32), (0, 0), 0.8)
    pixels = _LANDSCAPES[place].copy()
    if plume:
        pixels[plume[1] : plume[3], plume[0] : plume[2]] = 235
    matrix = cv2.getRotationMatrix2D((128, 96), turn, 1)
    matrix[:, 2] += shift
    pixels = cv2.warpAffine(pixels, matrix, SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    noise = np.random.default_rng([place, moment]).standard_normal((*SIZE[::-1], 1), np.float32)
    return ((pixels * (1 - fog) + 190 * fog) * light + 2.5 * noise).clip(0, 255).astype(np.uint8)


def grey(pixels):
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def looks(frames, step=60, times=None):
    camera = DETECTOR.camera()
    return [camera.look(pixels, times[n] if times else n * step) for n, pixels in enumerate(frames)]


def fire(count=12, start=6, **options):
    return [frame(0, n, PLUME if n >= start else None, **options) for n in range(count)]


@pytest.fixture(scope="module")
def usual_frame():
    """The frame of `fire` in which a steady camera raises its alarm."""
    (alarm,) = replay(looks(fire()))
    assert alarm.box == pytest.approx(PLUME, abs=1)
    return round(alarm.time / 60)


@pytest.mark.parametrize("off", [0, 0.02])
def test_a_patrol_finds_each_fire_in_its_own_view_and_pixels(off, usual_frame):
    shifts = np.random.default_rng(0).uniform(-off, off, (12, 4, 2)) * SIZE[0]
    frames = [
        frame(place, n, PLUME if n >= 6 and place != 2 else None, shifts[n, place])
        for n in range(12)
        for place in range(4)
    ]
    seen = looks(frames, step=15)
    names = [one.view for one in seen[:4]]
    assert len(set(names)) == 4 and [one.view for one in seen] == names * 12
    events = replay(seen)
    assert [(event.kind, event.view, event.time // 60) for event in events] == [
        ("alarm", names[place], usual_frame) for place in (0, 1, 3)
    ]
    for event, place in zip(events, (0, 1, 3), strict=True):
        assert event.box == pytest.approx(PLUME + np.tile(shifts[usual_frame, place], 2), abs=2)


@pytest.mark.parametrize("offset", [0, 8 * 3600], ids=["the same times", "another zone"])
def test_two_cameras_on_one_source_are_two_views(offset, usual_frame):
    frames = [pixels for n, burning in enumerate(fire()) for pixels in (burning, frame(1, n))]
    times = [60 * n + late for n in range(12) for late in (0, offset)]
    watcher = monitor()
    events = [
        event for n, one in enumerate(looks(frames, times=times)) for event in watcher.saw(one, "", 30 * n)
    ]
    assert [(event.kind, event.time) for event in events] == [("alarm", 60 * usual_frame)]


def test_presets_that_look_alike_are_kept_apart():
    shade = np.linspace(0.7, 1.1, SIZE[0])[:, None]
    frames = [(frame(0, n) * (shade if n % 2 else 1)).clip(0, 255).astype(np.uint8) for n in range(10)]
    first, second, *rest = (one.view for one in looks(frames, step=30))
    assert first != second and rest == [first, second] * 4
    # Minutes apart, it is only the light that changes.
    assert len({one.view for one in looks(frames, step=300)}) == 1


def test_shake_is_measured_and_delays_nothing(usual_frame):
    moves = np.random.default_rng(1).uniform(-1, 1, (12, 3)) * [2.56, 2.56, 0.3]
    moves[0] = 0
    seen = looks([frame(0, n, PLUME if n >= 6 else None, move[:2], move[2]) for n, move in enumerate(moves)])
    for one, (across, down, turn) in zip(seen, moves, strict=True):
        matrix = np.reshape(one.to_view, (2, 3))
        assert matrix @ [128 + across, 96 + down, 1] == pytest.approx([128, 96], abs=0.3)
        assert np.degrees(matrix[1, 0]) == pytest.approx(turn, abs=0.2)
    assert [len(one.found) for one in seen] == [0] * 6 + [1] * 6
    assert [event.time for event in replay(seen)] == [60 * usual_frame]


def test_a_knocked_camera_keeps_its_view_and_masks_and_learns_its_new_margin():
    frames = [frame(0, n, shift=(12 * (n >= 8), 0)) for n in range(40)]
    frames += [frame(0, n, PLUME, shift=(12, 0)) for n in range(40, 44)]
    for pixels in frames[40:]:
        pixels[150:180, 3:10] = 235
    seen = looks(frames)
    (name,) = {one.view for one in seen}
    (alarm,) = replay(seen, view_masks={name: [PLUME]})
    assert alarm.box[1:] == pytest.approx((150, 10, 180), abs=1)
    assert len(replay(seen, view_masks={"another": [PLUME]})) == 2


@pytest.mark.parametrize(
    "change", [{"light": 0.45}, {"light": 1.25}, {"fog": 0.6}, {"plume": (0, 0, 190, 192)}], ids=str
)
def test_sudden_light_fog_and_a_huge_plume_leave_the_view_and_its_history(change):
    camera = DETECTOR.camera()
    frames = [frame(0, n, **(change if n >= 7 else {})) for n in range(10)]
    sightings = [camera.remember(DETECTOR.scale(pixels), 60 * n) for n, pixels in enumerate(frames)]
    assert len({one.look.view for one in sightings}) == 1
    assert all(one.frame.images[0].shape[2] == PLANES for one in sightings[1:])


@pytest.mark.parametrize("minutes", [2, 5, 15, 40])
def test_a_slow_camera_keeps_its_history(minutes, usual_frame):
    events = replay(looks(fire(), step=60 * minutes))
    assert [event.time for event in events if event.kind == "alarm"] == [60 * minutes * usual_frame]


@pytest.mark.parametrize(
    "times",
    [[60 * n + 1500 * (n == 6) for n in range(12)], [60 * n - 1200 * (n >= 6) for n in range(12)]],
    ids=["one stamp ahead", "set back"],
)
def test_a_wrong_clock_costs_no_frame(times, usual_frame):
    watcher = monitor()
    events = [watcher.saw(one, "", 60 * n) for n, one in enumerate(looks(fire(), times=times))]
    assert [(n, kinds(some)) for n, some in enumerate(events) if some] == [(usual_frame, ["alarm"])]


def dusk(night):
    evening = [frame(0, n, light=light) for n, light in enumerate([1, 1, 1, 0.8, 0.6, 0.45, 0.35])]
    return evening + [night(n) for n in range(7, 17)] + [frame(0, 17)]


@pytest.mark.parametrize(
    "night",
    [
        lambda n: np.zeros((*SIZE[::-1], 3), np.uint8),
        lambda n: frame(0, n, light=0.03),
        lambda n: grey(frame(0, n, PLUME, light=0.6)),
    ],
    ids=["black", "noisy", "infrared"],
)
def test_night_is_neither_a_fault_nor_an_alarm(night):
    seen = looks(dusk(night))
    assert kinds(replay(seen)) == ["camera_dark", "camera_up"]
    assert seen[-1].view == seen[0].view


def test_a_monochrome_camera_is_watched():
    assert kinds(replay(looks(map(grey, fire())))) == ["alarm"]


def test_the_morning_after_a_first_night_in_infrared_is_no_alarm():
    night = [grey(frame(0, n, light=0.9)) for n in range(8)]
    for pixels in night:
        pixels[150:180, 20:60] //= 4
    assert replay(looks(night + [frame(0, n) for n in range(8, 14)])) == []


@pytest.mark.parametrize(
    ("blind", "reason"),
    [
        (lambda n: frame(0, n, light=0.03, fog=1), "covered"),
        (lambda n: frame(0, n, fog=1, light=0.6), "covered"),
        (lambda n: frame(0, n % 2), "frozen"),
    ],
    ids=["dark noise", "fog", "two stale frames"],
)
def test_a_blind_camera_says_so(blind, reason):
    frames = [frame(0, n) for n in range(3)] + [blind(n) for n in range(3, 11)] + [frame(0, 11)]
    events = replay(looks(frames))
    assert kinds(events) == ["camera_blind", "camera_up"] and events[0].reason.startswith(reason)


def test_a_frame_in_fog_is_still_searched():
    camera = red_detector(size=SIZE[0]).camera()
    pixels = frame(fog=1)
    pixels[100:106, 100:106] = (0, 0, 255)
    one = camera.look(pixels, 0)
    assert (one.condition, len(one.found)) == ("covered", 1)


def test_a_camera_that_is_never_still_is_blind_and_its_memory_is_bounded():
    camera, rng = DETECTOR.camera(), np.random.default_rng(0)
    pictures = [cv2.resize(rng.integers(60, 255, (48, 64, 3), np.uint8), SIZE) for _ in range(MOST_VIEWS + 8)]
    seen = [camera.look(pixels, 60 * n) for n, pixels in enumerate([frame(0, 0), frame(0, 1), *pictures])]
    (event,) = replay(seen)
    assert event.kind == "camera_blind" and event.reason.startswith("never still")
    assert sum(name.startswith("view") for name in camera.state()) == MOST_VIEWS
    assert camera.look(frame(0, 2), 3000).view == seen[0].view


def test_a_view_is_forgotten_after_a_week():
    def returns(days):
        frames = [frame(0, 0), *(frame(1, n) for n in range(days)), frame(0, 1)]
        seen = looks(frames, step=86400)
        return seen[0].view == seen[-1].view

    assert returns(5) and not returns(8)


def stored(parts):
    def copy(array):
        np.save(file := io.BytesIO(), array, allow_pickle=False)
        return np.load(io.BytesIO(file.getvalue()))

    return {
        name: Saved(revision, json.loads(json.dumps(data)), {key: copy(x) for key, x in arrays.items()})
        for name, (revision, data, arrays) in parts.items()
    }


def test_a_restart_after_every_frame_changes_nothing():
    frames = [frame(n % 2, n, PLUME if 10 <= n < 18 else None, shift=(n % 3, 0)) for n in range(44)]
    frames[21] = frames[19]
    whole = looks(frames, step=30)
    parts, state, events = {}, None, []
    for n, pixels in enumerate(frames):
        camera, watcher = DETECTOR.camera(), monitor()
        camera.restore(parts)
        if state:
            watcher.restore(state)
        one = camera.look(pixels, 30 * n)
        assert one.to_json() == whole[n].to_json()
        events += watcher.replay(Look.from_json(json.loads(json.dumps(one.to_json()))), f"{one.seconds}.jpg")
        # As a store does, write only what has a new revision.
        changed = {
            k: v for k, v in camera.state().items() if k not in parts or parts[k].revision != v.revision
        }
        assert sum(name.startswith("view") for name in changed) <= 1
        parts, state = parts | stored(changed), json.loads(json.dumps(watcher.state()))
    assert kinds(events) == ["alarm", "alarm", "cleared", "cleared"] and events == replay(whole)


def test_later_frames_leave_a_state_as_it_was():
    camera = DETECTOR.camera()
    for n, pixels in enumerate(fire()):
        parts = camera.state()
        before = stored(parts)
        camera.look(pixels, 60 * n)
        np.testing.assert_equal(parts, before)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2), (300, 40)])
def test_frames_of_any_shape_are_taken(shape):
    frames = np.random.default_rng(0).integers(0, 255, (3, *shape, 3), np.uint8)
    assert [one.seconds for one in looks([frame(), *frames])] == [0, 60, 120, 180]

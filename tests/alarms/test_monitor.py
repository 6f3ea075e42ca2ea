import json

import numpy as np
import pytest
from tests.alarms.looks import LEFT, RIGHT, kinds, look, monitor, replay

FIRE = [look(60 * n, [LEFT]) for n in range(4)]


def after_fire(minutes, **options):
    return [look(60 * n, **options) for n in range(4, 4 + minutes)]


@pytest.mark.parametrize(
    ("later", "expected", "reason"),
    [
        ({"view": "south"}, ["lost_sight"], "the view has not returned"),
        ({"condition": "dim"}, ["lost_sight"], "the view is too dim or fogged"),
        ({"condition": "dark"}, ["camera_dark", "lost_sight"], "the camera is dark"),
        ({"condition": "covered"}, ["camera_blind", "lost_sight"], "the camera is blind"),
        ({"condition": "repeated"}, ["camera_blind", "lost_sight"], "the camera is blind"),
    ],
)
def test_an_alarm_that_cannot_be_seen_is_lost_not_cleared(later, expected, reason):
    alarm, *events = replay(FIRE + after_fire(30, **later))
    assert kinds(events) == expected
    assert (events[-1].id, events[-1].view, events[-1].box) == (alarm.id, "north", LEFT)
    assert (events[-1].reason, events[-1].time) == (reason, 14 * 60)


def test_a_plume_in_fog_or_at_dusk_still_alarms():
    for condition in ("covered", "dim"):
        events = replay([look(60 * n, [LEFT], condition=condition) for n in range(30)])
        assert [kind for kind in kinds(events) if not kind.startswith("camera")] == ["alarm"]


def test_a_short_outage_does_not_end_an_alarm():
    watcher = monitor()
    events = replay(FIRE, watcher)
    events += [event for seconds in (190, 200, 210, 220) for event in watcher.failed("HTTP 503", seconds)]
    events += replay(after_fire(5, boxes=[LEFT]), watcher)
    assert kinds(events) == ["alarm", "camera_down", "camera_up"]
    assert (events[1].time, events[1].reason) == (210, "HTTP 503")


def test_an_alarm_lasts_through_the_rounds_of_a_slow_patrol():
    views = [f"preset {n // 3 % 7}" for n in range(150)]
    looks = [look(60 * n, [LEFT] * (n > 20 and view == "preset 0"), view) for n, view in enumerate(views)]
    assert kinds(replay(looks)) == ["alarm"]


def test_events_as_json():
    alarm, cleared, down, up = (event.to_json() for event in replay([*FIRE, *after_fire(10), look(9000)]))
    assert json.loads(json.dumps(alarm)) == {
        "event": "alarm",
        "camera": "mast",
        "time": alarm["time"],
        "id": cleared["id"],
        "view": "north",
        "source": f"{alarm['time']}.jpg",
        "box": list(LEFT),
        "score": 0.7,
        "label": "smoke",
    }
    assert len({alarm["id"], down.pop("id"), up.pop("id")}) == 3
    assert down == {
        "event": "camera_down",
        "camera": "mast",
        "time": 13 * 60 + 300,
        "state": "down",
        "was": "watching",
        "reason": "no new frames",
    }
    assert (up["event"], up["state"], up["was"], up["source"]) == (
        "camera_up",
        "watching",
        "down",
        "9000.jpg",
    )


def test_an_alarm_that_is_made_again_from_an_older_state_keeps_its_id():
    watcher, again = monitor(), monitor()
    assert replay(FIRE[:1], watcher) == []
    again.restore(json.loads(json.dumps(watcher.state())))
    (first,), (second,) = replay(FIRE[1:], watcher), replay(after_fire(4, boxes=[LEFT]), again)
    assert first.id == second.id and first.time != second.time


def test_a_camera_that_was_down_comes_up_after_a_restart():
    watcher, again = monitor(), monitor()
    assert kinds(watcher.tick(0, 5000) + watcher.tick(400, 5400)) == ["camera_down"]
    again.restore(watcher.state())
    assert kinds(again.tick(500, 0) + again.saw(look(501), "", 1)) == ["camera_up"]


@pytest.mark.parametrize(("pace", "patience"), [(0.04, 300), (60, 300), (600, 1800), (900, 2700)])
def test_down_follows_the_pace(pace, patience):
    watcher = monitor()
    assert replay([look(pace * n) for n in range(30)], watcher) == []
    silent = [29 * pace + patience + late for late in (-1, 1)]
    assert [kinds(watcher.tick(seconds, seconds)) for seconds in silent] == [[], ["camera_down"]]


def test_an_uneven_pace_is_no_fault_and_an_outage_is_not_the_pace():
    times = np.cumsum(np.random.default_rng(0).uniform(300, 900, 200)).tolist()
    assert replay(map(look, times)) == []
    times = [60 * n + 1000 * (n // 30) for n in range(90)]
    assert kinds(replay(map(look, times))) == ["camera_down", "camera_up"] * 2


def test_a_night_that_does_not_end_is_a_fault():
    events = replay([look(600 * n, condition="dark") for n in range(200)])
    assert [(event.kind, event.time // 3600) for event in events] == [
        ("camera_dark", 0),
        ("camera_blind", 20),
    ]


def test_one_blank_preset_is_no_fault():
    assert replay([look(60 * n, condition="covered" if n % 4 == 3 else "usable") for n in range(40)]) == []


def test_a_camera_mask_stays_with_the_frame_and_a_view_mask_with_the_view():
    moved = [look(60 * n, [LEFT], to_view=(1, 0, 60, 0, 1, 0)) for n in range(4)]
    options = [
        {"masks": [LEFT]},
        {"masks": [RIGHT]},
        *({"view_masks": {"north": [m]}} for m in (LEFT, RIGHT)),
    ]
    assert [len(replay(moved, **masks)) for masks in options] == [0, 1, 1, 0]


def test_the_state_stays_small():
    watcher = monitor()
    replay([look(10 * n, [LEFT], f"view {n}") for n in range(1000)], watcher)
    assert len(json.dumps(watcher.state())) < 50_000

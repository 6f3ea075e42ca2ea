from dataclasses import replace

import numpy as np
import pytest
from tests.alarms.looks import LEFT, RIGHT, kinds, look, monitor, replay

from tcsn_yolo.alarms.holding import Advice, DrawnMask
from tcsn_yolo.alarms.lessons import Appearance, Lesson, Verdict, in_force, likeness
from tcsn_yolo.inference.second_look import FEATURES

WINDSOCK, PLUME = np.random.default_rng(0).normal(size=(2, 2 * FEATURES)).astype(np.float32)


def showing(minutes, *things, score=0.5, **options):
    """Each thing is a box with its features."""
    boxes, features = zip(*things, strict=True)
    looks = [look(60 * minute, boxes, score=score, **options) for minute in minutes]
    return [replace(one, found=replace(one.found, features=np.array(features))) for one in looks]


def judged(verdict=Verdict.NOT_SMOKE):
    """A monitor whose alarm on the windsock has that verdict, at the third minute."""
    watcher = monitor()
    (alarm,) = replay(showing(range(3), (LEFT, WINDSOCK)), watcher)
    lesson = Lesson(alarm.id, verdict, alarm.view, watcher.appearances[alarm.id])
    (ending,) = watcher.advise(Advice([lesson]), 120)
    assert (ending.kind, ending.id, ending.verdict) == ("cleared", alarm.id, verdict.value)
    return watcher


def test_the_same_thing_is_held_back_and_noted_once_each_time_that_it_comes():
    watcher, thing = judged(), (LEFT, WINDSOCK + 0.2 * PLUME)
    looks = [*showing(range(3, 30), thing), *map(look, range(1800, 2700, 60)), *showing(range(45, 50), thing)]
    events = replay(looks, watcher)
    assert kinds(events) == ["held", "held"]
    assert {event.held_by for event in events} == {watcher.advice.lessons[0].id}
    assert len({event.id for event in events} | {events[0].held_by}) == 3


@pytest.mark.parametrize(
    ("things", "options"),
    [
        ([(LEFT, PLUME)], {}),
        ([(LEFT, WINDSOCK), ((12, 8, 32, 28), PLUME)], {}),
        ([(LEFT, np.r_[WINDSOCK[:FEATURES], PLUME[FEATURES:]])], {}),
        ([(LEFT, 0 * WINDSOCK)], {}),
        ([(LEFT, WINDSOCK[:FEATURES])], {}),
        ([((0, 0, 45, 45), WINDSOCK)], {}),
        ([(LEFT, WINDSOCK)], {"score": 0.9}),
        ([(RIGHT, WINDSOCK)], {}),
        ([(LEFT, WINDSOCK)], {"view": "south"}),
    ],
    ids=["other", "behind", "change", "no look", "no history", "larger", "surer", "elsewhere", "other view"],
)
def test_whatever_differs_alarms_as_soon_as_on_a_camera_without_verdicts(things, options):
    looks = showing(range(3, 9), *things, **options)
    alarms = [event for event in replay(looks, judged()) if event.kind == "alarm"]
    (expected,) = replay([*map(look, (0, 60, 120)), *looks])
    assert [(alarm.time, alarm.box) for alarm in alarms] == [(expected.time, things[-1][0])]


def test_a_plume_that_was_wrongly_judged_alarms_again_however_slowly_it_grows():
    growing = [showing([3 + n], ((10, 10, 30 + n, 30 + n), WINDSOCK))[0] for n in range(30)]
    assert kinds(replay(growing, judged())) == ["held", "alarm"]


def test_a_known_source_may_look_as_it_will_but_not_spread():
    watcher = judged(Verdict.KNOWN_SOURCE)
    assert kinds(replay(showing(range(3, 9), ((5, 0, 45, 30), PLUME), score=0.9), watcher)) == ["held"]
    assert kinds(replay(showing(range(9, 12), ((5, 0, 150, 30), PLUME)), watcher)) == ["alarm"]


def test_what_is_still_there_alarms_when_its_verdict_ends():
    watcher = judged()
    assert watcher.advise(Advice(), 130) == []
    assert kinds(replay(showing(range(3, 6), (LEFT, WINDSOCK)), watcher)) == ["alarm"]


def test_smoke_ends_the_earlier_verdicts_at_its_place_and_not_smoke_needs_features():
    said = [
        ("ended", Verdict.NOT_SMOKE, "north", LEFT, WINDSOCK),
        ("elsewhere", Verdict.NOT_SMOKE, "north", RIGHT, WINDSOCK),
        ("other view", Verdict.KNOWN_SOURCE, "south", LEFT, None),
        ("fire", Verdict.SMOKE, "north", LEFT, PLUME),
        ("later", Verdict.NOT_SMOKE, "north", LEFT, WINDSOCK),
        ("unseen", Verdict.NOT_SMOKE, "north", LEFT, None),
    ]
    lessons = [Lesson(*heading, [Appearance(box, 0.5, features)]) for *heading, box, features in said]
    assert [lesson.id for lesson in in_force(lessons)] == ["elsewhere", "other view", "later"]


def test_a_drawn_mask_stays_with_the_land_of_its_view():
    watcher, moved = monitor(), (1, 0, -60, 0, 1, 0)
    watcher.advise(Advice(masks=[DrawnMask("m", "north", LEFT)]), 0)
    assert replay([look(60 * n, [RIGHT], to_view=moved) for n in range(5)], watcher) == []
    assert kinds(replay([look(60 * n, [LEFT], "south") for n in range(5, 9)], watcher)) == ["alarm"]


def test_likeness_is_the_lesser_cosine():
    first, second = WINDSOCK.tolist(), (WINDSOCK + np.linspace(0, 2, 2 * FEATURES) * PLUME).tolist()
    cosines = [
        sum(a * b for a, b in zip(first[part], second[part], strict=True))
        / (sum(a * a for a in first[part]) * sum(b * b for b in second[part])) ** 0.5
        for part in (slice(FEATURES), slice(FEATURES, None))
    ]
    appearances = (Appearance(LEFT, 1, np.array(row, np.float32)) for row in (first, second))
    assert likeness(*appearances) == pytest.approx(min(cosines), abs=1e-5)

"""A calm camera's frames are searched less often, and its events stay as they are."""

from functools import cache

import numpy as np
import pytest
from tests.alarms.looks import LEFT, kinds, look, monitor
from tests.sequences import PATCH, START, find_red, jpeg, red_detector, view
from tests.service.running import upload, wait_until, watching

from tcsn_yolo.alarms.evidence import THRESHOLD
from tcsn_yolo.service.sources.frames import Frame
from tcsn_yolo.service.sparing import Sparing


@cache
def picture(moment, sign):
    """`.` is calm, `F` a fire, and `b` and `B` the same in another view."""
    return view(int(sign in "bB"), moment, PATCH if sign in "FB" else None)


def follow(story, turn=None, step=10, threshold=THRESHOLD, encode=np.asarray):
    """The events and what the engine was given. Without a `turn`, every frame is searched."""
    searched, events, watcher = [], [], monitor(threshold=threshold)

    def engine(pixels, content, lowest):
        searched.append(pixels)
        return find_red(pixels, content)

    camera = red_detector(engine, history=True).camera()
    sparing = Sparing(camera, threshold, turn or 0)
    for number, sign in enumerate(story):
        frame, seconds = Frame("", encode(picture(number, sign)), 0, 0), number * step
        spare = 0 if turn is None else watcher.seconds_to_spare()
        for one in sparing.looks(frame, frame.scaled(camera.detector), seconds, spare):
            events += [(event.kind, event.time, seconds) for event in watcher.saw(one, "", seconds)]
    return events, searched


@pytest.mark.parametrize("turn", range(3))
@pytest.mark.parametrize("threshold", [0.1, THRESHOLD, 0.6])
@pytest.mark.parametrize(
    "story",
    ["......FFFFFFFF", "......FFFF.FFFFFF", "....BB.BB.BB.BB.BB.BB", "......FFb.FFb.FFbFFFF"],
    ids=["a fire", "that flickers", "a patrol in step with the searches", "a fire just before a turn"],
)
def test_an_alarm_comes_with_the_same_frame(story, threshold, turn):
    events = follow(story, threshold=threshold)[0]
    assert [kind for kind, *_ in events] == ["alarm"]
    assert follow(story, turn, threshold=threshold)[0] == events


@pytest.mark.parametrize("turn", range(3))
def test_what_passes_gets_no_credit_for_frames_that_waited(turn):
    assert follow("......FFFF......", turn)[0] == []


@pytest.mark.parametrize(("step", "searches"), [(1, 4), (10, 4), (30, 10), (60, 10)])
def test_a_calm_camera_is_searched_at_every_third_frame_unless_it_is_slow(step, searches):
    assert len(follow("." * 10, turn=2, step=step)[1]) == searches


@pytest.mark.parametrize("encode", [np.asarray, jpeg])
def test_frames_that_waited_are_searched_with_the_history_that_they_would_have_had(encode):
    all_of_them, (first, _, *rest) = (follow("..FF", turn, encode=encode)[1] for turn in (None, 2))
    np.testing.assert_equal([first, *rest], all_of_them)


def test_no_time_is_spared_near_an_alarm_or_a_fault():
    watcher, hasty = monitor(threshold=0.46), monitor(threshold=0.46, down_after=20)
    for one in (watcher, hasty):
        one.saw(look(0), "", 0)
    assert (watcher.seconds_to_spare(), hasty.seconds_to_spare()) == pytest.approx((36.97, 10), abs=0.01)
    watcher.saw(look(60, [LEFT]), "", 60)
    spare = watcher.seconds_to_spare()
    assert watcher.saw(look(60 + 0.99 * spare, [LEFT], score=1), "", 70) == []
    assert kinds(watcher.saw(look(60 + 1.01 * spare, [LEFT], score=1), "", 70)) == ["alarm"]
    watcher.failed("", 80)
    assert watcher.seconds_to_spare() == 0


def test_watch_spares_searches_and_alarms_on_time(tmp_path, out, output):
    story, searched = "....FFFFF", []
    for number, sign in enumerate(story):
        upload(tmp_path / f"ridge/{START + 10 * number}.jpg", picture(number, sign))
    detector = red_detector(lambda *given: (searched.append(given[0]), find_red(*given))[1])
    with watching(out, tmp_path / "ridge", detector=detector):
        wait_until(output.events)
    assert [(event["event"], event["time"] - START) for event in output.events()] == [("alarm", 80)]
    assert sum(not len(find_red(pixels, None)[0]) for pixels in searched) < story.count(".")

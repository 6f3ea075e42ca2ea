"""Folders that fill up, and the clocks of their cameras."""

import threading
import time
from datetime import UTC, datetime
from itertools import accumulate, islice

import pytest
from tests.sequences import PATCH, START, red_detector, view
from tests.service.running import FIRE, read_settings, upload, upload_fire, wait_until, watching

from tcsn_yolo.errors import UserError
from tcsn_yolo.service.clock import CameraClock
from tcsn_yolo.service.sources import folders
from tcsn_yolo.service.sources.frames import Frame, Skipped
from tcsn_yolo.service.watch import Watcher

MINUTES = [START + 60 * n for n in range(10)]
CLOCKS = {
    "right": MINUTES,
    "one stamp ahead": [*MINUTES[:3], MINUTES[3] + 1500, *MINUTES[4:]],
    "set back": [*MINUTES[:3], *(seconds - 1200 for seconds in MINUTES[3:])],
    "set forward": [*MINUTES[:3], *(seconds + 3600 for seconds in MINUTES[3:])],
    "stopped": [START] * 10,
}


def place(stated, arrived):
    clock = CameraClock("ridge", None)
    return [clock.place(*times) for times in zip(stated, arrived, strict=True)]


@pytest.mark.parametrize("clock", CLOCKS)
def test_time_runs_evenly_and_frames_keep_their_true_dates_whatever_the_clock_does(clock):
    moments = place(CLOCKS[clock], MINUTES)
    assert [moment.seconds for moment in moments] == MINUTES
    assert [moment.taken for moment in moments] == pytest.approx(
        MINUTES, abs=120 if clock == "stopped" else 0
    )


@pytest.mark.parametrize("hours", [-8, 5.5])
def test_names_in_another_zone_are_dated_by_their_arrival(hours):
    moments = place([seconds + 3600 * hours for seconds in MINUTES], MINUTES)
    assert [moment.taken for moment in moments[1:]] == MINUTES[1:]


def test_frames_that_come_late_in_a_batch_keep_their_own_times():
    assert place(MINUTES, [START + 9000 + n / 10 for n in range(10)]) == [(time, time) for time in MINUTES]


def test_a_real_outage_and_a_patrols_uneven_steps_are_believed():
    times = list(accumulate([START, 5, 5, 300, 5, 5, 300, 7200, 5]))
    assert place(times, times) == [(time, time) for time in times]


def test_names_that_tell_only_the_minute_do_not_speed_time_up():
    arrived = range(START, START + 300, 10)
    assert [
        moment.seconds for moment in place([time // 60 * 60 for time in arrived], arrived)
    ] == pytest.approx(arrived, abs=60)


def test_files_without_times_that_were_copied_together_count_as_a_minute_apart():
    assert [moment.seconds for moment in place([None] * 10, [START] * 10)] == MINUTES


@pytest.mark.parametrize("clock", ["one stamp ahead", "set back"])
def test_a_wrong_stamp_costs_a_live_fire_no_frame(clock, tmp_path, out, output):
    (tmp_path / "ridge").mkdir()
    detector, looks = red_detector(), []
    find = detector.find
    detector.find = lambda frame: (looks.append(1), find(frame))[1]
    with watching(out, tmp_path / "ridge", detector=detector):
        for n, patch in enumerate([None, *FIRE]):
            upload(tmp_path / f"ridge/{CLOCKS[clock][n]}.jpg", view(0, n, patch))
            wait_until(lambda: len(looks) == n + 1)  # noqa: B023
    assert output.kinds() == ["alarm"]


def test_an_alarm_from_names_in_another_zone_is_dated_now(tmp_path, out, output):
    now = time.time()
    for n, patch in enumerate(FIRE):
        written = now - 60 * (len(FIRE) - n)
        name = f"{datetime.fromtimestamp(written - 8 * 3600, UTC):%Y%m%d_%H%M%S}.jpg"
        upload(tmp_path / "ridge" / name, view(0, n, patch), written)
    with watching(out, tmp_path / "ridge", "--timezone=UTC"):
        wait_until(output.events)
    assert now - 400 < output.events("alarm")[0]["time"] < now and "--timezone" in output.log()


@pytest.mark.parametrize("name", ["{camera}/{{}}.jpg", "{camera}_{{}}.jpg", "{camera}/{camera}_{{}}.jpg"])
def test_cameras_that_begin_to_share_an_empty_folder_are_told_apart(name, tmp_path, out, output):
    (tmp_path / "uploads").mkdir()
    with watching(out, tmp_path / "uploads"):
        for minute in range(len(FIRE)):
            for number, camera in enumerate(["north", "east"]):
                upload_fire(tmp_path / "uploads", [minute], name.format(camera=camera), number)
                time.sleep(0.03)
        wait_until(lambda: len(output.events()) == 2)
    assert sorted(event["camera"] for event in output.events("alarm")) == ["uploads/east", "uploads/north"]


def test_one_camera_of_a_folder_goes_down_alone(tmp_path, out, output):
    for camera in ("north", "east"):
        upload_fire(tmp_path / "uploads" / camera, [0])
    with watching(out, tmp_path / "uploads", "--down-after=1"):
        moments = iter(range(1, 10_000))
        wait_until(
            lambda: (
                upload_fire(tmp_path / "uploads/east", [next(moments)], patches=[None] * 10_000)
                and output.kinds("uploads/north")
            )
        )
    assert output.kinds("uploads/north") == ["camera_down"]


def test_a_folder_that_never_gets_a_frame_goes_down(tmp_path, out, output):
    (tmp_path / "ridge").mkdir()
    with watching(out, tmp_path / "ridge", "--down-after=0.05"):
        wait_until(output.events)
    assert output.kinds("ridge") == ["camera_down"]


def test_a_half_written_file_is_waited_for_and_holds_up_no_other_camera(tmp_path, out, output):
    frames = upload_fire(tmp_path / "uploads/north", range(8))
    upload_fire(tmp_path / "uploads/east", range(8))
    whole = frames[1].read_bytes()
    frames[1].write_bytes(whole[:2000])
    with watching(tmp_path / "uploads/out", tmp_path / "uploads"):
        wait_until(output.events)
        assert output.kinds("uploads/north") == []
        frames[1].write_bytes(whole)
        wait_until(lambda: output.kinds("uploads/north"))
    assert output.kinds() == ["alarm"] * 2 and "truncated" not in output.log()


def test_a_copy_as_latest_is_no_second_frame(tmp_path, out):
    upload_fire(tmp_path, range(2))
    feed = (
        item
        for item in folders.Folder(tmp_path, out, None).frames(threading.Event())
        if isinstance(item, Frame)
    )
    assert [frame.stated for frame in islice(feed, 2)] == MINUTES[:2]
    upload(tmp_path / "latest.jpg", view(0, 1))
    upload(tmp_path / f"{int(time.time()) + 60}.jpg", view(0, 2))
    assert not next(feed).source.endswith("latest.jpg")


def test_a_folder_that_is_too_far_behind_skips_to_its_newest_frames(tmp_path, out, monkeypatch):
    monkeypatch.setattr(folders, "CATCH_UP_SECONDS", -1)
    files = upload_fire(tmp_path, range(25), patches=[PATCH] * 25)
    feed = folders.Folder(tmp_path, out, None).frames(threading.Event())
    skipped, *frames = islice((item for item in feed if isinstance(item, Frame | Skipped)), 11)
    assert skipped == Skipped(15) and [frame.source for frame in frames] == list(map(str, files[15:]))


def test_a_folder_cannot_be_its_own_out(tmp_path):
    with pytest.raises(UserError, match="its own alarms"):
        Watcher(red_detector(), read_settings(tmp_path, "--out", tmp_path)).run()

"""`watch --once`."""

import os
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from tests.sequences import PATCH, START, jpeg, red_detector, view, write_camera
from tests.service.running import FIRE, read_settings, replay, upload, upload_fire

from tcsn_yolo.media.video import VideoWriter
from tcsn_yolo.service.sources.recordings import recordings
from tcsn_yolo.service.watch import Watcher


def write_video(path, patches, rate):
    with VideoWriter(path, rate) as writer:
        for number, patch in enumerate(patches):
            writer.write(number / rate, view(0, number, patch))
    return path


def test_a_replay_alarms_once_with_a_picture_and_clean_frames_and_clears(tmp_path, out, output):
    frames = write_camera(tmp_path / "ridge", FIRE + [None] * 13)
    assert replay(out, tmp_path / "ridge") == 0
    alarm, cleared = output.events()
    assert (alarm["event"], alarm["camera"], alarm["label"]) == ("alarm", "ridge", "smoke")
    assert alarm["source"] == str(frames[int(alarm["time"] - START) // 60])
    assert alarm["box"] == pytest.approx(PATCH, abs=1) and alarm["score"] == 0.9
    assert (cleared["event"], cleared["id"], cleared["time"]) == ("cleared", alarm["id"], START + 17 * 60)
    assert cv2.imread(alarm["picture"]).shape == (1258, 1080, 3)
    kept = sorted(out.glob(f"frames/*{alarm['id']}/*"))
    assert [file.read_bytes() for file in kept] == [file.read_bytes() for file in frames[:17]]


def test_a_second_replay_gives_the_same_events(tmp_path, out, output):
    write_camera(tmp_path / "ridge", FIRE)
    assert replay(out, tmp_path / "ridge") == replay(out, tmp_path / "ridge") == 0
    first, second = output.events()
    assert first == second


def test_a_mask_silences_only_its_own_camera(tmp_path, out, output):
    write_camera(tmp_path / "frames", FIRE)
    replay(out, *(f"{name}={tmp_path / 'frames'}" for name in "ab"), "--mask=a=30,30,70,70")
    assert [event["camera"] for event in output.events()] == ["b"]


@pytest.mark.parametrize(
    "name", ["{camera}/{{}}.jpg", "{camera}_{{}}.jpg", "{camera}/2019/06/08/cam_{{}}.jpg"]
)
def test_subfolders_and_prefixes_are_cameras_with_their_own_masks(name, tmp_path, out, output):
    for number, camera in enumerate(["north", "east", "south"]):
        upload_fire(tmp_path / "uploads", range(8), name.format(camera=camera), number)
    assert replay(out, tmp_path / "uploads", "--mask=uploads/south=0,0,128,96") == 0
    assert sorted(event["camera"] for event in output.events()) == ["uploads/east", "uploads/north"]


def test_names_to_the_minute_are_read_in_the_given_zone(tmp_path, out, output):
    for minute, patch in enumerate(FIRE):
        upload(tmp_path / f"ridge/2019-08-13_14-2{minute}.jpg", view(0, minute, patch))
    assert replay(out, tmp_path / "ridge", "--timezone=America/Los_Angeles") == 0
    (alarm,) = output.events()
    assert f"{datetime.fromtimestamp(alarm['time'], UTC):%d %H:%M}" == f"13 21:{alarm['source'][-6:-4]}"


def test_files_without_times_that_were_written_a_second_apart_alarm(tmp_path, out, output):
    for number, patch in enumerate(FIRE):
        upload(tmp_path / f"ridge/img{number:03}.jpg", view(0, number, patch), START + number)
    assert replay(out, tmp_path / "ridge") == 0 and output.kinds() == ["alarm"]


def test_a_time_lapse_asks_for_its_interval_and_alarms_with_it(tmp_path, out, output):
    video = write_video(tmp_path / "lapse.mp4", FIRE, rate=25)
    assert replay(out, video) == 1 and "--interval" in output.log() and output.events() == []
    assert replay(out, video, "--interval=60") == 0 and output.kinds() == ["alarm"]


def test_ordinary_video_is_looked_at_every_ten_seconds(tmp_path, out):
    video = write_video(tmp_path / "long.mp4", [None] * 100, rate=0.5)
    (recording,) = recordings(video, read_settings(video, "--once").sources[0], out).values()
    assert [frame.stated for frame in recording] == pytest.approx(range(0, 200, 10), abs=2)


def test_an_unreadable_file_is_named_and_the_rest_is_watched(tmp_path, out, output):
    frames = write_camera(tmp_path / "ridge", FIRE)
    frames[0].write_bytes(jpeg(view())[:900])
    assert replay(out, tmp_path / "ridge") == 1
    assert frames[0].name in output.log() and output.kinds() == ["alarm"]


def test_a_folder_whose_name_is_not_unicode_alarms(tmp_path, out, output):
    write_camera(tmp_path / os.fsdecode(b"cr\xeate"), FIRE)
    assert replay(out, tmp_path / os.fsdecode(b"cr\xeate")) == 0 and output.kinds() == ["alarm"]


@pytest.mark.real_data
def test_three_days_of_a_slow_webcam_give_few_changes_of_state(real_data, out, output):
    def nothing(pixels, content, lowest):
        return np.zeros((0, 4), np.float32), np.zeros((0, 1), np.float32)

    settings = read_settings(real_data / "webcam", "--once", "--out", out)
    assert Watcher(red_detector(nothing, size=384), settings).run()
    assert "camera_dark" in output.kinds() and len(output.kinds()) < 10

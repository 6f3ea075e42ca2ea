"""One fire, as cameras and people name and store it, gives `watch --once` an alarm or a message."""

import json
import logging
import os
import time

import pytest
from tests.sequences import PATCH, START, jpeg, red_detector, view
from tests.videos import write_video

from tcsn_yolo.cli import main, options
from tcsn_yolo.service.sources.folders import Folder

FRAMES = [view(0, minute, PATCH if minute >= 5 else None) for minute in range(12)]


@pytest.fixture
def watch(tmp_path, monkeypatch, capfd):
    """Returns the exit status, the alarms' times and the messages."""
    monkeypatch.setattr(options, "load_model", lambda *_, **__: red_detector())
    (tmp_path / "in").mkdir()

    def run(*extra):
        status = main(["watch", "--once", str(tmp_path / "in"), "--out", str(tmp_path / "out"), *extra])
        output = capfd.readouterr()
        events = map(json.loads, output.out.splitlines())
        return status, [event["time"] for event in events if event["event"] == "alarm"], output.err

    return run


@pytest.mark.parametrize("pattern", ["%Y-%m-%d_%H-%M", "cam_1402938475_%Y%m%d_%H%M%S", "img%M"])
def test_the_fire_is_found_and_dated_under_any_name(tmp_path, watch, pattern):
    for minute, pixels in enumerate(FRAMES):
        file = tmp_path / "in" / time.strftime(f"{pattern}.jpg", time.gmtime(START + 3600 + 60 * minute))
        file.write_bytes(jpeg(pixels))
        os.utime(file, (START + minute,) * 2)
    status, (alarm,), messages = watch("--timezone", "UTC+1")
    assert status == 0 and START + 300 < alarm < START + 720
    assert ("--interval" in messages) == pattern.startswith("img")


def test_a_time_lapse_asks_for_its_interval_and_then_alarms(tmp_path, watch):
    write_video(tmp_path / "in/fire.MTS", FRAMES, kind="mpegts")
    status, alarms, messages = watch()
    assert (status, alarms) == (1, []) and "--interval" in messages
    status, (alarm,), _ = watch("--interval", "60")
    assert status == 0 and 300 < alarm < 720


def test_pictures_that_are_not_read_are_named(tmp_path, watch, caplog, monkeypatch):
    # Caught at its source, as watches in other tests reroute the package's log.
    monkeypatch.setattr(logging.getLogger(Folder.__module__), "handlers", [caplog.handler])
    caplog.set_level(logging.WARNING, Folder.__module__)
    (tmp_path / "in/a.heic").write_bytes(b"")
    assert Folder(tmp_path / "in", tmp_path / "out", None).listing() == {}
    assert "1 .heic files are not watched" in caplog.text
    status, _, messages = watch()
    assert status == 1 and "a.heic: HEIC files are not read" in messages

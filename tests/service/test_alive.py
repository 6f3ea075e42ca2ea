"""Overload, the heartbeat, and systemd."""

import errno
import itertools
import socket
import threading
import time
from collections import Counter

import pytest
from tests.sequences import find_red, jpeg, red_detector, view
from tests.service.running import read_settings, upload_fire, wait_until, watching
from tests.service.servers import Receiver, serve

from tcsn_yolo.service import load, vitals, watch
from tcsn_yolo.service.notifiers.webhook import Webhook
from tcsn_yolo.service.store import writer


@pytest.fixture
def beats(monkeypatch):
    """The option for a heartbeat, and its beats so far."""
    monkeypatch.setattr(vitals, "BEAT_SECONDS", 0.02)
    paths = []
    with serve(lambda request: (paths.append(request.path), (200, b""))[1]) as host:
        yield f"--heartbeat=http://{host}/s3cret", paths


def stops_beating(output, beats, part):
    message = f"held back by {part}"
    wait_until(lambda: message in output.log())
    count, warnings = len(beats), output.log().count(message)
    wait_until(lambda: output.log().count(message) > warnings + 2)
    return len(beats) == count


def test_overload_is_reported_shared_evenly_and_ends(out, output, monkeypatch):
    monkeypatch.setattr(watch, "cores", lambda: 1)
    monkeypatch.setattr(load, "WINDOW_SECONDS", 0.3)
    monkeypatch.setattr(load, "CALM_SECONDS", 0.3)
    looks, moments, is_over = Counter(), itertools.count(), threading.Event()

    def camera(request):
        looks[request.path] += not is_over.is_set()
        return (503, b"") if is_over.is_set() else (200, jpeg(view(0, next(moments))))

    slow = red_detector(lambda *inputs: (time.sleep(0.05), find_red(*inputs))[1])
    with (
        serve(camera) as host,
        watching(out, *(f"http://{host}/{n}" for n in range(6)), "--interval=0.05", detector=slow),
    ):
        wait_until(lambda: output.events("overloaded") and looks.total() > 30)
        is_over.set()
        wait_until(lambda: output.events("overload_ended"))
    (event,) = output.events("overloaded")
    assert event["camera"] == "*" and event["share"] < 0.5 and "--interval" in event["reason"]
    assert len(looks) == 6 and max(looks.values()) - min(looks.values()) <= 2


def test_a_few_missed_looks_are_no_overload():
    meter = load.Load(False, 0)
    for second, (made, missed) in zip(itertools.count(10, 10), [(100, 10), (1, 2), (0, 0)]):
        meter.count(made, missed)
        assert meter.tick(second, second) == []


def test_the_heartbeat_stops_while_a_receiver_fails(tmp_path, out, output, beats):
    (tmp_path / "ridge").mkdir()
    (option, paths), receiver = beats, Receiver(503)
    with serve(receiver) as host, watching(out, tmp_path / "ridge", option, f"--webhook=http://{host}"):
        wait_until(lambda: len(paths) > 2)
        upload_fire(tmp_path / "ridge", range(8))
        assert stops_beating(output, paths, "Webhook 1")
        receiver.status, count = 200, len(paths)
        wait_until(lambda: len(paths) > count)
    assert "s3cret" not in output.log()


def test_the_heartbeat_stops_while_frames_cannot_be_saved(tmp_path, out, output, beats, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writer, "PROBE_SECONDS", 0.02)
    upload_fire(tmp_path / "ridge", [0])
    option, paths = beats
    with monkeypatch.context() as disk:
        disk.setattr(writer, "probe", full)
        disk.setattr(writer, "atomic_path", full)
        with watching(out, tmp_path / "ridge", option):
            assert stops_beating(output, paths, "Saving frames")
            disk.undo()
            count = len(paths)
            wait_until(lambda: len(paths) > count)


def test_the_heartbeat_stops_while_a_look_hangs(tmp_path, out, output, beats, monkeypatch):
    monkeypatch.setattr(vitals, "STUCK_SECONDS", 0.1)
    upload_fire(tmp_path / "ridge", [0])
    (option, paths), release = beats, threading.Event()
    hung = red_detector(lambda *inputs: (release.wait(), find_red(*inputs))[1])
    with watching(out, tmp_path / "ridge", option, detector=hung):
        try:
            assert stops_beating(output, paths, "Looking at frames")
        finally:
            release.set()


def test_a_part_that_dies_ends_the_service_and_its_event_is_kept(tmp_path, out, output, monkeypatch):
    upload_fire(tmp_path / "ridge", range(8))
    receiver = Receiver()
    with serve(receiver) as host:
        arguments = tmp_path / "ridge", f"--webhook=http://{host}"
        with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
            broken.setattr(Webhook, "send", lambda *_: 1 / 0)
            watch.Watcher(red_detector(), read_settings(*arguments, "--out", out)).run()
        with watching(out, *arguments):
            wait_until(receiver.kinds)
    assert receiver.kinds() == ["alarm"]


def test_a_camera_whose_looks_crash_goes_down(tmp_path, out, output):
    upload_fire(tmp_path / "ridge", range(3))
    with watching(out, tmp_path / "ridge", detector=red_detector(lambda *_: 1 / 0)):
        wait_until(output.events)
    assert "ZeroDivisionError" in output.events("camera_down")[0]["reason"]


def test_systemd_is_told_that_the_watch_is_ready_and_alive(tmp_path_factory, out, output, monkeypatch):
    folder = tmp_path_factory.mktemp("n")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("NOTIFY_SOCKET", "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("socket")
        systemd.settimeout(60)
        with watching(out, folder):
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]

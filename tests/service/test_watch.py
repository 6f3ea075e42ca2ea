import base64
import itertools
import json
import threading
import time

import cv2
import pytest
from tests.sequences import PATCH, START, jpeg, view, write_camera
from tests.service.servers import Output, serve, wait_until, watching

from tcsn_yolo.cli import main

FIRE = [None] * 2 + [PATCH] * 4


@pytest.fixture
def output(capsys):
    return Output(capsys)


def replay(out, *sources, **options):
    with watching(out, *sources, once=True, **options) as watcher:
        return watcher


def test_a_replay_alarms_once_with_a_picture_and_clears(tmp_path, output):
    frames = write_camera(tmp_path / "ridge", FIRE + [None] * 11)
    replay(tmp_path / "out", tmp_path / "ridge")
    alarm, cleared = output.events()
    assert cv2.imread(alarm.pop("picture")).shape == (96, 128, 3)
    assert alarm.pop("id") == cleared["id"] and alarm.pop("view") == cleared["view"]
    assert alarm == {
        "event": "alarm",
        "camera": "ridge",
        "source": str(frames[3]),
        "time": START + 180,
        "box": pytest.approx(PATCH, abs=1),
        "score": 0.9,
        "label": "smoke",
    }
    assert (cleared["event"], cleared["time"]) == ("cleared", START + 15 * 60)


def test_a_mask_silences_only_its_own_camera(tmp_path, output):
    write_camera(tmp_path / "frames", FIRE)
    replay(tmp_path / "out", *(f"{name}={tmp_path / 'frames'}" for name in "ab"), masks=["a=30,30,70,70"])
    assert [event["camera"] for event in output.events()] == ["b"]


def test_a_frozen_picture_is_a_fault_even_with_a_running_clock(tmp_path, output):
    frames = write_camera(tmp_path / "ridge", [None] * 12)
    for number, path in enumerate(frames[2:11]):
        pixels = view(patch=PATCH)
        pixels[:3, : 5 * number] = 255
        path.write_bytes(jpeg(pixels))
    replay(tmp_path / "out", tmp_path / "ridge")
    assert output.kinds() == ["camera_blind", "camera_up"]
    down, up = output.events()
    assert (down["event"], down["time"], up["event"]) == ("camera_blind", START + 420, "camera_up")
    assert "frozen" in down["reason"]


def test_a_live_frozen_camera_goes_down_without_an_alarm(tmp_path, output):
    frozen = jpeg(view(patch=PATCH))
    settings = dict(interval=0.01, down_after=1, threshold=1e-6)
    with serve(lambda _: (200, frozen)) as host, watching(tmp_path, f"http://{host}/", **settings):
        wait_until(output.events)
    assert [(event["event"], event["reason"][:6]) for event in output.events()] == [
        ("camera_blind", "frozen")
    ]


def test_a_stopped_clock_is_a_fault(tmp_path, output):
    (tmp_path / "ridge").mkdir()
    for moment in range(3):
        (tmp_path / f"ridge/{START}_{'abc'[moment]}.jpg").write_bytes(jpeg(view(0, moment, PATCH)))
    with watching(tmp_path / "out", tmp_path / "ridge", down_after=1.5):
        wait_until(output.events)
    assert [event["reason"] for event in output.events()] == ["frozen: the time does not change"]


def test_a_snapshot_camera_fails_and_returns_and_its_password_never_shows(tmp_path, output):
    moments, state = itertools.count(), {"works": False}

    def camera(request):
        if request.headers["Authorization"] != "Basic " + base64.b64encode(b"admin:s3cret@").decode():
            return 401, b"", ("WWW-Authenticate", 'Basic realm="camera"')
        return (200, jpeg(view(0, next(moments), PATCH))) if state["works"] else (503, b"")

    with serve(camera) as host:
        address = f"http://admin:s3cret%40@{host}/s3cret.jpg?password=s3cret"
        with watching(tmp_path, address, interval=0.01, threshold=1e-6):
            wait_until(output.events)
            state["works"] = True
            wait_until(lambda: "alarm" in output.kinds())
    assert output.kinds() == ["camera_down", "camera_up", "alarm"]
    assert output.events()[0]["reason"] == "HTTP 503"
    assert "s3cret" not in output.out + output.err + str(list(tmp_path.iterdir()))


def test_a_hung_camera_holds_up_no_other(tmp_path, output):
    release, moments = threading.Event(), itertools.count()
    with (
        serve(lambda _: (release.wait(), (500, b""))[1]) as hung,
        serve(lambda _: (200, jpeg(view(0, next(moments), PATCH)))) as good,
    ):
        sources = [f"hung=http://{hung}"] * 5 + [f"good=http://{good}"]
        with watching(tmp_path, *sources, interval=0.01, threshold=1e-6, down_after=2):
            wait_until(lambda: output.kinds("good") and output.kinds("hung"))
            release.set()
    assert (output.kinds("good"), output.kinds("hung")) == (["alarm"], ["camera_down"])


def test_a_dead_stream_goes_down_and_ffmpeg_shows_no_password(tmp_path, capfd):
    output = Output(capfd)
    with serve(lambda _: (400, b"")) as host, watching(tmp_path, f"rtsp://a:s3cret@{host}/x", interval=0.01):
        wait_until(output.events)
    assert output.kinds() == ["camera_down"]
    assert "s3cret" not in output.out + output.err


def test_a_half_written_file_is_waited_for(tmp_path, output):
    frames = write_camera(tmp_path / "ridge", FIRE[:4])
    whole = frames[3].read_bytes()
    frames[3].write_bytes(whole[:2000])
    with watching(tmp_path / "ridge/out", tmp_path / "ridge"):
        time.sleep(0.7)
        frames[3].write_bytes(whole)
        wait_until(output.events)
    assert [(event["event"], event["source"]) for event in output.events()] == [("alarm", str(frames[3]))]
    assert output.err == ""


def test_events_outlive_a_webhook_that_is_down_across_a_restart(tmp_path, output):
    write_camera(tmp_path / "fire", FIRE + [None] * 11)
    write_camera(tmp_path / "calm", [None])
    received, statuses = [], iter([])

    def webhook(request):
        if (status := next(statuses, 503)) == 200:
            received.append(json.loads(request.body))
        return status, b"", ("Location", "/elsewhere")

    with serve(webhook) as host:
        replay(tmp_path / "out", tmp_path / "fire", webhook=f"http://{host}/s3cret")
        assert received == []
        statuses = iter([302, 200, 200])
        with watching(tmp_path / "out", tmp_path / "calm", webhook=f"http://{host}/s3cret"):
            wait_until(lambda: len(received) == 2)
    assert [{**event, "id": 0} for event in received] == [{**event, "id": 0} for event in output.events()]
    assert "2 events wait" in output.err and "s3cret" not in output.err
    assert list((tmp_path / "out/outbox").iterdir()) == []


def test_a_refused_event_is_kept_and_blocks_no_other(tmp_path, output):
    write_camera(tmp_path / "fire", FIRE + [None] * 11)
    with serve(lambda request: (422 if b'"alarm"' in request.body else 204, b"")) as host:
        replay(tmp_path / "out", tmp_path / "fire", webhook=f"http://{host}")
    (kept,) = (tmp_path / "out/outbox").iterdir()
    assert kept.name.startswith("refused-") and json.loads(kept.read_text())["event"] == "alarm"


def test_an_alarm_is_raised_even_if_its_picture_cannot_be_saved(tmp_path, output):
    write_camera(tmp_path / "fire", FIRE)
    (tmp_path / "out").write_text("a file")
    replay(tmp_path / "out", tmp_path / "fire")
    assert output.kinds() == ["alarm"] and "not saved" in output.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rtsp://a:s3cret/x@127.0.0.1"], "%2F"),
        (["a:s3cret@127.0.0.1/x"], "not a folder"),
        (["ftp://a:s3cret@127.0.0.1"], "must begin with"),
        (["http://a:s3cret@127.0.0.1", "--once"], "is live"),
        (["a=.", "b=.", "--mask", "1,1,2,2"], "camera's name"),
        ([".", "--mask", "5,1,2,2"], "left,top,right,bottom"),
    ],
)
def test_bad_arguments_are_refused_without_showing_a_password(arguments, message, capsys):
    assert main(["watch", *arguments]) == 1
    error = capsys.readouterr().err
    assert message in error and "s3cret" not in error

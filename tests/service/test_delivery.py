"""Events reach every receiver, whatever the others, the log and the disk do."""

import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from tests.sequences import write_camera
from tests.service.running import FIRE, process, replay, upload_fire, wait_until, watching
from tests.service.servers import BASIC, LOGIN, Receiver, drip, serve

from tcsn_yolo.service import dispatch, requests
from tcsn_yolo.service.store import database, outbox
from tcsn_yolo.service.vitals import Vitals

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full, or a limit on files")
# As release 0.3.0 wrote them.
FORMAT_1 = {
    "000000000002-5f0c6f6a0d3e4c3f8a1b2c3d4e5f6a7b.json": b'{"event": "alarm", "camera": "ridge", "time": '
    b'1560000180, "source": "ridge/1560000180_+00180.jpg", "box": [40.0, 40.0, 60.0, 56.0], "score": 0.9, '
    b'"label": "smoke", "picture": "out/ridge_1560000180_1.jpg", "id": "5f0c6f6a0d3e4c3f8a1b2c3d4e5f6a7b"}',
    "000000000010-0a1b2c3d4e5f4a7b8c9d0e1f2a3b4c5d.json": b'{"event": "camera_down", "camera": "ridge", '
    b'"time": 1560000600.0, "reason": "no new frames", "id": "0a1b2c3d4e5f4a7b8c9d0e1f2a3b4c5d"}',
}


@pytest.fixture
def fire(tmp_path):
    """An alarm and its end."""
    write_camera(tmp_path / "fire", FIRE + [None] * 11)
    return tmp_path / "fire"


@pytest.fixture
def calm(tmp_path):
    write_camera(tmp_path / "calm", [None] * 4)
    return tmp_path / "calm"


def holds(message, event):
    return message.items() >= event.items()


def test_every_webhook_gets_every_event_and_a_dead_one_holds_up_none(fire, out, output):
    first, second, release = Receiver(), Receiver(), threading.Event()
    with (
        serve(lambda _: (release.wait(), (200, b""))[1]) as hung,
        serve(first) as one,
        serve(second) as two,
        watching(out, fire, *(f"--webhook=http://{host}/" for host in (hung, one, two, two))),
    ):
        wait_until(lambda: len(first.events) == len(second.events) == len(output.events()) == 2)
        release.set()
    assert first.events == second.events and all(map(holds, first.events, output.events(), strict=False))


def test_slack_and_discord_get_words_in_which_a_name_stays_text(tmp_path, out, output):
    write_camera(tmp_path / "<!channel> @everyone", FIRE)
    receiver = Receiver()

    def chat(request):
        is_fine = request.headers["Authorization"] == BASIC and json.loads(request.body).keys() >= {
            "text",
            "content",
        }
        return receiver(request) if is_fine else (400, b"")

    with serve(chat) as host:
        assert replay(out, tmp_path / "<!channel> @everyone", f"--webhook=http://{LOGIN}@{host}") == 0
    (message,) = receiver.events
    assert message["text"].startswith("ALARM: ‹!channel› ＠everyone sees smoke")
    assert message["allowed_mentions"] == {"parse": []}


def test_a_refused_event_is_kept_blocks_no_other_and_fails_the_replay(fire, out, output):
    receiver = Receiver()
    with serve(lambda request: (422, b"") if b'"alarm"' in request.body else receiver(request)) as host:
        assert replay(out, fire, f"--webhook=http://{host}") == 1
    with closing(sqlite3.connect(out / "watch.sqlite")) as store:
        ((event, refusal),) = store.execute("SELECT event, refusal FROM outbox")
    assert (json.loads(event)["event"], refusal, receiver.kinds()) == ("alarm", "HTTP 422", ["cleared"])


@pytest.mark.parametrize("later_path", ["s3cret", "mended"])
def test_events_outlive_a_webhook_that_is_down_across_a_restart(later_path, fire, calm, out, output):
    receiver = Receiver(302)
    with serve(receiver) as host:
        assert replay(out, fire, f"--webhook=http://{host}/s3cret") == 1
        assert replay(out, calm) == 0
        receiver.status = 200
        assert [replay(out, calm, f"--webhook=http://{host}/{later_path}") for _ in range(2)] == [0, 0]
    assert receiver.kinds() == ["alarm", "cleared"] and all(
        map(holds, receiver.events, output.events(), strict=False)
    )
    assert "2 events were not sent" in output.log() and "s3cret" not in output.log()


def test_unsent_events_of_format_1_are_delivered_once_past_a_damaged_one(calm, out, output):
    (out / "outbox").mkdir(parents=True)
    others = {
        "000000000004-odd.json": b'{"event": "alarm", "camera": "a", "time": "noon"}',
        "000000000001-damaged.json": b"\xff\xfe\x81",
        "refused-000000000003-a.json": b"{}",
    }
    for name, content in {**FORMAT_1, **others}.items():
        (out / "outbox" / name).write_bytes(content)
    receiver = Receiver(503)
    with serve(receiver) as host:
        for status in (503, 200, 200):
            receiver.status = status
            replay(out, calm, f"--webhook=http://{host}")
    assert len(receiver.events) == 2 and all(
        map(holds, receiver.events, map(json.loads, FORMAT_1.values()), strict=False)
    )
    assert {file.name for file in (out / "outbox").iterdir()} == set(
        others
    ) and "damaged.json" in output.log()


@pytest.mark.parametrize("wait", ["60", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_retry_after_is_obeyed_even_when_more_events_come_or_the_watch_ends(wait, fire, out, output):
    posts = []
    with (
        serve(lambda request: (posts.append(1), (429, b"", ("Retry-After", wait)))[1]) as host,
        watching(out, fire, f"--webhook=http://{host}"),
    ):
        wait_until(lambda: len(output.events()) == 2 and "429" in output.log())
    assert len(posts) == 1


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 200 OK\r\nSlow: "])
def test_a_reply_that_drips_does_not_hang_the_queue(start, fire, out, output, monkeypatch):
    monkeypatch.setattr(requests, "DEADLINE_SECONDS", 0.5)
    receiver = Receiver()

    def slow_at_first(request):
        answer = receiver(request)
        return (None, drip(start)) if receiver.posts == 1 else answer

    with serve(slow_at_first) as host, watching(out, fire, f"--webhook=http://{host}"):
        wait_until(lambda: "cleared" in receiver.kinds())


def test_a_full_queue_keeps_its_alarms(out, monkeypatch):
    monkeypatch.setattr(outbox, "MOST_WAITING", 2)
    store = database.Database(out, Vitals())
    queue = outbox.Queue(store, "webhook:a")
    for kind in ("alarm", "camera_down", "camera_up"):
        queue.add(outbox.Letter.of({"event": kind}))
    store.close(60)
    assert len(queue) == 2 and queue.wait().message == {"event": "alarm"}


def test_an_alarm_goes_out_while_the_disk_hangs(fire, out, output, monkeypatch):
    release, commit = threading.Event(), database.Database._commit
    monkeypatch.setattr(dispatch, "DISK_SECONDS", 0.05)
    monkeypatch.setattr(Path, "write_bytes", lambda *_: release.wait())
    monkeypatch.setattr(
        database.Database,
        "_commit",
        lambda own, changes, durable: (changes and release.wait(), commit(own, changes, durable))[1],
    )
    with watching(out, fire):
        try:
            wait_until(lambda: len(output.events()) == 2)
        finally:
            release.set()
    assert output.kinds() == ["alarm", "cleared"] and "picture" not in output.events()[0]


def test_a_store_that_cannot_be_written_at_first_catches_up(fire, calm, out, output):
    out.write_text("a file is in the way")
    receiver = Receiver(503)
    with serve(receiver) as host:
        with watching(out, fire, f"--webhook=http://{host}"):
            wait_until(lambda: len(output.events()) == 2)
            out.unlink()
            wait_until(lambda: "The store works again" in output.log())
        receiver.status = 200
        assert replay(out, calm, f"--webhook=http://{host}") == 0
    assert receiver.kinds() == output.kinds() == ["alarm", "cleared"]


@on_linux
def test_a_full_disk_that_holds_the_log_and_the_output_stops_no_alarm(fire, out):
    receiver, statuses = Receiver(), iter([503])

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    with (
        Path("/dev/full").open("w") as full,
        serve(lambda request: (503, b"") if next(statuses, None) else receiver(request)) as host,
        process(out, fire, f"--webhook=http://{host}", stdout=full, stderr=full, preexec_fn=no_room) as watch,
    ):
        wait_until(lambda: receiver.kinds() == ["alarm", "cleared"])
        watch.terminate()
        assert watch.wait(60) == 0


@on_linux
def test_output_that_nobody_reads_stops_neither_cameras_nor_sigterm_and_comes_later(tmp_path, out, output):
    upload_fire(tmp_path / "ridge", range(8))
    unread, blocked = os.pipe()
    os.set_blocking(blocked, False)
    os.write(blocked, bytes(2**20))
    os.set_blocking(blocked, True)
    receiver = Receiver()
    with (
        serve(receiver) as host,
        process(out, tmp_path / "ridge", f"--webhook=http://{host}", stdout=blocked, stderr=blocked) as watch,
    ):
        wait_until(receiver.kinds)
        watch.send_signal(signal.SIGTERM)
        assert watch.wait(60) == 0
    os.close(unread)
    os.close(blocked)
    with watching(out, tmp_path / "ridge"):
        wait_until(output.events)
    assert output.kinds() == ["alarm"] and holds(receiver.events[0], output.events()[0])


def test_a_second_process_on_the_same_out_is_refused(calm, out, output):
    with watching(out, calm):
        wait_until(lambda: "Watching" in output.log())
        with process(out, calm, stderr=subprocess.PIPE, text=True) as second:
            assert "Another watch is using" in second.communicate(timeout=60)[1] and second.returncode == 1

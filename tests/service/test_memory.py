"""What survives a restart or a kill, and the store's limits."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from tests.sequences import PATCH, START, find_red, jpeg, red_detector, view, write_camera
from tests.service.running import FIRE, HAIR_TRIGGER, process, replay, upload_fire, wait_until, watching
from tests.service.servers import Receiver, serve

from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.saved import Saved
from tcsn_yolo.service.clock import Moment
from tcsn_yolo.service.footage import Footage
from tcsn_yolo.service.sources.frames import Frame
from tcsn_yolo.service.store.store import Store
from tcsn_yolo.service.vitals import Vitals

LONG_FIRE = FIRE + [None] * 11


def rows(out, sql):
    with closing(sqlite3.connect(out / "watch.sqlite")) as store:
        return store.execute(sql).fetchall()


def has_stored(out, minute):
    try:
        return str(START + 60 * minute) in str(rows(out, "SELECT state FROM cameras"))
    except sqlite3.OperationalError:
        return False


def test_kills_before_during_and_after_an_alarm_change_nothing(tmp_path, out, output):
    """Each process is killed as soon as a new frame is there, so at any point of its work."""
    receiver = Receiver()
    with serve(receiver) as host:
        for last in (2, 3, 4, 17):
            upload_fire(
                tmp_path / "ridge", range(len(list(tmp_path.glob("ridge/*"))), last + 1), patches=LONG_FIRE
            )
            with process(out, tmp_path / "ridge", f"--webhook=http://{host}", stderr=output.stderr):
                wait_until(lambda: has_stored(out, last))  # noqa: B023
                upload_fire(tmp_path / "ridge", [last + 1], patches=LONG_FIRE)
                wait_until(lambda: last < 17 or "cleared" in receiver.kinds())  # noqa: B023
    replay(tmp_path / "unbroken", tmp_path / "ridge")
    alarm, cleared = {(event["event"], event["id"]): event for event in receiver.events}.values()
    assert [(event["event"], event["time"]) for event in (alarm, cleared)] == [
        (event["event"], event["time"]) for event in output.events()
    ]
    assert alarm["id"] == cleared["id"]


def test_a_kill_just_after_a_young_streams_alarm_does_not_raise_it_again(out, output):
    served = []
    with serve(lambda _: (served.append(1), (200, jpeg(view(0, len(served), PATCH))))[1]) as host:
        arguments = f"http://{host}", "--interval=0.05", HAIR_TRIGGER
        with process(out, *arguments, stdout=output.stdout, stderr=output.stderr):
            wait_until(lambda: output.events() and list(out.glob("views/*/*.npz")))
        with watching(out, *arguments, detector=red_detector(history=True)):
            enough = len(served) + 10
            wait_until(lambda: len(served) > enough)
    assert len({event["id"] for event in output.events("alarm")}) == 1


def test_a_restart_keeps_the_history_the_view_and_the_alarms_frames(tmp_path, out, output):
    seen = []

    def engine(pixels, content, lowest):
        seen.append(pixels)
        return find_red(pixels, content)

    def watch(folder, minutes):
        upload_fire(tmp_path / folder, minutes, patches=LONG_FIRE)
        with watching(
            out / folder, f"ridge={tmp_path / folder}", detector=red_detector(engine, history=True)
        ):
            wait_until(lambda: has_stored(out / folder, minutes[-1]))

    watch("unbroken", range(19))
    for minutes in (range(3), range(3, 7), range(7, 19)):
        watch("broken", minutes)
    assert np.abs(np.array(seen[:19], int) - np.array(seen[19:])).max() <= 2
    assert output.kinds() == ["alarm", "cleared"] * 2
    assert len({(event["id"], event["view"]) for event in output.events()}) == 1
    assert len(list(out.glob("broken/frames/*/*.jpg"))) == 17
    ((alarm, ending),) = rows(out / "broken", "SELECT alarm, ending FROM alarms")
    assert [json.loads(alarm), json.loads(ending)] == output.events()[2:]


def test_a_camera_that_was_down_before_a_restart_comes_up(out, output):
    works = threading.Event()
    with serve(lambda _: (200, jpeg(view())) if works.is_set() else (503, b"")) as host:
        for count in (1, 2):
            with watching(out, f"http://{host}", "--interval=0.01"):
                wait_until(lambda: len(output.kinds()) == count)  # noqa: B023
            works.set()
    assert output.kinds() == ["camera_down", "camera_up"]


def test_views_are_written_seldom_and_forgotten_with_their_view(out, monkeypatch):
    store, checkpoints = Store(out, 1, Vitals()), set()
    memory = store.cameras.memory("ridge", "")
    monkeypatch.setattr(store._writer, "do", lambda _, job: job())
    image = np.random.default_rng(0).uniform(0, 255, (40, 40)).astype(np.float32)
    for seconds in range(0, 3000, 10):
        parts = {"view": Saved(seconds, {"a": 1}, {"image": image}), f"seen once {seconds}": Saved(0, {}, {})}
        memory.save_views(parts | ({"later": Saved(seconds, {}, {})} if seconds >= 1000 else {}), seconds)
        checkpoints.add(memory.checkpoint)
    store.close()
    assert checkpoints == {0, 900, 1010, 1910, 2810}
    parts = store.cameras.memory("ridge", "").load_views()
    assert parts.keys() == {"view", "later", "seen once 2810"} and parts["view"][:2] == (2810, {"a": 1})
    assert parts["view"].arrays["image"] == pytest.approx(image, abs=0.07)


@pytest.mark.parametrize("damaged", ["watch.sqlite", "views/*/*.npz"])
def test_a_damaged_store_is_named_and_the_watch_goes_on(damaged, tmp_path, out, output):
    upload_fire(tmp_path / "ridge", range(2))
    with watching(out, tmp_path / "ridge"):
        wait_until(lambda: has_stored(out, 1))
    for file in out.glob(damaged):
        file.write_bytes(file.read_bytes()[:100] + b"damage" * 1000)
    upload_fire(tmp_path / "ridge", range(2, 8))
    with watching(out, tmp_path / "ridge"):
        wait_until(output.events)
    assert output.kinds() == ["alarm"] and "damaged" in output.log()


def test_room_is_kept_for_a_full_disk_but_not_taken_from_one(out, monkeypatch):
    Store(out / "roomy", 1, Vitals()).close()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    Store(out / "full", 1, Vitals()).close()
    free = [rows(out / name, "PRAGMA freelist_count")[0][0] * 4096 for name in ("roomy", "full")]
    assert free == pytest.approx([2e6, 0], rel=0.01)


def test_a_newer_store_is_refused_and_left_as_it_is(tmp_path, out, output):
    write_camera(tmp_path / "ridge", FIRE)
    out.mkdir()
    rows(out, "PRAGMA user_version = 99")
    before = (out / "watch.sqlite").read_bytes()
    with pytest.raises(UserError, match="format 99"):
        replay(out, tmp_path / "ridge")
    assert (out / "watch.sqlite").read_bytes() == before


def test_the_oldest_alarms_make_room_and_other_files_stay(out):
    names = [f"ridge_{number}_{number:032x}" for number in range(5)]
    (out / "frames/holiday").mkdir(parents=True)
    others = {out / "frames/holiday/1.jpg", out / "ridge_1560000180_1.jpg"}
    for file in others:
        file.write_bytes(bytes(900_000))
    for name in names:
        store = Store(out, 1, Vitals())
        for taken in range(4):
            store.alarms.save_frame(name, taken, bytes(100_000))
        store.close()
    kept = {out / f"frames/{name}/{taken}.jpg" for name in names[3:] for taken in range(4)}
    assert set(out.rglob("*.jpg")) == kept | others


def test_a_camera_keeps_a_frame_a_minute_for_twenty_minutes(out):
    store, picture = Store(out, 1, Vitals()), jpeg(view())
    recent = Footage(store.alarms, store.cameras.memory("ridge", ""))
    for seconds in range(0, 3001, 10):
        recent.add(Frame("ridge", picture, seconds, seconds), Moment(seconds, seconds), "view", [])
    store.close()
    kept = store.cameras.memory("ridge", "").load_frames()
    assert [frame.moment.seconds for frame in kept] == list(range(1800, 3001, 60))

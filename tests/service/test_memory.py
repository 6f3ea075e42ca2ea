"""What survives a restart or a kill, and the store's limits."""

import json
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
from tests.sequences import PATCH, START, find_red, jpeg, red_detector, view, write_camera
from tests.service.running import FIRE, process, replay, upload_fire, wait_until, watching
from tests.service.servers import Receiver, serve

from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.saved import Saved
from tcsn_yolo.service import footage
from tcsn_yolo.service.clock import Moment
from tcsn_yolo.service.sources.frames import Frame
from tcsn_yolo.service.store import cameras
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


def test_a_restart_keeps_the_history_the_view_and_the_alarms_frames(tmp_path, out, output):
    seen = []

    def engine(pixels, content):
        seen.append(pixels)
        return find_red(pixels, content)

    def watch(folder, minutes):
        upload_fire(tmp_path / folder, minutes, patches=LONG_FIRE)
        with watching(
            out / folder, f"ridge={tmp_path / folder}", detector=red_detector(engine, history=True)
        ):
            wait_until(lambda: has_stored(out / folder, minutes[-1]))

    watch("unbroken", range(19))
    watch("broken", range(7))
    watch("broken", range(7, 19))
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


def test_views_are_saved_ever_more_rarely_and_forgotten_with_their_view(out, monkeypatch):
    written, write = [], cameras.Memory._write
    store = Store(out, 1, Vitals())
    memory = store.cameras.memory("ridge", "")
    monkeypatch.setattr(store._writer, "do", lambda _, job: job())
    monkeypatch.setattr(
        memory, "_write", lambda name, part: (written.append(part.revision), write(memory, name, part))
    )
    image = np.random.default_rng(0).uniform(0, 255, (40, 40)).astype(np.float32)
    for seconds in range(0, 3000, 10):
        passing = {f"glimpse {seconds}": Saved(0, {}, {"image": image})}
        memory.save_views({"view": Saved(seconds, {"a": 1}, {"image": image}), **passing}, seconds)
    assert written == [60, 120, 240, 480, 960, 1860, 2760]
    (part,) = memory.load_views(3000).values()
    assert part.data == {"a": 1} and part.arrays["image"] == pytest.approx(image, abs=0.07)
    memory.save_views({}, 3000)
    store.close()
    assert list(out.glob("views/*/*")) == []


@pytest.mark.parametrize("damaged", ["watch.sqlite", "views/*/*"])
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


def test_a_newer_store_is_refused_and_left_as_it_is(tmp_path, out, output):
    write_camera(tmp_path / "ridge", FIRE)
    out.mkdir()
    rows(out, "PRAGMA user_version = 3")
    before = (out / "watch.sqlite").read_bytes()
    with pytest.raises(UserError, match="format 3"):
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


def test_large_frames_are_thinned_out_but_reach_as_far_back(monkeypatch):
    picture = jpeg(view(patch=PATCH))
    monkeypatch.setattr(footage, "MOST_BYTES", 5 * len(picture))
    recent = footage.Footage(None)
    for seconds in range(0, 1200, 10):
        recent.add(Frame("ridge", picture, seconds, seconds), Moment(seconds, seconds), "view", [])
    times = [kept.moment.seconds for kept in recent._kept]
    assert len(times) == 5 and times[0] == 0 and times[-1] > 600

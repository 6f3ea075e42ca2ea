"""From a site file and two cameras' frames to bearings and a position."""

import json
import math
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from tests.alarms.test_bearings import FIRE as PLACE
from tests.alarms.test_bearings import metres_between, station
from tests.sequences import PATCH, view, write_camera
from tests.service.running import FIRE, read_settings, replay, upload_fire, wait_until, watching

from tcsn_yolo.alarms.events import Alarm
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.look import Look
from tcsn_yolo.service.aiming import with_bearings
from tcsn_yolo.service.notifiers.receivers import receivers
from tcsn_yolo.service.sources.frames import Frame, Part

# Of the patch, in a frame of 128 pixels that spans 60 degrees.
OFF_AXIS = math.degrees(math.atan((50 - 64) / (64 / math.tan(math.radians(30)))))


def write_site(folder, **cameras):
    for name, camera in cameras.items():
        camera.setdefault("source", name)
        (folder / name).mkdir(exist_ok=True)
    (folder / "site.yaml").write_text(json.dumps({"cameras": cameras}))
    return folder / "site.yaml"


@pytest.fixture
def site(tmp_path):
    """The ridge's heading and its bearing lie on either side of north."""
    rays = {"ridge": station(PLACE, 177, 9000), "mast": station(PLACE, 250, 14_000)}
    aims = {
        name: {"position": ray.start, "heading": (ray.bearing - OFF_AXIS) % 360, "field_of_view": 60}
        for name, ray in rays.items()
    }
    return write_site(tmp_path, **aims)


def test_two_cameras_give_one_fire_also_across_a_restart_and_neither_alarm_waits(site, tmp_path, out, output):
    for camera, name in enumerate(("ridge", "mast")):
        upload_fire(tmp_path / name, range(8), camera=camera)
        with watching(out, "--site", site):
            wait_until(lambda name=name: "alarm" in output.kinds(name))
    first, second, located = (event for event in output.events() if event["camera"] != "*")
    assert first["bearing"] == pytest.approx(357, abs=0.1) and located["event"] == "located"
    assert metres_between(PLACE, located["position"]) < 0.01 * 9000 < located["radius_m"]
    assert sorted(located["alarms"]) == sorted([first["id"], second["id"]])
    assert "mlat={:.5f}&mlon={:.5f}".format(*located["position"]) in located["map"]
    assert re.search(
        r"bearings from \w+ and \w+ cross at 32\.\d{4}, -116\.\d{4}, give or take \d\.\d km", output.log()
    )
    with closing(sqlite3.connect(out / "watch.sqlite")) as store:
        assert [json.loads(alarm)["located"] for (alarm,) in store.execute("SELECT alarm FROM alarms")] == [
            located
        ] * 2


def test_each_replay_locates_the_fire_once_under_the_same_id(site, tmp_path, out, output):
    for camera, name in enumerate(("ridge", "mast")):
        write_camera(tmp_path / name, FIRE, camera)
    assert [replay(out, "--site", site) for _ in range(2)] == [0, 0]
    first, second = output.events("located")
    assert first == second


def bearing(site, view_name, camera="ridge", part=(), shift=0):
    alarm = Alarm(camera=camera, time=0, id="", view=view_name, source="", box=PATCH, score=1, label="smoke")
    look, (settings,) = (
        Look(0, view_name, to_view=(1, 0, shift, 0, 1, 0)),
        read_settings("--site", site).sources,
    )
    return (
        with_bearings([alarm], Frame("", view(), 0, None), look, settings, Part(*part))[0]
        .to_json()
        .get("bearing")
    )


def test_a_patrols_views_and_a_folders_cameras_have_their_own_headings_or_none(tmp_path):
    common = {"position": "40.4, -3.7", "field_of_view": 60}
    views = [{"view": "v1", "heading": 90}, {"view": "v2", "heading": 180, "field_of_view": 360}]
    site = write_site(tmp_path, ridge={**common, "views": [*views, {"camera": "north", "heading": 0}]})
    assert bearing(site, "v1") == pytest.approx(90 + OFF_AXIS, abs=0.1)
    assert bearing(site, "v1", shift=14) == 90
    assert bearing(site, "v2") == pytest.approx(360 * 50 / 128, abs=0.01)
    assert bearing(site, "v3", "ridge/north", ["north"]) == pytest.approx(360 + OFF_AXIS, abs=0.1)
    assert bearing(site, "v3") is None
    site = write_site(tmp_path, ridge={**common, "heading": 90})
    assert bearing(site, "v3") and bearing(site, "v3", "ridge/north", ["north"]) is None


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ({"heading": 10}, "ridge: A bearing also needs `position` and `field_of_view`"),
        ({"position": [-116.6, 32.9]}, "ridge.position.1: .*-85"),
        ({"position": "32°54'N 116°36'W"}, "ridge.position.1: .*number"),
        ({"heading": "nan"}, "ridge.heading"),
        ({"field_of_view": 0}, "ridge.field_of_view"),
        ({"heading": 1, "views": [{"view": "v1"}]}, "each of them has the `heading`"),
        ({"views": [{"heading": 1}]}, "views.1: It needs a `view`"),
        (
            {"position": [1, 2], "field_of_view": 9, "views": [{"view": "v", "heading": 1}] * 2},
            "views.2: It needs",
        ),
    ],
)
def test_a_faulty_aim_is_named(camera, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read_settings("--site", write_site(tmp_path, ridge=camera))


def test_the_documented_site_file_is_valid(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/messages.md").read_text()
    (tmp_path / "site.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.setenv("TOPIC", "s3cret")
    settings = read_settings("--site", tmp_path / "site.yaml")
    assert all(source.outlooks for source in settings.sources) and len(receivers(settings, is_live=True)) == 2

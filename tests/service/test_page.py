import json
import re
import shutil
import socket
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from tests.sequences import PATCH, START, red_detector
from tests.service.reviewing import reviewing
from tests.service.running import read_settings, wait_until

from tcsn_yolo import cli
from tcsn_yolo.alarms.lessons import Verdict
from tcsn_yolo.data.frames import read_frames
from tcsn_yolo.data.prepared import Box, PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation.pipeline import Options, prepare
from tcsn_yolo.service.store import database, review
from tcsn_yolo.service.store.store import Store
from tcsn_yolo.service.vitals import Vitals
from tcsn_yolo.service.watch import Watcher
from tcsn_yolo.service.web import app
from tcsn_yolo.service.web.address import PASSWORD_VARIABLE

PASSWORD = "a lóng password"
ELSEWHERE = (90, 60, 110, 76)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "<b>mast"


def test_not_smoke_holds_at_once_and_after_a_restart_until_what_it_held_is_smoke(folder, out, output):
    with reviewing(folder, out) as site:
        site.show(range(3))
        (alarm,) = site.ids()
        assert "stays quiet" in site.judge(alarm, "not_smoke").text
        wait_until(lambda: output.events("cleared"))
    assert [(event["id"], event["verdict"]) for event in output.events("cleared")] == [(alarm, "not_smoke")]
    with reviewing(folder, out) as site:
        site.show(range(3, 8))
        (held,) = site.ids("held")
        assert site.ids() == [alarm]
        assert held in site.client.get("/held").text
        wait_until(lambda: site.client.get(f"/alarms/{held}/picture.jpg").is_success)
        site.judge(held, "smoke")
        assert "holds nothing back" in site.client.get(f"/alarms/{alarm}").text
        site.show(range(8, 11))
    assert output.kinds() == ["alarm", "cleared", "alarm"]


@pytest.mark.parametrize("hours", [4.01, -1])
def test_a_silence_ends_in_time_or_when_the_clock_is_set_back(folder, out, output, monkeypatch, hours):
    with reviewing(folder, out) as site:
        site.show(range(3))
        for refused in ({}, {"hours": 1000}, {"hours": "nan"}):
            assert site.judge(site.ids()[0], "known_source", **refused).status_code == 400
        assert "Silent until" in site.judge(site.ids()[0], "known_source", hours=4).text
        site.show(range(3, 6))
        assert (len(site.ids()), len(site.ids("held"))) == (1, 1)
        monkeypatch.setattr(review, "time", SimpleNamespace(time=lambda: time.time() + 3600 * hours))
        site.show(range(6, 9))
        assert len(site.ids()) == 2


def test_every_page_and_picture_opens_and_names_stay_text(tmp_path, out, output, monkeypatch):
    monkeypatch.setattr(app, "ALARMS_A_PAGE", 1)
    with reviewing(tmp_path / "<b>mast\udcff", out) as site:
        site.show(range(3))
        site.show(range(3, 6), ELSEWHERE)
        first, second = site.ids()
        seen, waiting = set(), {"/"}
        while waiting:
            seen.add(address := waiting.pop())
            response = site.client.get(address)
            assert response.is_success, address
            if "html" in response.headers["Content-Type"]:
                assert "<b>mast" not in response.text
                links = re.findall(r'(?:href|src)="([^"#]+)', response.text)
                waiting |= {link.replace("&amp;", "&") for link in links} - seen
        assert {f"/?after={second}", f"/alarms/{first}/{START}.jpg", "/held", "/cameras"} <= seen
        assert "&lt;b&gt;mast" in site.client.get("/").text
        assert site.client.get("/health").json()["cameras"]["watching"] == 1
        assert site.client.get("/alarms/gone").status_code == 404


def test_another_site_can_neither_post_nor_read(folder, out, output):
    with reviewing(folder, out) as site:
        site.show(range(3))
        address = f"/alarms/{site.ids()[0]}/verdict"
        for headers in (
            {"Origin": "http://other.example"},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            {"Sec-Fetch-Site": "same-site"},
            {"Host": "other.example", "Sec-Fetch-Site": "same-origin"},
        ):
            assert (
                site.client.post(address, data={"verdict": "not_smoke"}, headers=headers).status_code == 403
            )
        assert site.rows("SELECT * FROM verdicts") == []
        refusal = site.client.get("/", headers={"Host": "other.example"})
        assert refusal.status_code == 403 and "mast" not in refusal.text
        headers = site.client.get("/").headers
        assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_a_password_guards_every_address(folder, out, output, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    with reviewing(folder, out) as site:
        for address in ("/", "/health", "/static/page.js", "/alarms/any/picture.jpg", "/nothing"):
            assert site.client.get(address).status_code == 401
            assert site.client.get(address, auth=("any", PASSWORD[:-1])).status_code == 401
        assert site.client.get("/", auth=("any", PASSWORD), headers={"Host": "lookout.example"}).is_success
    assert PASSWORD not in output.everything()


@pytest.mark.parametrize(
    ("arguments", "password", "message"),
    [
        (["--web=0.0.0.0:8080"], "", PASSWORD_VARIABLE),
        (["--web=[::]:8080"], "", PASSWORD_VARIABLE),
        (["--web=localhost.example:8080"], "", PASSWORD_VARIABLE),
        (["--web=0.0.0.0:8080"], "short", "12 characters"),
        (["--web=70000"], "", "is a port"),
        (["--web=http://host"], "", "is a port"),
        (["--web=8080", "--once"], "", "no page"),
    ],
)
def test_a_page_that_is_unsafe_or_impossible_is_refused(tmp_path, monkeypatch, arguments, password, message):
    monkeypatch.setenv(PASSWORD_VARIABLE, password)
    with pytest.raises(UserError, match=message):
        read_settings(tmp_path, *arguments)


def test_a_port_that_is_taken_is_named(folder, out, output):
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = read_settings(folder, "--out", out, "--web", taken.getsockname()[1])
        with pytest.raises(UserError, match="cannot listen on 127"):
            Watcher(red_detector(), settings).run()


def test_a_verdict_and_a_mask_in_a_browser(folder, out, output):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    with reviewing(folder, out) as site, sync_playwright() as playwright:
        site.show(range(3))
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 360, "height": 740}
        )
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.clock.install()
        page.goto(str(site.client.base_url))
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_role("button", name="Not smoke").click()
        expect(page.locator(".said")).to_contain_text("stays quiet")
        wait_until(lambda: output.events("cleared"))
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_role("button", name="Not smoke")).to_be_visible()
        page.wait_for_load_state()
        site.show(range(3, 6))
        page.clock.fast_forward(10_000)
        page.get_by_text("There is a new alarm").click()
        page.get_by_text("Last minutes").first.click()
        expect(page.locator("output")).to_have_text("At the alarm")

        page.get_by_text("The camera now").click()
        page.wait_for_load_state()
        page.get_by_role("button", name="Draw a mask").click()
        picture = page.locator("svg").bounding_box()
        for (x, y), press in (((120, 90), page.mouse.down), ((80, 50), page.mouse.up)):
            page.mouse.move(
                picture["x"] + x / 128 * picture["width"], picture["y"] + y / 96 * picture["height"]
            )
            press()
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".row")).to_contain_text("80, 50, 120, 90")
        site.show(range(6, 10), ELSEWHERE)
        assert len(site.ids()) == 2
        page.get_by_role("button", name="Remove").click()
        expect(page.locator(".row")).to_have_count(0)
        site.show(range(10, 13), ELSEWHERE)
        assert len(site.ids()) == 3
        assert errors == []


def test_prepare_labels_only_what_was_judged(folder, out, output, tmp_path):
    def labels(name):
        prepare([out], tmp_path / name, Options(split="train"))
        frames = read_frames(tmp_path / name / "frames.csv")
        assert {frame.camera for frame in frames} == {folder.name}
        return {(frame.sequence[-32:], (frame.unix_time - START) // 60): frame.label for frame in frames}

    with reviewing(folder, out) as site:
        site.show(range(12), None)
        site.show(range(12, 14))
        site.show(range(14, 16), None)
        with pytest.raises(UserError, match="has a verdict"):
            labels("nothing")
        site.judge(false := site.ids()[0], "not_smoke")
        site.show(range(16, 44, 2), None)
        site.show(range(44, 47), ELSEWHERE)
        # The second alarm's plume may have shown from minute 15 on.
        expected = {(false, n): "clear" if 3 <= n < 15 else "unlabelled" for n in range(16)}
        assert labels("running") == expected
        site.judge(true := site.ids()[1], "smoke")
    before = sorted(out.iterdir())
    expected |= {(true, n): "smoke" if n == 45 else "unlabelled" for n in (*range(26, 45, 2), 45, 46)}
    assert labels("stopped") == expected
    assert sorted(out.iterdir()) == before
    images = PreparedSet(tmp_path / "stopped").read("train").images
    assert [image.boxes for image in images if image.boxes] == [(Box("smoke", *ELSEWHERE),)]


def test_the_latest_alarm_of_each_kind_is_for_val(folder, out, output, tmp_path, monkeypatch):
    with reviewing(folder, out) as site:
        site.show(range(3))
        site.show(range(3, 6), ELSEWHERE)
        site.show(range(6, 9), (10, 60, 30, 76))
        for alarm, verdict in zip(site.ids(), ("smoke", "not_smoke", "known_source"), strict=True):
            site.judge(alarm, verdict, hours=1)
    with pytest.raises(UserError, match="Name a set with fires"):
        prepare([out], tmp_path / "set")
    monkeypatch.setattr("tcsn_yolo.preparation.verdicts.FEWEST_WITH_SMOKE", 0)
    prepare([out], tmp_path / "set")
    splits = {frame.sequence[-32:]: frame.split for frame in read_frames(tmp_path / "set/frames.csv")}
    assert [splits[alarm] for alarm in site.ids()] == ["train", "train", "val"]


def test_a_store_of_format_2_keeps_its_alarms(folder, out, output):
    out.mkdir()
    event = {"event": "alarm", "camera": "old", "time": START, "id": "a" * 32, "box": PATCH, "score": 0.5}
    with closing(sqlite3.connect(out / "watch.sqlite")) as old, old:
        old.executescript(f"{database._UPGRADES[2]} PRAGMA user_version = 2")
        old.execute(
            "INSERT INTO alarms VALUES (?, 'old', ?, ?, NULL)", [event["id"], START, json.dumps(event)]
        )
    with reviewing(folder, out) as site:
        assert "holds nothing back" in site.judge(event["id"], "not_smoke").text


def test_judged_alarms_are_deleted_last_and_their_verdicts_end_with_them(folder, out, output):
    with reviewing(folder, out) as site:
        site.show(range(3))
        site.show(range(3, 6), ELSEWHERE)
    store = Store(out, 1, Vitals())
    _, oldest = store.review.alarms("alarms", count=2)
    store.review.judge(oldest, Verdict.NOT_SMOKE)
    size = sum(file.stat().st_size for file in (oldest.picture, *oldest.frames().values()))
    store.alarms.save_frame(f"new_1_{'b' * 32}", 0, bytes(10**6 - size))
    wait_until(lambda: site.ids() == [oldest.event["id"]])
    assert store.review.advice(oldest.memory).lessons
    store.alarms.save_frame(f"new_1_{'b' * 32}", 1, bytes(1))
    wait_until(lambda: not store.review.advice(oldest.memory).lessons)
    store.close()
    assert site.rows("SELECT id FROM raised UNION SELECT id FROM details UNION SELECT id FROM verdicts") == []


def test_the_demo_finds_its_fire_and_its_steam_with_the_shipped_model(output, monkeypatch):
    def run_until_all_is_found(watcher, run=Watcher.run):
        def stop():
            wait_until(lambda: len(output.events("alarm")) == 3 and output.events("located"))
            watcher.stop.set()

        watcher._vitals.start(stop)
        return run(watcher)

    monkeypatch.setattr(Watcher, "run", run_until_all_is_found)
    assert cli.main(["demo", "watch", "--web", "0"]) == 0
    assert sorted(event["camera"] for event in output.events("alarm")) == ["patrol", "ridge", "valley"]
    assert "The page is at http://127.0.0.1:" in output.log()

"""Words and pictures for people, through Apprise."""

import base64
import json
import logging
import os
import threading
import urllib.request
from pathlib import Path

import apprise
import pytest
import requests
from tests.sequences import write_camera
from tests.service.programs import Program, free_port
from tests.service.running import FIRE, read_settings, replay, wait_until, watching
from tests.service.servers import BASIC, LOGIN, drip, serve

from tcsn_yolo.errors import UserError
from tcsn_yolo.passwords import hide_passwords
from tcsn_yolo.service.addresses import AppriseAddress
from tcsn_yolo.service.check import check
from tcsn_yolo.service.notifiers import people
from tcsn_yolo.service.notifiers.people import People
from tcsn_yolo.service.notifiers.receivers import receivers

ALARM = {"event": "alarm", "camera": "ridge", "time": 1.6e9}
WORDS = "ALARM: ridge sees smoke to the north, bearing 353°"


class Phone:
    """Takes what Apprise's json:// posts."""

    def __init__(self, status=200):
        self.status, self.messages = status, []

    def __call__(self, request):
        if self.status == 200:
            self.messages.append({**json.loads(request.body), "login": request.headers["Authorization"]})
        return self.status, b""

    def titles(self):
        return [message["title"] for message in self.messages]


@pytest.fixture
def site(tmp_path):
    """An alarm and its end."""
    write_camera(tmp_path / "ridge", FIRE + [None] * 11)
    camera = "{source: ridge, position: [40.4, -3.7], heading: 0, field_of_view: 60}"
    (tmp_path / "site.yaml").write_text(f"timezone: Europe/Madrid\ncameras:\n  ridge: {camera}\n")
    return tmp_path / "site.yaml"


def test_words_and_picture_outlast_an_outage_and_a_restart_and_no_token_is_kept(
    site, out, output, monkeypatch
):
    phone, calm = Phone(503), write_camera(out.parent / "calm", [None] * 4)[0].parent
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(output.stderr)])
    with serve(phone) as host:
        url = f"json://{LOGIN}@{host}/s3cret"
        assert replay(out, "--site", site, "--notify", url) == 1
        phone.status = 200
        assert [replay(out, calm, "--notify", url, "--notify", url) for _ in range(2)] == [0, 0]
    alarm, end = phone.messages
    assert (alarm["title"], alarm["type"], alarm["login"]) == (WORDS, "failure", BASIC)
    assert alarm["message"].startswith("2019-06-08 15:2") and alarm["message"].endswith(" CEST")
    (picture,) = alarm["attachments"]
    assert base64.b64decode(picture["base64"]) == Path(output.events()[0]["picture"]).read_bytes()
    assert (end["title"], end["attachments"]) == ("ridge no longer sees smoke", [])
    assert "HTTP 503" in output.log() and "s3cret" not in output.everything() and "Failed" not in output.log()
    assert not any(b"s3cret" in file.read_bytes() for file in out.rglob("*") if file.is_file())


def test_a_real_ntfy_gets_words_and_picture_across_an_outage_and_a_restart(site, tmp_path, out, output):
    port, calm = free_port(), write_camera(tmp_path / "calm", [None] * 4)[0].parent
    options = f"--listen-http=127.0.0.1:{port}", f"--base-url=http://127.0.0.1:{port}"
    ntfy = Program("ntfy", port, "serve", *options, f"--attachment-cache-dir={tmp_path / 'files'}")
    notify, fetch = (
        f"--notify=ntfy://{ntfy.host}/s3cret",
        urllib.request.build_opener(urllib.request.ProxyHandler({})),
    )

    def messages():
        with fetch.open(f"http://{ntfy.host}/s3cret/json?poll=1") as answer:
            return [json.loads(line) for line in answer]

    assert replay(out, "--site", site, notify) == 1
    before = len(output.log())
    with watching(out, calm, notify):
        wait_until(lambda: "no connection" in output.log()[before:])
        with ntfy:
            wait_until(lambda: len(messages()) == 2)
            alarm, end = messages()
            with fetch.open(alarm["attachment"]["url"]) as picture:
                assert picture.read() == Path(output.events()[0]["picture"]).read_bytes()
    assert (alarm["title"], end["title"]) == (WORDS, "ridge no longer sees smoke")
    assert "icon" not in alarm and "s3cret" not in output.everything()


def test_a_receiver_that_hangs_or_drips_holds_up_no_other_nor_itself(site, out, output, monkeypatch):
    monkeypatch.setattr(people, "DEADLINE_SECONDS", 0.5)
    phone, slow, release = Phone(), Phone(), threading.Event()
    with (
        serve(
            lambda request: slow(request) if release.is_set() else (None, drip(b"HTTP/1.1 200 OK\r\nA: "))
        ) as first,
        serve(phone) as second,
        watching(out, "--site", site, f"--notify=json://{first}", f"--notify=json://{second}"),
    ):
        wait_until(lambda: "ridge no longer sees smoke" in phone.titles())
        release.set()
        wait_until(lambda: "ridge no longer sees smoke" in slow.titles())
    assert slow.titles()[0] == WORDS


def test_a_picture_that_is_refused_or_gone_does_not_cost_the_words(site, tmp_path, out, output):
    phone = Phone()
    with serve(lambda request: (413, b"") if len(request.body) > 2000 else phone(request)) as host:
        assert replay(out, "--site", site, f"--notify=json://{host}") == 0
        People(AppriseAddress(f"json://{host}"), 1).send({**ALARM, "picture": str(tmp_path / "gone.jpg")})
    assert phone.titles() == [WORDS, "ridge no longer sees smoke", "ALARM: ridge sees smoke"]
    assert "not its picture" in output.log()


def test_people_hear_of_faults_and_their_ends_but_not_of_dusk_and_dawn():
    wants = People(AppriseAddress("json://127.0.0.1"), 1).wants
    changes = {"watching dark": False, "dark watching": False, "dark down": True, "down dark": True}
    assert {
        change: wants(dict(zip(("was", "state"), change.split(), strict=True))) for change in changes
    } == changes
    assert wants(ALARM)


def test_check_sends_a_test_message_and_tells_whether_its_picture_went(site, out):
    phone = Phone()
    with (
        serve(phone) as good,
        serve(lambda request: (413 if len(request.body) > 2000 else 200, b"")) as small,
        serve(Phone(401)) as locked,
    ):
        notify = (f"--notify=json://{host}/s3cret" for host in (good, small, locked))
        rows = check(read_settings("--site", site, "--out", out, *notify))
    assert [tuple(row) for row in rows if row.name.startswith("Receiver")] == [
        ("Receiver 1 (JSON)", True, "it took a test message, with its picture"),
        ("Receiver 2 (JSON)", True, "it took a test message, but no picture"),
        ("Receiver 3 (JSON)", False, "HTTP 401"),
    ]
    assert phone.titles() == ["This is a test of the smoke watch"] and phone.messages[0]["attachments"]


@pytest.fixture
def posts(monkeypatch):
    """Stands in for every service on the internet."""
    sent = []

    def send(_, request, **options):
        sent.append((request, options))
        answer = requests.Response()
        answer.status_code, answer._content, answer._content_consumed = 200, b"ok", True
        return answer

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)
    return sent


@pytest.mark.parametrize(
    "url",
    [
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
        f"discord://{'1' * 18}/{'t' * 64}?format=markdown",
        "tgram://123456789:abcdefg_hijklmnop/100",
        "tgram://123456789:abcdefg_hijklmnop/100?format=markdown",
        "mmost://127.0.0.1/3ccdd113474722377935511fc85d3dd4",
        "json://127.0.0.1?format=html",
    ],
)
def test_a_cameras_name_stays_text(url, posts):
    name = "<!channel> <@U1> @everyone <b>x</b> [a](b) `c` **d**\r\nBcc: \udcff{time}"
    People(AppriseAddress(url), 1).send({**ALARM, "camera": name, "reason": name})
    ((request, _),) = posts
    sent = json.dumps(json.loads(request.body), ensure_ascii=False).replace("\\\\", "")
    assert "everyone" in sent
    assert not any(markup in sent for markup in ("<!", "@", "<b>x", "[a]", "`", "**d", "\\nBcc", "\udcff"))


def test_a_token_from_the_environment_reaches_its_service_whole(site, posts, monkeypatch):
    monkeypatch.setenv("BOT", "123456789:abcdefg_hijk-lmnop")
    site.write_text(site.read_text() + "notify:\n  - tgram://${BOT}/100\n")
    receivers(read_settings("--site", site), is_live=True)[0].send(ALARM)
    assert "/bot123456789:abcdefg_hijk-lmnop/" in posts[0][0].url


@pytest.mark.parametrize(("host", "is_local"), [("127.0.0.1", True), ("hub.lan", True), ("a.example", False)])
def test_only_addresses_on_the_internet_go_through_a_proxy(host, is_local, posts, monkeypatch):
    monkeypatch.setattr(os, "environ", {"http_proxy": "http://proxy.example:1", "no_proxy": "b.example"})
    People(AppriseAddress(f"json://{LOGIN}@{host}"), 1).send(ALARM)
    assert ("http" not in posts[0][1]["proxies"]) == is_local and "b.example" in os.environ["no_proxy"]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("s3cret", "must begin with its service"),
        ("nosuch://s3cret", "Apprise cannot use"),
        ("tgram://s3cret", "Apprise cannot use"),
        ("http://127.0.0.1/s3cret", "use --webhook"),
        ("ntfy://127.0.0.1/s3cret/other", "several recipients"),
        ("mqtt://me:s3cret@127.0.0.1/a/+", "must be a topic"),
        ("mqtt://me:s3cret@127.0.0.1/a/#", "must be a topic"),
        ("mqtt://me:s3cret@hub..lan", "cannot be read"),
        ("mqtt://me:s3/cret@127.0.0.1", "cannot be read"),
    ],
)
def test_a_bad_address_is_refused_without_being_shown(url, message, tmp_path):
    with pytest.raises(UserError, match=message) as error:
        receivers(read_settings(tmp_path, "--notify", url), is_live=True)
    assert "cret" not in str(error.value)


def test_no_services_token_is_shown_wherever_it_stands():
    forms = ("s3cret", "me@s3cret/x", "me:s3cret@s3cret/s3cret.x", "/s3cret", "?token=s3cret&to=s3cret")
    for scheme in set(apprise.NotificationManager().schemas()) - {"mqtt", "mqtts"}:
        assert "s3cret" not in hide_passwords(" ".join(f"{scheme}://{form}" for form in forms)), scheme

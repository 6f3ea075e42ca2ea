"""Against a real Mosquitto."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import jinja2
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from tests.sequences import write_camera
from tests.service.programs import Program, free_port
from tests.service.running import FIRE, process, read_settings, replay, upload_fire, wait_until, watching
from tests.service.servers import CERTIFICATES, LOGIN

from tcsn_yolo.alarms.events import Status
from tcsn_yolo.service.check import check
from tcsn_yolo.service.notifiers import mqtt
from tcsn_yolo.service.notifiers.base import CameraState
from tcsn_yolo.service.notifiers.home_assistant import Topics, summary

STATUS = "tcsn-yolo/status"


@pytest.fixture(autouse=True)
def quick_reconnection(monkeypatch):
    monkeypatch.setattr(mqtt, "RECONNECT_SECONDS", (0.05, 0.05))


def mosquitto(folder, *lines):
    port, config = free_port(), folder / "mosquitto.conf"
    # As root, it would change to a user that cannot read the folder.
    config.write_text("\n".join([f"listener {port} 127.0.0.1", "user root", *lines, ""]))
    return Program("mosquitto", port, "-c", config)


@pytest.fixture
def broker(tmp_path):
    lines = "allow_anonymous true", "persistence true", f"persistence_location {tmp_path}/"
    with mosquitto(tmp_path, *lines) as running:
        yield running


class Heard(list):
    def on(self, topic):
        return [payload for own, payload in self if own == topic]

    def events(self):
        """A repeat is the same event."""
        events = map(json.loads, dict.fromkeys(self.on("tcsn-yolo/events")))
        return [event for event in events if event["camera"] == "ridge"]

    def smoke(self):
        return [json.loads(payload)["ridge"]["smoke"] for payload in self.on("tcsn-yolo/cameras")]


@contextmanager
def listening(broker, name="hub"):
    """The broker keeps events for it while it is away."""
    heard, client, subscribed = Heard(), Client(CallbackAPIVersion.VERSION2, name, clean_session=False), []
    client.on_message = lambda _, __, message: heard.append((message.topic, message.payload))
    client.on_subscribe = lambda *_: subscribed.append(True)
    client.reconnect_delay_set(0.05, 0.05)
    client.connect("127.0.0.1", broker.port)
    client.subscribe("#", qos=1)
    client.loop_start()
    try:
        wait_until(lambda: subscribed)
        heard.client = client
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()


def test_events_outlast_an_outage_and_a_kill_which_the_last_will_tells_of(broker, tmp_path, out, output):
    arguments, patches = (tmp_path / "ridge", f"--notify=mqtt://{broker.host}"), FIRE + [None] * 11
    upload_fire(tmp_path / "ridge", range(2))
    with listening(broker) as heard:
        with process(out, *arguments, stdout=output.stdout, stderr=subprocess.DEVNULL):
            wait_until(lambda: heard.smoke() == ["OFF"])
            upload_fire(tmp_path / "ridge", range(2, 8))
            wait_until(lambda: heard.smoke()[-1] == "ON" and heard.on("tcsn-yolo/pictures/ridge"))
        wait_until(lambda: heard.on(STATUS) == [b"online", b"offline"])
        broker.stop()
        with watching(out, *arguments):
            upload_fire(tmp_path / "ridge", range(8, 19), patches=patches)
            wait_until(lambda: "cleared" in output.kinds() and "Connection refused" in output.log())
        with watching(out, *arguments):
            broker.start()
            wait_until(lambda: len(heard.events()) == 2)
    alarm, end = heard.events()
    assert alarm.items() > output.events()[0].items() and end.items() > output.events("cleared")[0].items()
    assert heard.on("tcsn-yolo/pictures/ridge")[0] == Path(alarm["picture"]).read_bytes()


def test_a_broker_that_lost_all_is_told_again_and_a_late_will_is_put_right(tmp_path, out, output):
    upload_fire(tmp_path / "ridge", range(8))
    with mosquitto(tmp_path, "allow_anonymous true") as broker:
        with watching(out, tmp_path / "ridge", f"--notify=mqtt://{broker.host}"):
            with listening(broker) as heard:
                wait_until(lambda: heard.smoke()[-1:] == ["ON"])
            broker.stop()
            broker.start()
            with listening(broker) as heard:
                wait_until(lambda: heard.smoke() == ["ON"] and heard.on(STATUS) == [b"online"])
                wait_until(lambda: heard.on("homeassistant/binary_sensor/tcsn-yolo__ridge/config"))
                heard.client.publish(STATUS, "offline", retain=True)
                wait_until(lambda: heard.on(STATUS) == [b"online", b"offline", b"online"])
        with listening(broker, "later") as heard:
            wait_until(lambda: heard.on(STATUS)[-1:] == [b"offline"])


def test_a_replay_and_a_check_send_their_events_and_say_nothing_of_the_live_watch(
    broker, tmp_path, out, output
):
    write_camera(tmp_path / "ridge", FIRE)
    arguments = tmp_path / "ridge", f"--notify=mqtt://{broker.host}/hill/north/"
    with listening(broker) as heard:
        assert replay(out, *arguments) == 0
        check(read_settings(*arguments, "--out", out))
        heard.client.publish("end", "")
        wait_until(lambda: heard.on("end"))
    assert [topic for topic, _ in heard] == ["hill/north/events", "hill/north/events", "end"]
    assert [json.loads(event)["event"] for event in heard.on("hill/north/events")] == ["alarm", "test"]


def test_check_names_a_wrong_password_a_forbidden_topic_and_an_unknown_certificate(tmp_path, out):
    # s3cret@, as mosquitto_passwd writes it.
    (tmp_path / "passwords").write_text(
        "admin:$7$101$9LqYTAs63yh3oiBm$pIWlXqD6MhqdAWSxXKjeFHasYRMIQU"
        "WS4PYZoxtJ91DgdkqLMnTqRVHQuxoT7PVEUumAgUFx/ZBHaWHlBE5puw==\n"
    )
    (tmp_path / "topics").write_text("user admin\ntopic mine/#\n")
    lines = [f"password_file {tmp_path}/passwords", f"acl_file {tmp_path}/topics"]
    lines += [f"certfile {CERTIFICATES}/camera.pem", f"keyfile {CERTIFICATES}/camera.key"]
    with mosquitto(tmp_path, *lines) as broker:
        trusted = {"certificate": str(CERTIFICATES / "camera.pem")}
        notify = [
            {"url": f"mqtts://{LOGIN}@{broker.host}/mine", **trusted},
            {"url": f"mqtts://{LOGIN}@{broker.host}/other", **trusted},
            {"url": f"mqtts://{LOGIN}x@{broker.host}/mine/a", **trusted},
            {"url": f"mqtts://{LOGIN}@{broker.host}/mine/b"},
        ]
        (tmp_path / "site.yaml").write_text(json.dumps({"cameras": {"ridge": "."}, "notify": notify}))
        rows = check(read_settings("--site", tmp_path / "site.yaml", "--out", out))[1:5]
    assert [row.works for row in rows] == [True, False, False, False] and "s3cret" not in str(rows)
    for row, words in zip(
        rows[1:], ("refuses the topic", "refuses the connection", "not trusted"), strict=True
    ):
        assert words in row.details


def test_home_assistants_templates_give_each_cameras_state_whatever_its_name():
    names = ["ridge", "a/b", "a b", "a_b", "+/#{{ 1/0 }}'", "山\udcff", "items", "gone"]
    states = [CameraState(name, Status.WATCHING, name == "a b") for name in names[1:-1]]
    value_json = json.loads(summary([CameraState("ridge", Status.DARK, False), *states]))
    shown, topics = {}, set()
    for name in names:
        found = dict(Topics("site").discovery(name))
        topics |= {*found, Topics("site").picture(name)}
        smoke, state, _ = map(json.loads, found.values())
        parts = smoke["availability"][1], smoke, state
        shown[name] = " ".join(
            jinja2.Template(part["value_template"]).render(value_json=value_json) for part in parts
        )
    unusual = {"ridge": "online None dark", "a b": "online ON watching", "gone": "offline None None"}
    assert shown == dict.fromkeys(names, "online OFF watching") | unusual
    assert len(topics) == 4 * len(names) and all(
        topic.isascii() and not {*topic} & {*"+# "} for topic in topics
    )

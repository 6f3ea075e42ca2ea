"""Events, pictures and the cameras' states on an MQTT 5 broker."""

import hashlib
import json
import logging
import sys
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from tcsn_yolo.errors import UserError
from tcsn_yolo.service.addresses import TIMEOUT_SECONDS, Address, explain
from tcsn_yolo.service.notifiers.base import CameraState, Message, Notifier, NotSent, read_picture
from tcsn_yolo.service.notifiers.home_assistant import Topics, summary
from tcsn_yolo.service.notifiers.wording import as_text, describe
from tcsn_yolo.service.patience import within

KEEPALIVE_SECONDS = 30
RECONNECT_SECONDS = 1, 30
_CLOSING_SECONDS = 2
_LONGEST_TOPIC = 200

log = logging.getLogger(__name__)


class Mqtt(Notifier):
    """Only a live watch is announced. A replay or a check beside it sends its events, and leaves no will."""

    def __init__(self, address: Address, number: int, is_live: bool) -> None:
        base = address.url.path.strip("/") or "tcsn-yolo"
        is_plain = base.isprintable() and not set(base) & set("+#$") and len(base) <= _LONGEST_TOPIC
        self.name = f"Receiver {number} at {address}"
        if not is_plain or address.url.query or "#" in address.secret:
            raise UserError(
                f"{self.name}: its path must be a topic of up to 200 characters, without + # $ ?."
            )
        self.key = f"mqtt:{hashlib.sha256(f'{address}/{base}'.encode()).hexdigest()[:16]}"
        self._address, self._topics, self._is_live = address, Topics(base), is_live
        self._changed = threading.Condition()
        self._connections = 0
        self._trouble: str | None = None
        self._answers: dict[int, ReasonCode] = {}
        self._shown: tuple[int, Sequence[CameraState]] = 0, ()
        self._client = Client(
            CallbackAPIVersion.VERSION2, f"tcsn-yolo-{uuid.uuid4().hex[:12]}", protocol=MQTTv5
        )

    def open(self) -> None:
        client, address = self._client, self._address
        client.on_connect, client.on_message, client.on_publish = self._connected, self._heard, self._answered
        # paho calls this while it handles the error.
        client.on_connect_fail = lambda *_: self._fail(explain(sys.exc_info()[1] or OSError()))
        client.on_disconnect = lambda *_: self._fail(self._trouble or "the connection is lost")
        client.reconnect_delay_set(*RECONNECT_SECONDS)
        if address.login:
            client.username_pw_set(*address.login)
        if is_secure := address.scheme == "mqtts":
            client.tls_set_context(address.tls())
        if self._is_live:
            client.will_set(self._topics.status, "offline", qos=1, retain=True)
        client.connect_async(
            address.url.host, address.url.port or (8883 if is_secure else 1883), KEEPALIVE_SECONDS
        )
        client.loop_start()

    def close(self) -> None:
        self._client.on_disconnect = None
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        with suppress(TimeoutError):
            within(_CLOSING_SECONDS, self._client.loop_stop)

    def send(self, message: Message) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._connections or self._trouble, TIMEOUT_SECONDS)
        # paho would keep every try, and send them all once it is connected.
        if self._trouble or not self._client.is_connected():
            raise NotSent(self._trouble or "it does not answer in time")
        self._publish(self._topics.events, json.dumps({**message, "text": as_text(describe(message))}))
        # After the event, and only once: a broker hangs up on a picture that is too large for it.
        if self._is_live and (picture := read_picture(message)):
            self._client.publish(self._topics.picture(message["camera"]), picture, retain=True)

    def show(self, cameras: Sequence[CameraState]) -> None:
        """Again on each new connection, as the broker may have lost what it retained."""
        (connection, before), now = self._shown, self._connections
        if (connection, before) == (now, cameras) or not self._client.is_connected():
            return
        self._shown, known = (now, cameras), {camera.name for camera in before if connection == now}
        self._client.publish(self._topics.cameras, summary(cameras), retain=True)
        for name in {camera.name for camera in cameras} - known:
            for topic, config in self._topics.discovery(name):
                self._client.publish(topic, config, retain=True)

    def _publish(self, topic: str, payload: str) -> None:
        """Returns once the broker has taken it."""
        with self._changed:
            self._answers.clear()
        number = self._client.publish(topic, payload, qos=1).mid
        with self._changed:
            self._changed.wait_for(lambda: number in self._answers or self._trouble, TIMEOUT_SECONDS)
            answer = self._answers.get(number)
        if answer is None:
            raise NotSent(self._trouble or "it does not answer in time")
        if answer.is_failure:
            raise NotSent(f"it refuses the topic ({answer})")

    def _connected(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._fail(f"it refuses the connection ({reason})")
            return
        if self._is_live:
            client.publish(self._topics.status, "online", retain=True)
            client.subscribe(self._topics.status)
        with self._changed:
            self._connections, self._trouble = self._connections + 1, None
            self._changed.notify_all()

    def _heard(self, client: Client, _: Any, status: MQTTMessage) -> None:
        """After a power cut, the will of the run before can come late."""
        if status.payload == b"offline":
            client.publish(self._topics.status, "online", retain=True)

    def _answered(self, _: Client, __: Any, number: int, reason: ReasonCode, ___: Any) -> None:
        with self._changed:
            self._answers[number] = reason
            self._changed.notify_all()

    def _fail(self, reason: object) -> None:
        if self._is_live and str(reason) != self._trouble:
            log.warning("%s: %s", self.name, reason)
        with self._changed:
            self._trouble = str(reason)
            self._changed.notify_all()

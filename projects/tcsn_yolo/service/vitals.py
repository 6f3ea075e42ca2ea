"""Whether every part of the service works, and the heartbeat that tells the world so."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tcsn_yolo.service import requests
from tcsn_yolo.service.addresses import Address, Unreachable

STUCK_SECONDS = 120.0
BEAT_SECONDS = 60.0

log = logging.getLogger(__name__)


class Vitals:
    """Starts the service's threads, and knows which parts are stuck or failing."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.crash: BaseException | None = None
        self._tasks: dict[object, tuple[str, float]] = {}
        self._failing: dict[str, str] = {}

    def start(self, work: Callable[[], None]) -> threading.Thread:
        """If the thread dies, the whole service ends: a part that is gone must not look like a quiet one."""

        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                self.crash = self.crash or error
                self.stop.set()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    @contextmanager
    def task(self, part: str) -> Iterator[None]:
        """The part counts as stuck if the block takes too long."""
        key = object()
        self._tasks[key] = part, time.monotonic()
        try:
            yield
        finally:
            del self._tasks[key]

    def fails(self, part: str, reason: object) -> None:
        if self._failing.get(part) != str(reason):
            self._failing[part] = str(reason)
            log.error("%s fails: %s", part, reason)

    def works(self, part: str) -> None:
        if self._failing.pop(part, None) is not None:
            log.info("%s works again", part)

    def stuck(self) -> set[str]:
        now = time.monotonic()
        return {part for part, since in self._tasks.copy().values() if now - since > STUCK_SECONDS}

    def troubles(self) -> set[str]:
        return self.stuck() | set(self._failing.copy())


class Heartbeat:
    """Fetches an address every minute, while `pulse` keeps being called and no part is in trouble."""

    def __init__(self, address: Address, vitals: Vitals) -> None:
        self._address, self._vitals = address, vitals
        self._pulse = threading.Event()
        vitals.start(self._run)

    def pulse(self) -> None:
        self._pulse.set()

    def _run(self) -> None:
        while self._pulse.wait():
            if troubles := self._vitals.troubles():
                log.warning("The heartbeat is held back by %s", ", ".join(sorted(troubles)))
            else:
                try:
                    beat(self._address)
                except Unreachable as error:
                    log.warning("The heartbeat to %s fails: %s", self._address, error)
            if self._vitals.stop.wait(BEAT_SECONDS):
                return
            self._pulse.clear()


def beat(address: Address) -> None:
    with requests.get(address):
        pass


def tell_systemd(message: bytes) -> None:
    """sd_notify, if systemd started the process and listens."""
    if path := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(message, socket.MSG_DONTWAIT, "\0" + path[1:] if path[0] == "@" else path)

"""The one interface of every way out, and the thread that keeps trying it."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tcsn_yolo.alarms.events import Status
from tcsn_yolo.errors import UserError
from tcsn_yolo.service.patience import within
from tcsn_yolo.service.store.outbox import Queue
from tcsn_yolo.service.vitals import Vitals

Message = dict[str, Any]
"""An event in its JSON form, which is how it waits in the store."""

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30.0
_LONGEST_ASKED_WAIT = 3600.0
_READING_SECONDS = 2.0

log = logging.getLogger(__name__)


class NotSent(UserError):
    """It may work later, and the receiver may have said after how many seconds."""

    def __init__(self, reason: object, retry_after: float = 0.0) -> None:
        super().__init__(str(reason))
        self.retry_after = retry_after


class Refused(UserError):
    """The receiver will never take this event, which must not hold up the later ones."""


class CameraState(NamedTuple):
    name: str
    status: Status
    has_alarm: bool


class Notifier(ABC):
    name: str
    """For the log, so without secrets."""
    key: str | None
    """Finds its queue after a restart, as `kind:identity`. With None, the queue is not stored."""

    @abstractmethod
    def send(self, message: Message) -> None:
        """Returns once the receiver has it, or raises NotSent or Refused."""

    def wants(self, message: Message) -> bool:
        return True

    def test(self, message: Message) -> str:
        """`send` for `--check`, which prints the result."""
        self.send(message)
        return "it took a test event"

    def open(self) -> None:  # noqa: B027
        """Before the first `send`. It must not wait for the network."""

    def close(self) -> None:  # noqa: B027
        """After the last."""

    def show(self, cameras: Sequence[CameraState]) -> None:  # noqa: B027
        """A live watch calls it a few times a second, so it must not wait either."""


def read_picture(message: Message) -> bytes | None:
    """None also if it was deleted while the event waited, or the disk fails."""
    try:
        return within(_READING_SECONDS, Path(message["picture"]).read_bytes) if "picture" in message else None
    except OSError:
        return None


class Courier:
    """Takes one queue's events to its notifier, in order and at least once."""

    def __init__(self, notifier: Notifier, queue: Queue, vitals: Vitals) -> None:
        self.notifier, self.queue = notifier, queue
        self.refusals = 0
        self._vitals = vitals
        self._closing = threading.Event()
        self._thread = vitals.start(self._run)

    def close(self) -> None:
        """What waits gets one more try, unless the receiver has asked for a pause."""
        self._closing.set()
        self.queue.close()

    def is_working(self) -> bool:
        return self._thread.is_alive()

    def join(self, seconds: float | None) -> None:
        self._thread.join(seconds)

    def _run(self) -> None:
        name, wait = self.notifier.name, _FIRST_WAIT
        while letter := self.queue.wait():
            is_last_try = self._closing.is_set()
            try:
                with self._vitals.task(name):
                    self.notifier.send(letter.message)
            except Refused as error:
                log.error("%s refuses an event (%s): %s", name, error, letter.message)
                self.refusals += 1
                self.queue.refuse(letter, str(error))
            except NotSent as error:
                self._vitals.fails(name, error)
                allowed = time.monotonic() + min(error.retry_after, _LONGEST_ASKED_WAIT)
                self._closing.wait(max(wait, allowed - time.monotonic()))
                if is_last_try or (self._closing.is_set() and time.monotonic() < allowed):
                    return
                wait = min(2 * wait, _LONGEST_WAIT)
            else:
                self.queue.remove(letter)
                self._vitals.works(name)
                wait = _FIRST_WAIT

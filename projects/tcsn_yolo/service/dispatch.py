"""From the cameras to the store, and then to every receiver."""

import json
import logging
import queue
import time
from collections.abc import Sequence
from concurrent.futures import wait
from typing import NamedTuple

from tcsn_yolo.alarms.events import Event
from tcsn_yolo.alarms.fires import SAME_TIME_SECONDS, Locator
from tcsn_yolo.service.notifiers import webhook
from tcsn_yolo.service.notifiers.base import Courier, Message, Notifier
from tcsn_yolo.service.notifiers.wording import describe, local_time
from tcsn_yolo.service.settings import Settings
from tcsn_yolo.service.store.alarms import Alarms, Pictures
from tcsn_yolo.service.store.database import Change, Database
from tcsn_yolo.service.store.outbox import Letter, Queue, import_format_1, open_queues
from tcsn_yolo.service.vitals import Vitals

DISK_SECONDS = 2.0
"""An event waits so long for its picture, and again for the store. Then it goes out without them."""

log = logging.getLogger(__name__)


class _Report(NamedTuple):
    events: Sequence[Event]
    state: Change | None
    pictures: Pictures
    clock: float


class Dispatcher:
    """Stores events with the state that led to them before they go out, so that a kill loses none."""

    def __init__(
        self,
        notifiers: Sequence[Notifier],
        settings: Settings,
        database: Database,
        alarms: Alarms,
        vitals: Vitals,
    ) -> None:
        self._database, self._alarms = database, alarms
        self._settings = settings
        self._locator = Locator() if settings.once else _restored_locator(database)
        queues = open_queues(database, [notifier.key for notifier in notifiers])
        pairs = list(zip(notifiers, queues, strict=True))
        hooks = [own for notifier, own in pairs if isinstance(notifier, webhook.Webhook)]
        import_format_1(database.path.parent, database, hooks)
        self.couriers = [Courier(notifier, own, vitals) for notifier, own in pairs]
        self._reports: queue.SimpleQueue[_Report | None] = queue.SimpleQueue()
        self._thread = vitals.start(self._run)

    def report(
        self,
        events: Sequence[Event],
        state: Change | None = None,
        pictures: Pictures | None = None,
    ) -> None:
        """Never waits."""
        self._reports.put(_Report(events, state, pictures or {}, time.monotonic()))

    def close(self) -> None:
        self._reports.put(None)
        self._thread.join()
        for courier in self.couriers:
            courier.close()

    def _run(self) -> None:
        while report := self._reports.get():
            deadline = report.clock + DISK_SECONDS
            saved = wait(report.pictures.values(), max(0, deadline - time.monotonic())).done
            letters = []
            for event in report.events:
                message, picture = event.to_json(), report.pictures.get(event.id)
                if picture and picture in saved and picture.result():
                    message["picture"] = str(picture.result())
                letters.append(self._letter(message))
                if located := self._locator.add(message):
                    letters.append(self._letter(located.to_json()))
            self._send(letters, report.state, deadline + DISK_SECONDS)

    def _letter(self, message: Message) -> Letter:
        message["local_time"] = local_time(message["time"], self._settings.zone_of(message["camera"]))
        log.info("%s", describe(message))
        return Letter.of(message)

    def _send(self, letters: Sequence[Letter], state: Change | None, deadline: float) -> None:
        changes = [state] if state else []
        for letter in letters:
            changes += self._alarms.row(letter.message)
            changes += [change for own in self._queues_for(letter) for change in own.saving(letter)]
        stored = self._database.write(changes, durable=bool(letters))
        if letters and not self._database.is_failing:
            stored.wait(min(DISK_SECONDS, deadline - time.monotonic()))
        for letter in letters:
            for own in self._queues_for(letter):
                own.add(letter)

    def _queues_for(self, letter: Letter) -> list[Queue]:
        return [courier.queue for courier in self.couriers if courier.notifier.wants(letter.message)]


def _restored_locator(database: Database) -> Locator:
    """An alarm from before a restart can still be crossed. What these events locate was sent then."""
    locator = Locator()
    sql = "SELECT alarm, ending FROM alarms WHERE time >= (SELECT max(time) FROM alarms) - ? ORDER BY time"
    for row in database.read(sql, 2 * SAME_TIME_SECONDS):
        for event in filter(None, row):
            locator.add(json.loads(event))
    return locator

"""What people have said on the page: verdicts and masks. Cameras read them without waiting for the disk."""

import io
import json
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tcsn_yolo.alarms.events import Corners, PlumeEvent, make_id
from tcsn_yolo.alarms.holding import Advice, DrawnMask, Held
from tcsn_yolo.alarms.lessons import Appearance, Lesson, Verdict, in_force
from tcsn_yolo.data.alarms import SELECT, StoredAlarm
from tcsn_yolo.errors import UserError
from tcsn_yolo.service.store.database import Change, Database, plume_row
from tcsn_yolo.service.vitals import Vitals

MOST_LESSONS = MOST_MASKS = 50
"""For each camera. Older verdicts hold nothing back any more."""
SAVING_SECONDS = 5.0
_LESSONS = """
SELECT id, verdict, time, until, view, appearances FROM verdicts JOIN details USING (id)
WHERE memory = ? ORDER BY time
"""


class _Said(NamedTuple):
    advice: Advice = Advice()
    silences: Sequence[tuple[str, float, float]] = ()
    """The lessons that hold only for a time, with its start and end."""


class Review:
    """A camera goes by the `id` of its memory, as its name may change."""

    def __init__(self, database: Database, vitals: Vitals) -> None:
        self._database, self._vitals = database, vitals
        self._said: dict[str, _Said] = {}
        self._loading = threading.Lock()
        self.judged: dict[str, str | None] = dict(
            database.read("SELECT id, memory FROM verdicts LEFT JOIN details USING (id)")
        )
        """The alarms that have a verdict, with their cameras."""
        masked = (memory for (memory,) in database.read("SELECT memory FROM masks"))
        for memory in {*self.judged.values(), *masked}:
            self._load(memory)

    def advice(self, memory: str) -> Advice:
        """A clock that is set back ends a silence, rather than prolong it."""
        (advice, silences), now = self._said.get(memory, _Said()), time.time()
        if over := {lesson for lesson, start, end in silences if not start <= now < end}:
            return advice._replace(lessons=[lesson for lesson in advice.lessons if lesson.id not in over])
        return advice

    def note(self, event: PlumeEvent, memory: str, appearances: Sequence[Appearance]) -> None:
        """Keeps what a verdict on an alarm would go by. One that is held back is stored nowhere else."""
        values = [event.id, memory, event.view, _pack(appearances)]
        changes = [Change(("details", event.id), "REPLACE INTO details VALUES (?, ?, ?, ?)", values)]
        self._database.write(changes + [plume_row("held", event.to_json())] * isinstance(event, Held))

    def alarms(self, table: str, condition: str = "1", *values: object, count: int = 1) -> list[StoredAlarm]:
        """The newest that meet a condition in SQL."""
        sql = f"{SELECT.format(table)} WHERE {condition} ORDER BY shown.time DESC, id DESC LIMIT {count}"
        return [StoredAlarm.of(self._database.path.parent, row) for row in self._database.read(sql, *values)]

    def count_unjudged(self) -> int:
        rows = self._database.read("SELECT count() FROM alarms WHERE id NOT IN (SELECT id FROM verdicts)")
        return rows[0][0] if rows else 0

    def newest(self) -> str:
        """The alarm that was stored last, whatever its camera's clock says."""
        rows = self._database.read("SELECT id FROM alarms ORDER BY rowid DESC LIMIT 1")
        return rows[0][0] if rows else ""

    def judge(self, alarm: StoredAlarm, verdict: Verdict, hours: float | None = None) -> None:
        now, key = time.time(), alarm.event["id"]
        values = [key, verdict.value, now, None if hours is None else now + 3600 * hours]
        self.judged[key] = alarm.memory
        self._change(
            alarm.memory, Change(("verdict", key), "REPLACE INTO verdicts VALUES (?, ?, ?, ?)", values)
        )

    def undo(self, alarm: StoredAlarm) -> None:
        key = alarm.event["id"]
        self._change(alarm.memory, Change(("verdict", key), "DELETE FROM verdicts WHERE id = ?", [key]))
        self.judged.pop(key, None)

    def forget(self, alarm: str) -> None:
        """Deletes every row of an alarm. Its verdict could not be undone any more, so it ends too."""
        tables = ("alarms", "held", "details", "verdicts")
        changes = [Change((name, alarm), f"DELETE FROM {name} WHERE id = ?", [alarm]) for name in tables]
        if memory := self.judged.pop(alarm, None):
            self._apply(memory, changes)
        else:
            self._database.write(changes)

    def add_mask(self, memory: str, view: str, box: Corners) -> None:
        if len(self.advice(memory).masks) >= MOST_MASKS:
            raise UserError(f"A camera may have {MOST_MASKS} masks. Remove one first.")
        mask = make_id(memory, view, box)
        values = [mask, memory, view, json.dumps(box)]
        self._change(memory, Change(("mask", mask), "REPLACE INTO masks VALUES (?, ?, ?, ?)", values))

    def remove_mask(self, memory: str, mask: str) -> None:
        sql = "DELETE FROM masks WHERE id = ? AND memory = ?"
        self._change(memory, Change(("mask", mask), sql, [mask, memory]))

    def _change(self, memory: str | None, change: Change) -> None:
        thread = self._apply(memory, [change])
        thread.join(SAVING_SECONDS)
        if thread.is_alive():
            raise UserError("The store cannot be written just now. This takes effect as soon as it can.")

    def _apply(self, memory: str | None, changes: Sequence[Change]) -> threading.Thread:
        """They take effect once they are stored, so that the page and the cameras always agree."""
        stored = self._database.write(changes, durable=True)

        def load() -> None:
            stored.wait()
            self._load(memory)

        return self._vitals.start(load)

    def _load(self, memory: str | None) -> None:
        if memory is None:
            return
        with self._loading:
            rows, now = self._database.read(_LESSONS, memory), time.time()
            lessons = [
                Lesson(alarm, Verdict(verdict), view, _unpack(packed))
                for alarm, verdict, _, until, view, packed in rows
                if until is None or until > now
            ]
            masks = self._database.read("SELECT id, view, box FROM masks WHERE memory = ?", memory)
            drawn = [DrawnMask(mask, view, tuple(json.loads(box))) for mask, view, box in masks]
            self._said[memory] = _Said(
                Advice(in_force(lessons)[-MOST_LESSONS:], drawn),
                [(alarm, start, end) for alarm, _, start, end, *_ in rows if end and end > now],
            )


def _pack(appearances: Sequence[Appearance]) -> bytes:
    content = io.BytesIO()
    for place, score, features in appearances:
        np.save(content, [*place, score])
        np.save(content, np.array(() if features is None else features, np.float16))
    return content.getvalue()


def _unpack(packed: bytes) -> list[Appearance]:
    content, appearances = io.BytesIO(packed), []
    while content.tell() < len(packed):
        (*place, score), features = np.load(content).tolist(), np.load(content).astype(np.float32)
        appearances.append(Appearance(tuple(place), score, features if len(features) else None))
    return appearances

"""The alarms in `watch`'s store, as the page and `prepare` read them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tcsn_yolo.alarms.lessons import Verdict

DATABASE = "watch.sqlite"
FORMAT_VERSION = 3
LOOP_SECONDS = 600
"""The page shows so much before and after an alarm, and a verdict speaks of no more."""
SELECT = """
SELECT alarm, ending, verdict, verdicts.time, until, memory
FROM {} AS shown LEFT JOIN verdicts USING (id) LEFT JOIN details USING (id)
"""
"""The rows that `StoredAlarm.of` takes, from `alarms`, from `held`, or from both as `raised`."""


def file_name(camera: str, time: float, alarm: str) -> str:
    safe = re.sub(r"[^\w-]+", "-", camera, flags=re.ASCII)[:60]
    return f"{safe}_{round(time, 3):.0f}_{alarm}"


def picture_file(store: Path, name: str) -> Path:
    return store / f"{name}.jpg"


def frames_folder(store: Path, name: str) -> Path:
    """Each frame in it is named by its time, in whole seconds."""
    return store / "frames" / name


@dataclass(frozen=True)
class StoredAlarm:
    store: Path
    event: dict[str, Any]
    """An `alarm`, or a `held` one."""
    ending: dict[str, Any] | None
    verdict: Verdict | None
    judged: float | None
    until: float | None
    """The end of a known source's silence."""
    memory: str | None
    """Its camera's `id` in the store. None if it comes from a recording."""

    @classmethod
    def of(cls, store: Path, row: tuple[Any, ...]) -> StoredAlarm:
        event, ending, verdict, *rest = row
        return cls(
            store, json.loads(event), ending and json.loads(ending), verdict and Verdict(verdict), *rest
        )

    @property
    def name(self) -> str:
        return file_name(self.event["camera"], self.event["time"], self.event["id"])

    @property
    def picture(self) -> Path:
        return picture_file(self.store, self.name)

    def frames(self) -> dict[int, Path]:
        """By their times, earliest first."""
        files = frames_folder(self.store, self.name).glob("*.jpg")
        return dict(sorted((int(file.stem), file) for file in files if re.fullmatch(r"-?\d+", file.stem)))

    def is_own_frame(self, time: int) -> bool:
        return abs(time - self.event["time"]) <= 0.501

    def loop(self) -> dict[int, Path]:
        times = self.frames().items()
        return {time: file for time, file in times if abs(time - self.event["time"]) <= LOOP_SECONDS}

"""`watch`'s store as a source: each judged alarm is a sequence, and its verdict labels some of its frames."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tcsn_yolo.alarms.lessons import Verdict
from tcsn_yolo.data.alarms import DATABASE, FORMAT_VERSION, LOOP_SECONDS, SELECT, StoredAlarm
from tcsn_yolo.data.prepared import Box
from tcsn_yolo.detections import touching
from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation.records import Finding, Findings, Labels, Sample

# A fire may show for so long before its alarm.
_UNNOTICED_SECONDS = 1800
# And for so long after its alarm was last heard of.
_UNENDED_SECONDS = 86_400
_VAL_SHARE = 0.2
FEWEST_WITH_SMOKE = 100


def is_store(source: str | Path) -> bool:
    return Path(source, DATABASE).is_file()


def read_store(store: Path, findings: Findings) -> list[Sample]:
    alarms = _read_alarms(store)
    may_be_smoke = defaultdict(list)
    for alarm in alarms:
        # What a verdict held back counts as what was judged, which is among these if it is smoke.
        if alarm.verdict is not Verdict.NOT_SMOKE and (alarm.verdict or "held_by" not in alarm.event):
            may_be_smoke[alarm.event["camera"], alarm.event["view"]].append(alarm)
    samples, for_val = [], _for_val(alarms)
    for alarm in alarms:
        if alarm.verdict:
            own = _samples(alarm, may_be_smoke[alarm.event["camera"], alarm.event["view"]], findings)
            samples += [replace(sample, split="val" if alarm.name in for_val else "train") for sample in own]
        elif "held_by" not in alarm.event:
            findings.add(Finding.UNJUDGED, alarm.name)
    if not samples:
        raise UserError(
            f"No alarm in {store} has a verdict and frames. Judge some on the page of watch --web."
        )
    findings.notes.append(f"{store}: read as a store of watch, whose latest alarms are for val.")
    return samples


def refuse_too_little_smoke(samples: Sequence[Sample]) -> None:
    """A store holds mostly false alarms, and a model that is tuned on those alone stops seeing fires."""
    if (count := sum(bool(sample.boxes) for sample in samples)) < FEWEST_WITH_SMOKE:
        raise UserError(
            f"Only {count} of these frames have smoke, and a model that is tuned on fewer than "
            f"{FEWEST_WITH_SMOKE} misses fires. Name a set with fires as a further source, such as hpwren."
        )


def _read_alarms(store: Path) -> list[StoredAlarm]:
    path = (store / DATABASE).resolve()
    # Without a log beside it no watch is running, and SQLite must not leave files of its own there.
    mode = "mode=ro" if path.with_name(f"{DATABASE}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise UserError(f"{path} has format {version}, so it needs a newer tcsn-yolo.")
            has_verdicts = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'verdicts'").fetchone()
            rows = database.execute(SELECT.format("raised")).fetchall() if has_verdicts else []
    except sqlite3.Error as error:
        raise UserError(f"{path} cannot be read: {error}.") from None
    return [StoredAlarm.of(store, row) for row in rows]


def _for_val(alarms: Sequence[StoredAlarm]) -> set[str]:
    """The latest true and the latest false ones. A model for these cameras should train on all of them."""
    judged = sorted((alarm for alarm in alarms if alarm.verdict), key=lambda alarm: alarm.event["time"])
    names = set()
    for is_false in (True, False):
        kind = [alarm.name for alarm in judged if (alarm.verdict is Verdict.NOT_SMOKE) == is_false]
        names |= set(kind[max(1, int(len(kind) * (1 - _VAL_SHARE))) :])
    return names


def _samples(alarm: StoredAlarm, may_be_smoke: Sequence[StoredAlarm], findings: Findings) -> list[Sample]:
    """Smoke has its box in the alarm's own frame. Not smoke makes clear what the page's loop showed."""
    event, samples = alarm.event, []
    last_shown = max(event["time"] + 1, min(event["time"] + LOOP_SECONDS, alarm.judged or 0))
    for time, file in alarm.frames().items():
        if time > last_shown:
            break
        name, others = f"{alarm.name}/{file.name}", [other for other in may_be_smoke if _burns(other, time)]
        camera = event["camera"].encode(errors="replace").decode()
        samples.append(Sample(file, name, name, camera=camera, sequence=alarm.name, unix_time=time))
        if alarm.verdict is Verdict.NOT_SMOKE:
            boxes, is_judged = [], time >= event["time"] - LOOP_SECONDS
        else:
            boxes, is_judged = [Box(event["label"], *event["box"])], alarm.is_own_frame(time)
            others = [other for other in others if not touching(other.event["box"], event["box"])[0]]
        if is_judged and others:
            findings.add(Finding.DOUBTFUL, name, f"the alarm {others[0].name} may show in it")
        elif is_judged:
            samples[-1].labels = Labels(file, tuple(boxes))
    return samples


def _burns(alarm: StoredAlarm, time: float) -> bool:
    """Only an alarm that cleared by itself is known to have ended."""
    ending = alarm.ending or {"event": None, "time": alarm.event["time"]}
    has_ended = ending["event"] == "cleared" and "verdict" not in ending
    end = ending["time"] + (0 if has_ended else _UNENDED_SECONDS)
    return bool(alarm.event["time"] - _UNNOTICED_SECONDS <= time <= end)

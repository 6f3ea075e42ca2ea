"""`watch --check`: every camera and receiver, tried once."""

import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import read_bytes
from tcsn_yolo.media.times import stated_time
from tcsn_yolo.passwords import hide_passwords
from tcsn_yolo.service.addresses import Address
from tcsn_yolo.service.live import camera_names
from tcsn_yolo.service.load import ALL_CAMERAS
from tcsn_yolo.service.notifiers.base import Notifier
from tcsn_yolo.service.notifiers.receivers import receivers
from tcsn_yolo.service.notifiers.wording import local_time
from tcsn_yolo.service.settings import LIVE_INTERVAL, Settings, SourceSettings
from tcsn_yolo.service.sources.folders import Folder, by_part
from tcsn_yolo.service.sources.frames import Frame
from tcsn_yolo.service.sources.network import connect
from tcsn_yolo.service.store.writer import probe
from tcsn_yolo.service.vitals import beat

_MOST_AT_ONCE = 32
_NEWEST_FILES = 2000
_STALE_SECONDS = 3600
_WRONG_CLOCK_SECONDS = 600


class Row(NamedTuple):
    name: str
    works: bool
    details: str


def check(settings: Settings) -> list[Row]:
    tries: list[tuple[str, Callable[[], str]]] = []
    for source in settings.sources:
        if isinstance(source.source, Address):
            tries.append((source.name, partial(_address, source.source, source)))
        else:
            tries += _folder(source.source, source, settings.out)
    tries += [(one.name, partial(_receiver, one, settings)) for one in receivers(settings, is_live=False)]
    if settings.heartbeat:
        tries.append((f"Heartbeat at {settings.heartbeat}", partial(_heartbeat, settings.heartbeat)))
    tries.append((f"Store in {settings.out}", partial(_store, settings.out)))
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        return list(pool.map(lambda one: _try(*one), tries))


def table(rows: list[Row]) -> str:
    width = max(len(row.name) for row in rows)
    lines = (f"{row.name:{width}}  {'ok    ' if row.works else 'FAILED'}  {row.details}" for row in rows)
    return hide_passwords("\n".join(lines))


def _try(name: str, attempt: Callable[[], str]) -> Row:
    try:
        return Row(name, True, attempt())
    except (UserError, OSError) as error:
        return Row(name, False, str(error))


def _address(address: Address, source: SourceSettings) -> str:
    with closing(connect(address, LIVE_INTERVAL)) as frames:
        frame = next(frames)
    return f"{'a stream' if frame.is_streamed else 'snapshots'} of {_size(frame, source)}"


def _folder(root: Path, source: SourceSettings, out: Path) -> list[tuple[str, Callable[[], str]]]:
    def fail(reason: str) -> str:
        raise UserError(reason)

    try:
        marks = Folder(root, out, source.timezone).listing()
    except OSError as error:
        return [(source.name, partial(fail, str(error)))]
    parts = by_part(sorted(marks, key=marks.__getitem__)[-_NEWEST_FILES:], root)
    names = camera_names(source.name, parts)
    tries = [(names[part], partial(_file, files[-1], source)) for part, files in parts.items()]
    return [*tries] or [(source.name, partial(fail, f"{root} holds no images yet"))]


def _file(file: Path, source: SourceSettings) -> str:
    written, stated = file.stat().st_mtime, stated_time(file, source.timezone)
    size = _size(Frame(str(file), read_bytes(file), written, stated), source)
    details = f"files of {size}, the newest {(time.time() - written) / 60:.0f} minutes old"
    if time.time() - written > _STALE_SECONDS:
        raise UserError(details)
    if stated is not None and abs(written - stated) > _WRONG_CLOCK_SECONDS:
        hours = abs(written - stated) / 3600
        raise UserError(f"{details}, but dated {hours:.1f} hours off; check its clock, and --timezone")
    return details


def _size(frame: Frame, source: SourceSettings) -> str:
    height, width = frame.pixels().shape[:2]
    if any(not mask.camera and (mask.box[0] >= width or mask.box[1] >= height) for mask in source.masks):
        raise UserError(f"a mask lies outside its frames of {width} x {height}")
    return f"{width} x {height}"


def _receiver(notifier: Notifier, settings: Settings) -> str:
    now = round(time.time(), 3)
    message = {"event": "test", "camera": ALL_CAMERAS, "time": now, "id": uuid.uuid4().hex}
    notifier.open()
    with closing(notifier):
        return notifier.test({**message, "local_time": local_time(now, settings.timezone)})


def _heartbeat(address: Address) -> str:
    beat(address)
    return "it took a beat"


def _store(folder: Path) -> str:
    probe(next(path for path in (folder, *folder.absolute().parents) if path.exists()))
    return "it can be written"

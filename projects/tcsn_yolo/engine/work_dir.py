"""Choosing and holding a run's folder, so that no run overwrites another."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from tcsn_yolo.errors import UserError
from tcsn_yolo.files import STAGING_PREFIX, WORK_ROOT


def _numbered(name: str, number: int) -> Path:
    return WORK_ROOT / (name if number == 1 else f"{name}-{number}")


def _last_number(name: str) -> int:
    suffixes = [path.name.removeprefix(f"{name}-") for path in WORK_ROOT.glob("*-*")]
    numbers = [int(suffix) for suffix in suffixes if suffix.isdecimal()]
    return max(numbers, default=int(_numbered(name, 1).exists()))


def new_work_dir(name: str) -> Path:
    """Makes work_dirs/NAME or, if that was used, NAME-2, NAME-3 and so on."""
    for number in count(_last_number(name) + 1):
        try:
            _numbered(name, number).mkdir(parents=True)
        except FileExistsError:
            continue
        return _numbered(name, number)
    raise AssertionError("count() has no end")


def latest_work_dir(name: str) -> Path:
    """The last of those folders that holds a checkpoint."""
    folders = (_numbered(name, number) for number in range(_last_number(name), 0, -1))
    if latest := next((folder for folder in folders if any(folder.glob("*.pth"))), None):
        return latest
    raise nothing_to_resume(_numbered(name, 1))


def nothing_to_resume(work_dir: Path) -> UserError:
    return UserError(f"There is no run to resume in {work_dir}. Name its --work-dir, or drop --resume.")


@contextmanager
def hold(work_dir: Path, written: Sequence[str], resumed_from: Path | None) -> Iterator[None]:
    """Keeps other runs out of the folder.

    Refuses one that holds a run or any of the files to be `written`, unless that run is being resumed.
    """
    lock = FileLock(work_dir / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another run is training in {work_dir}. Choose another --work-dir.") from None
    try:
        continues_here = resumed_from is not None and resumed_from.parent.resolve() == work_dir.resolve()
        if any(work_dir.glob("*.pth")) and not continues_here:
            raise UserError(f"{work_dir} holds an earlier run. Add --resume, or choose another --work-dir.")
        if not continues_here and (taken := [name for name in written if (work_dir / name).exists()]):
            raise UserError(f"Training would overwrite {work_dir / taken[0]}. Choose another --work-dir.")
        for leftover in work_dir.glob(f"{STAGING_PREFIX}*"):
            shutil.rmtree(leftover)
        yield
    finally:
        lock.release()

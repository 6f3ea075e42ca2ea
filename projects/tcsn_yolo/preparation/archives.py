"""Unpacking zip and tar files: plain files only, inside one folder, within limits."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO

from tcsn_yolo.data.prepared import MAX_ANNOTATION_BYTES
from tcsn_yolo.data.text import on_disk
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.folders import is_visible
from tcsn_yolo.preparation.folder import MAX_FILES
from tcsn_yolo.preparation.records import Finding, Findings

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_MEMBER_BYTES = MAX_ANNOTATION_BYTES
MAX_EXPANSION = 100
"""An archive may unpack to this many times its size, or to `ALWAYS_ALLOWED_BYTES` if that is more."""
ALWAYS_ALLOWED_BYTES = 200_000_000

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, NotImplementedError)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    """None for a link or a device."""


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES)


def unpack(
    archive: Path, target: Path, findings: Findings, wanted: Callable[[str], bool] = lambda name: True
) -> Path:
    """Unpacks into a new folder, and returns the one folder in that, if it holds nothing else."""
    allowance = max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * archive.stat().st_size)
    target.mkdir(parents=True)
    total = 0
    try:
        for count, member in enumerate(_members(archive), 1):
            # Windows' rules take both slashes and drive letters into account.
            name = PureWindowsPath(member.name)
            total += member.size
            if name.anchor or ".." in name.parts:
                raise UserError(f"{archive} is refused: {member.name!r} points outside its folder.")
            if count > MAX_FILES or total > allowance:
                limit = f"{MAX_FILES:,} files" if count > MAX_FILES else f"{allowance // 10**6:,} MB"
                raise UserError(f"{archive} is refused: it unpacks to more than {limit}.")
            if not (wanted(name.as_posix()) and all(map(is_visible, name.parts))):
                continue
            if member.size > MAX_MEMBER_BYTES:
                limit = f"{MAX_MEMBER_BYTES // 10**6:,} MB"
                raise UserError(f"{archive} is refused: {member.name!r} is larger than {limit}.")
            if member.open and (stream := member.open()):
                _write(stream, target / on_disk(name.as_posix()))
            else:
                findings.add(Finding.ARCHIVE_LINK, f"{archive.name}/{member.name}")
    except _DAMAGE as error:
        raise UserError(f"{archive} is damaged or incomplete: {str(error).splitlines()[0]}") from None
    except FileExistsError, NotADirectoryError:
        raise UserError(f"{archive} holds two entries for {member.name!r}.") from None
    children = list(target.iterdir())
    return children[0] if len(children) == 1 and children[0].is_dir() else target


def _members(archive: Path) -> Iterator[_Member]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if entry.flag_bits & 1:
                    raise UserError(f"{archive} needs a password. Unpack it, and name the folder.")
                if not entry.filename.endswith(("/", "\\")):
                    is_link = stat.S_ISLNK(entry.external_attr >> 16)
                    yield _Member(
                        entry.filename, entry.file_size, None if is_link else partial(zipped.open, entry)
                    )
    else:
        with tarfile.open(archive) as tar:
            for item in tar:
                if not item.isdir():
                    yield _Member(
                        item.name, item.size, partial(tar.extractfile, item) if item.isfile() else None
                    )


def _write(stream: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with stream, path.open("xb") as written:
        shutil.copyfileobj(stream, written)

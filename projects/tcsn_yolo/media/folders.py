"""Finding the files in a folder that a person would call its content."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

# What macOS's archives and Synology's drives add: copies and thumbnails under the images' own names.
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")


def is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def walk(root: Path, skip: Path | None = None) -> Iterator[Path]:
    """Every visible file at any depth, outside the subfolder `skip`, in a fixed order.

    Links are followed. A folder is read once, and under its own name if a link such as `latest` shares it.
    """
    visited = {os.path.realpath(skip)} - {os.path.realpath(root)} if skip else set()
    for folder, subfolders, names in os.walk(root, onerror=_raise, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        ranked = sorted((Path(folder, name).is_symlink(), name) for name in filter(is_visible, subfolders))
        subfolders[:] = [name for _, name in ranked]
        yield from (Path(folder, name) for name in sorted(filter(is_visible, names)))


def find_files(folder: Path, suffixes: Collection[str], skip: Path | None = None) -> Iterator[Path]:
    return (file for file in walk(folder, skip) if file.suffix.lower() in suffixes)


def _raise(error: OSError) -> None:
    raise error

"""The files that `predict` reads and writes. It replaces only what an earlier run wrote."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tcsn_yolo.errors import UserError
from tcsn_yolo.files import claim, written_by_us
from tcsn_yolo.media.folders import find_files
from tcsn_yolo.media.images import IMAGE_SUFFIXES, PICTURE_SUFFIXES
from tcsn_yolo.media.times import name_order
from tcsn_yolo.media.video import VIDEO_SUFFIXES, is_video

RESULTS = "detections.jsonl"
_RESULT_LINE = re.compile(rb'\{"source": ".*, "detections": \[')


def list_files(sources: Sequence[Path], out: Path) -> list[Path]:
    """Each file once, without the drawn copies in an `out` that lies within a source."""
    files: dict[str, Path] = {}
    for source in sources:
        if not source.exists():
            raise UserError(f"{source} does not exist. Live cameras are for `tcsn-yolo watch`.")
        found = [source]
        if source.is_dir():
            found = list(find_files(source, PICTURE_SUFFIXES | VIDEO_SUFFIXES))
            if not source.resolve().is_relative_to(inner := out.resolve()):
                within = {
                    own for own in {file.parent for file in found} if own.resolve().is_relative_to(inner)
                }
                copies = written_by_us(file for file in found if file.parent in within)
                found = [file for file in found if file not in copies]
        if not found:
            raise UserError(f"{source} holds no images or videos.")
        for file in sorted(found, key=name_order):
            files.setdefault(_absolute(file), file)
    return list(files.values())


def common_folder(sources: Sequence[Path]) -> Path:
    folders = [source if source.is_dir() else source.parent for source in sources]
    return Path(os.path.commonpath([_absolute(folder) for folder in folders]))


def check_results(out: Path) -> None:
    """The results grow line by line, so they are known by their form and not from the folder's record."""
    if (out / RESULTS).is_file():
        with (out / RESULTS).open("rb") as results:
            line = results.readline(2**16)
        if line and not _RESULT_LINE.match(line):
            raise UserError(
                f"This would overwrite {out / RESULTS}, which is not predict's. Choose another --out."
            )


def claim_drawn(files: Sequence[Path], base: Path, out: Path) -> dict[Path, Path]:
    """Where each file's drawn copy goes. Copies keep their names below `base`."""
    sources = {file.resolve() for file in files}
    drawn: dict[Path, Path] = {}
    for file in files:
        added, kept = (".mp4", {".mp4"}) if is_video(file) else (".jpg", IMAGE_SUFFIXES)
        copy = out / (os.path.relpath(file, base) + added * (file.suffix.lower() not in kept))
        if copy.resolve() in sources:
            raise UserError(f"Drawing into {out} would overwrite the source {copy}. Choose another --out.")
        if copy in drawn:
            raise UserError(f"{drawn[copy]} and {file} would both be drawn as {copy}. Rename one.")
        drawn[copy] = file
    claim(drawn, "--out")
    return {file: copy for copy, file in drawn.items()}


def _absolute(path: Path) -> str:
    """Unlike `resolve`, this keeps links, whose names the copies take."""
    return os.path.abspath(path)  # noqa: PTH100

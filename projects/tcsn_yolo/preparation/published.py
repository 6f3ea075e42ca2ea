"""The public data sets that can be named instead of a folder, built from an index of their files."""

import csv
import gzip
import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from tcsn_yolo.data.frames import Frame, parse_frame
from tcsn_yolo.data.prepared import Box
from tcsn_yolo.data.text import printable
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import read_bytes
from tcsn_yolo.preparation.downloads import Repository, download
from tcsn_yolo.preparation.folder import list_files
from tcsn_yolo.preparation.formats.voc import read_voc_file
from tcsn_yolo.preparation.formats.yolo import read_rows
from tcsn_yolo.preparation.masks import read_mask
from tcsn_yolo.preparation.records import Finding, Findings, Labels, Sample

NAMES = ("hpwren", "afm-v1")
INDEX = Path(__file__).with_name("published.csv.gz")
"""A row for each frame of `hpwren`, as in frames.csv, with the place and fingerprint of its files."""
REPOSITORIES = {
    "afm": Repository(
        "aiformankind/wildfire-smoke-detection-camera",
        "2dc854e8617b0d0775dad33e8f43556c53dc7150",
        "Boxes: AI For Mankind, CC BY-NC-SA 4.0.",
    ),
    "smoke5k": Repository(
        "wijayarobert/MedSegDiff_Smoke5k",
        "0e44fd3bbad28c047bbc36f24b5915444f2591d0",
        "Masks: SMOKE5K (Yan, Zhang and Barnes, 2022), which states no licence.",
    ),
    "pyronear-2016": Repository(
        "hi-paris/pyronear", "430faa9be97248e6719f985d199ef9126f5a3292", "Boxes: Pyronear."
    ),
    "pyronear-2020": Repository(
        "joseg20/wildfires2025", "a2d4aeb6d5c8740b42afa953bf416a5e9e78e4c6", "Boxes: Pyronear."
    ),
}
_IMAGE_TERMS = (
    "Images: HPWREN, University of California San Diego (hpwren.ucsd.edu). "
    "Non-commercial use only, with credit to all."
)
_MASK_SLACK = 3


@dataclass(frozen=True)
class PublishedFile:
    repository: str
    path: str
    fingerprint: str
    alias: str
    """The name of the file in a prepared set, which a copy may have instead."""

    def is_in(self, path: Path) -> bool:
        try:
            found = fingerprint(path)
        except UserError:
            return False
        if path.suffix != ".png" or not found:
            return found == self.fingerprint
        edges = zip(found.split(), self.fingerprint.split(), strict=True)
        return all(abs(int(one) - int(other)) <= _MASK_SLACK for one, other in edges)


@dataclass(frozen=True)
class Entry:
    frame: Frame
    image: PublishedFile
    labels: PublishedFile | None


def fingerprint(path: Path) -> str:
    """Half a SHA-256. Git may change the line ends of text, so its white space does not count.

    A mask gives the edges of its smoke instead, as copies of the masks need not be encoded alike.
    """
    if path.suffix == ".png":
        corners = [box.corners for box in read_mask(path).boxes()]
        edges = zip((min, min, max, max), zip(*corners, strict=True), strict=False)
        return " ".join(str(outermost(values)) for outermost, values in edges)
    content = read_bytes(path)
    if path.suffix in (".xml", ".txt"):
        content = b" ".join(content.split())
    return hashlib.sha256(content).hexdigest()[:32]


def read_index() -> list[Entry]:
    with gzip.open(INDEX, "rt", encoding="utf-8", newline="") as stream:
        return [
            Entry(parse_frame(row), _file(row, "image"), _file(row, "labels") if row["labels"] else None)
            for row in csv.DictReader(stream)
        ]


def _file(row: dict[str, str], kind: str) -> PublishedFile:
    alias = PurePosixPath(row["file"])
    if kind == "labels":
        alias = alias.with_suffix(PurePosixPath(row[kind]).suffix)
    return PublishedFile(row["repository"], row[kind], row[f"{kind}_fingerprint"], alias.name)


def read_published(name: str, copies: Sequence[Path], scratch: Path, findings: Findings) -> list[Sample]:
    """Every file is checked, and is downloaded into `scratch` unless the folders `copies` hold it."""
    entries = read_index()
    if name == "afm-v1":
        entries = [entry for entry in entries if entry.image.repository == "afm" and entry.labels]
    wanted = [file for entry in entries for file in (entry.image, entry.labels) if file]
    paths = _find_copies(wanted, copies, findings)
    copied = len(paths)
    keys = list(dict.fromkeys(file.repository for file in wanted))
    for key in keys:
        if missing := [file for file in wanted if file.repository == key and file not in paths]:
            try:
                paths |= _download(REPOSITORIES[key], missing, scratch / key)
            except UserError as error:
                lack = f"The copies lack {len(missing):,} of its files, such as {missing[0].path}"
                altered = findings.cases.get(Finding.ALTERED_COPY)
                cause = printable(f"; {altered[0]} is not as published" if altered else "")
                raise UserError(f"{error}\n{lack}{cause}." if copies else str(error)) from None
    findings.notes += [
        f"{name}: {len(paths):,} files checked, {len(paths) - copied:,} of them downloaded.",
        *dict.fromkeys(REPOSITORIES[key].terms for key in keys),
        _IMAGE_TERMS,
    ]
    samples = [_sample(name, entry, paths) for entry in entries]
    if name == "hpwren":
        return samples
    # As its makers publish it: without the cameras and times that were read from the frames' headers.
    files = (PurePosixPath(entry.image.path).name for entry in entries)
    bare = (
        Sample(sample.path, f"{name}/{file}", file, sample.labels)
        for sample, file in zip(samples, files, strict=True)
    )
    return sorted(bare, key=lambda sample: sample.file)


def _find_copies(
    wanted: Sequence[PublishedFile], copies: Sequence[Path], findings: Findings
) -> dict[PublishedFile, Path]:
    """By name and content, so the layout of the folders does not matter."""
    by_name = defaultdict(list)
    for folder in copies:
        for path in list_files(folder):
            by_name[path.name].append(path)
    paths = {}
    for file in wanted:
        names = dict.fromkeys((PurePosixPath(file.path).name, file.alias))
        candidates = [path for name in names for path in by_name[name]]
        if found := next(filter(file.is_in, candidates), None):
            paths[file] = found
        elif candidates:
            findings.add(Finding.ALTERED_COPY, str(candidates[0]))
    return paths


def _download(
    repository: Repository, files: Sequence[PublishedFile], target: Path
) -> dict[PublishedFile, Path]:
    top = download(repository, {file.path for file in files}, target)
    if wrong := [file.path for file in files if not file.is_in(top / file.path)]:
        raise UserError(
            f"{repository.url} is not as published: {len(wrong):,} of the files wanted are missing or "
            f"altered, such as {wrong[0]}."
        )
    return {file: top / file.path for file in files}


def _sample(name: str, entry: Entry, paths: Mapping[PublishedFile, Path]) -> Sample:
    frame, image = entry.frame, paths[entry.image]
    sample = Sample(
        image,
        f"{name}/{frame.file}",
        frame.file,
        clear=frame.label == "clear",
        split=frame.split,
        camera=frame.camera,
        sequence=frame.sequence,
        unix_time=frame.unix_time,
        offset_s=frame.offset_s,
    )
    if not entry.labels:
        return sample
    path = paths[entry.labels]
    if path.suffix == ".xml":
        return replace(sample, labels=read_voc_file(path, image))
    if path.suffix == ".txt":
        boxes = tuple(Box("smoke", *row.corners) for row in read_rows(path))
        return replace(sample, labels=Labels(image, boxes, relative=True))
    mask = read_mask(path)
    return replace(sample, labels=Labels(image, mask.boxes(), stated_size=mask.size), mask=path)

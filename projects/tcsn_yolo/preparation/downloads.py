"""The public data sets that can be named instead of a folder."""

import hashlib
import http.client
import urllib.request
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation.archives import unpack
from tcsn_yolo.preparation.records import Finding, Findings

MAX_DOWNLOAD_BYTES = 4_000_000_000
_TIMEOUT_S = 60


@dataclass(frozen=True)
class Download:
    """A tar file with VOC labels and their images, in two folders below its top folder."""

    url: str
    image_folder: str
    label_folder: str
    checksum: str
    """`content_checksum` of the label files and their images. GitHub may compress a commit anew."""
    licence: str


DOWNLOADS = {
    "afm-v1": Download(
        url="https://github.com/aiformankind/wildfire-smoke-detection-camera/archive/"
        "2dc854e8617b0d0775dad33e8f43556c53dc7150.tar.gz",
        image_folder="input/images",
        label_folder="input/annotations/xmls",
        checksum="df6215be99e854810dde4b1820ae81efdfb05d6a4c3010818e423481d5afcd67",
        licence="Boxes: AI For Mankind, CC BY-NC-SA 4.0. Images: HPWREN, University of California San Diego "
        "(hpwren.ucsd.edu). Non-commercial use only, with credit to both.",
    )
}


def content_checksum(files: Iterable[Path]) -> str:
    """SHA-256 over every file's name and SHA-256, in order of name."""
    lines = (
        f"{path.name} {hashlib.sha256(path.read_bytes()).hexdigest()}\n"
        for path in sorted(files, key=lambda path: path.name)
    )
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def fetch(name: str, target: Path, findings: Findings) -> Path:
    """Downloads into a new folder, and returns the folder with `images/` and `xmls/`, checked."""
    download = DOWNLOADS[name]
    target.mkdir(parents=True)
    archive = target / f"{name}.tar.gz"
    _save(download.url, archive)
    folders = (download.image_folder, download.label_folder)
    top = unpack(archive, target / "all", findings, lambda path: _folder_below_top(path) in folders)
    archive.unlink()
    labels = sorted((top / download.label_folder).glob("*.xml"))
    stems = {path.stem for path in labels}
    images = []
    for path in sorted((top / download.image_folder).glob("*")):
        if path.stem in stems:
            images.append(path)
        else:
            findings.add(Finding.NOT_DOWNLOADED, f"{name}/images/{path.name}")
    if content_checksum(labels + images) != download.checksum:
        raise UserError(
            f"The files from {download.url} are not the published {name}: their checksum differs."
        )
    root = target / name
    for folder, paths in (("images", images), ("xmls", labels)):
        (root / folder).mkdir(parents=True)
        for path in paths:
            path.rename(root / folder / path.name)
    findings.notes.append(f"{name}: downloaded and checked. {download.licence}")
    return root


def _folder_below_top(path: str) -> str:
    return "/".join(path.split("/")[1:-1])


def _save(url: str, path: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_S) as response, path.open("wb") as file:
            while chunk := response.read(2**20):
                file.write(chunk)
                if file.tell() > MAX_DOWNLOAD_BYTES:
                    raise UserError(f"{url} is larger than {MAX_DOWNLOAD_BYTES // 10**6:,} MB.")
    except (OSError, http.client.HTTPException) as error:
        raise UserError(
            f"Cannot download {url}: {getattr(error, 'reason', error)}.\n"
            "Fetch and unpack it some other way, then give prepare the folder with the images and labels."
        ) from None

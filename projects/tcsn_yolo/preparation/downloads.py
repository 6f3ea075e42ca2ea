"""Fetching files from a pinned commit on GitHub."""

import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import httpx2

from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation.archives import unpack
from tcsn_yolo.preparation.records import Findings

GITHUB = "https://github.com"
MAX_DOWNLOAD_BYTES = 20_000_000_000
_TIMEOUT_S = 120


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str
    terms: str

    @property
    def url(self) -> str:
        """One archive, as GitHub turns away those who ask for thousands of single files."""
        return f"{GITHUB}/{self.name}/archive/{self.commit}.tar.gz"


def download(repository: Repository, paths: Collection[str], target: Path) -> Path:
    """Unpacks those paths into the new folder `target`, and returns the repository's top folder in it."""
    print(f"Downloading {repository.url}\n{repository.terms}", file=sys.stderr)
    target.mkdir(parents=True)
    archive = target / f"{repository.name.replace('/', '-')}.tar.gz"
    try:
        save(repository.url, archive)
    except httpx2.HTTPError as error:
        raise UserError(
            f"Cannot download {repository.url}: {str(error) or type(error).__name__}.\n"
            "Fetch and unpack it some other way, then name its folder with --copies."
        ) from None
    top = unpack(archive, target / "files", Findings(), lambda path: path.partition("/")[2] in paths)
    archive.unlink()
    return top


def save(url: str, path: Path) -> None:
    with httpx2.stream("GET", url, follow_redirects=True, timeout=_TIMEOUT_S) as response:
        if not response.is_success:
            raise httpx2.HTTPError(f"{response.status_code} {response.reason_phrase}")
        with path.open("wb") as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > MAX_DOWNLOAD_BYTES:
                    raise UserError(f"{url} is larger than {MAX_DOWNLOAD_BYTES // 10**6:,} MB.")

import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from tests.preparation.sources import SMOKE, boxes_of, put, put_source

from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation import archives
from tcsn_yolo.preparation.records import Finding

LABELS = {"a.jpg": [SMOKE], "é.jpg": [SMOKE]}


def put_archive(path: Path, members: dict[str, bytes]) -> Path:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, content in members.items():
                zipped.writestr(name, content)
    else:
        with tarfile.open(path, "w:gz") as tar:
            for name, content in members.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
    return path


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_gives_the_same_set_as_its_folder(run, source, out, tmp_path, kind):
    put_source(source, "yolo", LABELS)
    archive = Path(shutil.make_archive(str(tmp_path / "packed"), kind, tmp_path, "source"))
    run(archive)
    assert boxes_of(out) == LABELS
    assert set(tmp_path.iterdir()) == {source, archive, out}
    put(archive, archive.read_bytes()[:-3000])
    with pytest.raises(UserError, match="damaged or incomplete"):
        run(archive, out=tmp_path / "other")


@pytest.mark.parametrize("suffix", [".zip", ".tgz"])
@pytest.mark.parametrize("name", ["../../../escaped", "a\\..\\..\\..\\..\\escaped", "{tmp_path}/escaped"])
def test_an_archive_cannot_write_outside_its_folder(run, tmp_path, suffix, name):
    archive = put_archive(tmp_path / f"a{suffix}", {name.format(tmp_path=tmp_path): b"x"})
    with pytest.raises(UserError, match="points outside"):
        run(archive)
    assert list(tmp_path.iterdir()) == [archive]


def test_links_in_an_archive_are_not_made(run, source, out, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(outside)
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(put_source(source, "voc", LABELS), ".")
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo("link/escaped"), io.BytesIO())
    assert run(tmp_path / "a.tar").findings.cases[Finding.ARCHIVE_LINK] == ["a.tar/link"]
    assert not list(outside.iterdir())


@pytest.mark.parametrize("suffix", [".zip", ".tgz"])
def test_an_archive_that_expands_too_far_is_refused(run, tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 10**6)
    with pytest.raises(UserError, match="unpacks to more than 1 MB"):
        run(put_archive(tmp_path / f"a{suffix}", {"a.jpg": bytes(2 * 10**6)}))

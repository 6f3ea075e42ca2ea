import io
import shutil
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from tests.preparation.sources import SMOKE, boxes_of, column, put, put_image, put_source, voc

from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation import archives, downloads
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


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves images and labels from this machine, laid out as in GitHub's archive of afm-v1."""
    served = tmp_path / "served"
    served.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(served)))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)

    def publish(images, labels, **changes):
        members = {f"top/input/images/{path.name}": path.read_bytes() for path in images}
        members |= {f"top/input/annotations/xmls/{path.name}": path.read_bytes() for path in labels}
        put_archive(served / "a.tar.gz", members | {"top/train.py": b""})
        url = f"http://127.0.0.1:{server.server_port}/a.tar.gz"
        monkeypatch.setitem(
            downloads.DOWNLOADS, "afm-v1", replace(downloads.DOWNLOADS["afm-v1"], url=url, **changes)
        )
        return served / "a.tar.gz"

    yield publish
    server.shutdown()
    server.server_close()


def test_a_download_is_checked_and_shows_its_licence(run, source, out, publish):
    images = [put_image(source / "a.jpeg", 0), put_image(source / "no_label.jpeg", 1)]
    labels = [put(source / "a.xml", voc([SMOKE]))]
    archive = publish(images, labels)
    with pytest.raises(UserError, match="checksum differs"):
        run("afm-v1")
    archive.unlink()
    with pytest.raises(UserError, match=r"Cannot download .*not found"):
        run("afm-v1")
    publish(images, labels, checksum=downloads.content_checksum([images[0], *labels]))
    report = run("afm-v1")
    assert "CC BY-NC-SA 4.0" in report.text()
    assert report.findings.cases[Finding.NOT_DOWNLOADED] == ["afm-v1/images/no_label.jpeg"]
    assert column(out, "label") == {"a.jpeg": "smoke"}


@pytest.mark.real_data
def test_the_pinned_checksum_is_that_of_the_real_set(run, out, publish, real_data):
    publish((real_data / "afm-v1/images").iterdir(), (real_data / "afm-v1/annotations/xmls").iterdir())
    run("afm-v1")
    assert len(boxes_of(out)) == 737

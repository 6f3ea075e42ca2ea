import csv
import gzip
import io
import json
import shutil
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import cv2
import pytest
from tests.preparation.sources import SMOKE, boxes_of, frames_of, put, put_image, put_mask, voc, yolo

from tcsn_yolo.data.frames import Frame
from tcsn_yolo.data.prepared import SPLITS, PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation import downloads, published
from tcsn_yolo.preparation.records import Finding

FRAMES = {
    "fire/1.jpg": (("fire", "a-n", 1500000000, -60, "clear", "test"), "afm", "in/x.jpeg", ""),
    "fire/2.jpg": (("fire", "a-n", 1500000060, 0, "smoke", "test"), "afm", "in/y.jpeg", "xmls/y.xml"),
    "scene/z.jpg": (("scene", "b-n", None, None, "smoke", "val"), "smoke5k", "img/z.jpg", "gt_/z.png"),
    "small/w.jpg": (
        ("small", "c-n", 1600000000, 60, "smoke", "train"),
        "pyronear-2016",
        "s_w.jpg",
        "s_w.txt",
    ),
}
BOXES = {"fire/2.jpg": [SMOKE], "scene/z.jpg": [SMOKE], "small/w.jpg": [SMOKE]}


class GitHub:
    """Serves each folder of `clones` as GitHub serves a commit: by a redirect, under one top folder."""

    def __init__(self, root):
        self.clones, self.asked, self.cut = root, [], 0

    def answer(self, request):
        if not request.path.startswith("/moved"):
            request.send_response(302)
            request.send_header("Location", f"/moved{request.path}")
            return request.end_headers()
        (key,) = (key for key, found in published.REPOSITORIES.items() if found.commit in request.path)
        self.asked.append(key)
        if not (self.clones / key).exists():
            return request.send_error(404)
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as tar:
            tar.add(self.clones / key, "name-commit")
        request.send_response(200)
        request.send_header("Content-Length", str(packed.tell()))
        request.end_headers()
        return request.wfile.write(packed.getvalue()[: packed.tell() - self.cut])


@pytest.fixture
def github(tmp_path, monkeypatch):
    site = GitHub(tmp_path / "clones")
    handler = type("Handler", (SimpleHTTPRequestHandler,), {"do_GET": lambda request: site.answer(request)})
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloads, "GITHUB", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.chdir(tmp_path)
        yield site
        server.shutdown()


@pytest.fixture
def clones(github, tmp_path, monkeypatch):
    """Small repositories, and the index of them."""
    root = github.clones
    put(root / "afm/xmls/y.xml", voc([SMOKE]))
    put_mask(root / "smoke5k/gt_/z.png", [SMOKE])
    put(root / "pyronear-2016/s_w.txt", yolo([SMOKE]))
    with gzip.open(published.INDEX, "rt") as real, gzip.open(tmp_path / "index.gz", "wt") as index:
        index.write(real.readline())
        for camera, (file, (cells, key, image, labels)) in enumerate(FRAMES.items()):
            row = [file, *cells, key, image, published.fingerprint(put_image(root / key / image, camera))]
            csv.writer(index).writerow([*row, labels, labels and published.fingerprint(root / key / labels)])
    monkeypatch.setattr(published, "INDEX", tmp_path / "index.gz")
    return root


def test_the_set_is_downloaded_as_indexed_and_shows_its_terms(run, out, clones, capsys):
    text = run("hpwren").text()
    assert all(terms in text for terms in ("CC BY-NC-SA 4.0", "SMOKE5K", "Pyronear", "Non-commercial"))
    assert "CC BY-NC-SA 4.0" in capsys.readouterr().err
    assert boxes_of(out) == BOXES
    assert {file: tuple(vars(frame).values())[1:] for file, frame in frames_of(out).items()} == {
        file: cells for file, (cells, *_) in FRAMES.items()
    }
    assert list(out.glob("masks/*/*")) == [PreparedSet(out).mask_file("scene/z.jpg")]


def test_afm_is_its_labelled_images_under_their_own_names(run, out, clones, github):
    run("afm-v1")
    assert (boxes_of(out), list(frames_of(out)), github.asked) == ({"y.jpeg": [SMOKE]}, ["y.jpeg"], ["afm"])


def test_only_what_the_copies_lack_is_downloaded(run, out, clones, github, tmp_path):
    copy = shutil.copytree(clones / "afm", tmp_path / "windows")
    put(copy / "xmls/y.xml", voc([SMOKE]).replace("\n", "\r\n"))
    shutil.copy(clones / "pyronear-2016/s_w.jpg", copy / "w.jpg")
    put(copy / "w.txt", "0 .5 .5 .1 .1")
    report = run("hpwren", copies=[copy, clones / "smoke5k"])
    assert (github.asked, boxes_of(out)) == (["pyronear-2016"], BOXES)
    assert report.findings.cases[Finding.ALTERED_COPY] == [str(copy / "w.txt")]


def test_a_mask_may_be_encoded_anew(run, out, clones):
    mask = clones / "smoke5k/gt_/z.png"
    cv2.imwrite(str(mask), cv2.GaussianBlur(cv2.imread(str(mask)), (7, 7), 1.2))
    run("hpwren")
    assert boxes_of(out) == BOXES


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda site: put_image(site.clones / "afm/in/x.jpeg", 0, 1), "altered, such as in/x.jpeg"),
        (lambda site: put(site.clones / "afm/xmls/y.xml", voc([])), "altered, such as xmls/y.xml"),
        (lambda site: put_mask(site.clones / "smoke5k/gt_/z.png", []), "altered, such as gt_/z.png"),
        (lambda site: put_mask(site.clones / "smoke5k/gt_/z.png", [("", 20, 30, 70, 45)]), "gt_/z.png"),
        (lambda site: (site.clones / "smoke5k/img/z.jpg").unlink(), "missing or altered, such as img/z.jpg"),
        (lambda site: shutil.rmtree(site.clones / "smoke5k"), "(?s)Cannot download .*404.*--copies"),
        (lambda site: setattr(site, "cut", 100), "Cannot download"),
    ],
)
def test_a_faulty_download_names_the_cause_and_leaves_nothing(run, clones, github, tmp_path, spoil, cause):
    spoil(github)
    with pytest.raises(UserError, match=cause):
        run("hpwren")
    assert {path.name for path in tmp_path.iterdir()} == {"clones", "index.gz"}


def test_options_that_would_do_nothing_are_refused(run, clones):
    with pytest.raises(UserError, match="--copies goes with"):
        run(clones, copies=[clones])
    with pytest.raises(UserError, match="not a folder"):
        run("hpwren", copies=[clones / "gone"])
    with pytest.raises(UserError, match="its own labels"):
        run("hpwren", labels=clones)


@pytest.mark.real_data
def test_the_real_set_keeps_the_camera_split_and_its_test_part(run, out, github, real_data):
    report = run("hpwren", copies=[real_data])
    old, new = real_data / "hpwren", frames_of(out)
    assert not github.asked
    assert not any(overlap.leaks for overlap in report.overlaps)
    assert PreparedSet(out).read("test") == PreparedSet(old).read("test")
    old_frames = frames_of(old)
    assert [frame for frame in new.values() if frame.split == "test" or frame.file in old_frames] == list(
        old_frames.values()
    )
    assert boxes_of(out).items() >= boxes_of(old).items()
    counts = [
        len(json.loads(PreparedSet(out).annotation_file(part).read_text())["images"]) for part in SPLITS
    ]
    assert (counts, len(new), len(list(out.glob("masks/*/*.png")))) == ([1474, 236, 196], 4167, 1066)
    file = "smoke5k-1/ckb3nm5lawout0781gl7qub7g.jpg"
    assert new[file] == Frame(file=file, sequence="smoke5k-1", camera="bl-e", label="smoke", split="train")


@pytest.mark.real_data
def test_the_real_afm_set_has_737_images(run, out, github, real_data):
    run("afm-v1", copies=[real_data / "afm-v1"])
    assert len(boxes_of(out)) == 737
    assert [len(boxes_of(out, [part])) for part in SPLITS] == [606, 64, 67]

import os
import shutil

import pytest
from tests.preparation.sources import FIRE, SMOKE, boxes_of, frames_of, put, put_cameras, put_source, put_voc

from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation import folder, pipeline


def contents(root):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in root.rglob("*") if path.is_file()}


def test_images_are_linked_and_the_source_is_untouched(run, source, out):
    before = contents(put_cameras(source, [0]))
    run()
    assert contents(source) == before
    assert (out / "images/c0f0.jpg").samefile(source / "c0f0.jpg")


def test_images_are_copied_where_links_fail(run, source, out, monkeypatch):
    def refuse(*paths):
        raise OSError("cross-device link")

    monkeypatch.setattr(os, "link", refuse)
    run(put_cameras(source, [0]))
    assert (out / "images/c0f0.jpg").read_bytes() == (source / "c0f0.jpg").read_bytes()


def test_an_interruption_leaves_no_half_set(run, source, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(pipeline, "write_frames", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(put_cameras(source, [0]))
    assert list(tmp_path.iterdir()) == [source]


def test_nothing_is_written_over_a_folder_or_into_the_source(run, source, out):
    put_cameras(source, [0])
    kept = put(out / "kept.txt", "kept")
    with pytest.raises(UserError, match="exists already"):
        run()
    with pytest.raises(UserError, match="inside the source"):
        run(out=source / "new" / "set")
    assert list(out.iterdir()) == [kept]
    assert not (source / "new").exists()


def test_sources_merge_without_overwriting_a_namesake(run, source, out, tmp_path):
    put_source(source, "yolo", {"a.jpg": [SMOKE]})
    put_voc(tmp_path / "second/A.jpg", 1, rows=[FIRE])
    run(source, tmp_path / "second")
    assert boxes_of(out) == {"a.jpg": [SMOKE], "2/A.jpg": [FIRE]}
    assert (out / "images/2/A.jpg").samefile(tmp_path / "second/A.jpg")


def test_a_prepared_set_prepares_to_itself(run, source, out, tmp_path):
    put_voc(put_cameras(source, range(3)) / "=1+1.jpg", 4, rows=[])
    run()
    shutil.copy(source / "c0f0.jpg", put(out / "report/samples.jpg", b""))
    assert not run(out, out=tmp_path / "again").findings.cases
    assert (frames_of(tmp_path / "again"), boxes_of(tmp_path / "again")) == (frames_of(out), boxes_of(out))


def test_hidden_files_and_link_loops_are_passed_over(run, source, out):
    put_voc(source / "a.jpg", 0)
    put(source / "__MACOSX/._a.xml", b"\0")
    (source / "loop").symlink_to(source)
    assert not run().findings.cases
    assert boxes_of(out) == {"a.jpg": [SMOKE]}


def test_too_many_images_are_refused(run, source, monkeypatch):
    monkeypatch.setattr(folder, "MAX_IMAGES", 3)
    with pytest.raises(UserError, match="more than 3 images"):
        run(put_cameras(source, [0]))

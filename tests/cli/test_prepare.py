from tests.preparation.sources import FIRE, SMOKE, boxes_of, put, put_cameras, put_image, put_voc, voc

from tcsn_yolo.cli import main
from tcsn_yolo.media.images import read_image


def test_the_report_is_short_and_its_file_names_everything(tmp_path, capsys):
    source, out = put_cameras(tmp_path / "source", range(3)), tmp_path / "set"
    for name in ("[red]first", "second"):
        put(source / f"{name}.xml", voc([SMOKE]))
    put_voc(source / "odd.jpg", 5, rows=[("$\\a\x9b[2J", *SMOKE[1:])])
    assert main(["prepare", str(source), "--out", str(out)]) == 0
    shown, saved = capsys.readouterr().out, (out / "report/report.txt").read_text(encoding="utf-8")
    assert "Labels without an image, left out: 2\n    source/[red]first.xml" in shown
    assert "second.xml" not in shown
    assert "second.xml" in saved
    assert "\x9b" not in shown + saved
    assert all(read_image(out / "report" / name).std() > 5 for name in ("samples.jpg", "box_sizes.png"))


def test_options_reach_the_import(tmp_path):
    for camera in range(3):
        put_image(tmp_path / f"frames/{camera}.jpg", camera)
    put(tmp_path / "boxes/0.xml", voc([SMOKE, FIRE]))
    put_voc(tmp_path / "first/a.jpg", 2, frame=1)
    assert main(["prepare", str(tmp_path / "first"), "--out", str(tmp_path / "trained")]) == 0
    arguments = ["--labels", tmp_path / "boxes", "--exclude-cameras-of", tmp_path / "trained"]
    arguments += [
        "--format",
        "voc",
        "--classes",
        "fire=flame",
        "--missing-labels",
        "clear",
        "--split",
        "test",
    ]
    assert main(list(map(str, ["prepare", tmp_path / "frames", "--out", tmp_path / "set", *arguments]))) == 0
    assert boxes_of(tmp_path / "set", ["test"]) == {"0.jpg": [("flame", *FIRE[1:])], "1.jpg": []}


def test_a_missing_source_is_one_line(tmp_path, capsys):
    assert main(["prepare", str(tmp_path / "gone"), "--out", str(tmp_path / "set")]) == 1
    assert capsys.readouterr().err.endswith(
        "gone is neither a file, a folder nor a download (hpwren, afm-v1).\n"
    )

import json
import os
from datetime import UTC

import cv2
import pytest
from PIL import ExifTags, Image
from tests.sequences import PATCH, START, find_red, jpeg, red_detector, view, write_camera
from tests.videos import write_video

from tcsn_yolo.cli import main
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.letterbox import GREY
from tcsn_yolo.inference.predict import predict
from tcsn_yolo.media.times import in_time_order


def lines(out):
    return [json.loads(line) for line in (out / "detections.jsonl").read_text().splitlines()]


def write_fire(path, patches):
    frames = (view(0, moment, patch) for moment, patch in enumerate(patches))
    return write_video(path, frames, rate=5, codec="mjpeg" if path.suffix == ".avi" else "libx264")


def test_a_folder_gives_a_line_and_a_picture_a_frame_and_skips_a_bad_file(tmp_path, capsys):
    first, second = write_camera(tmp_path / "in/a", [None, PATCH])
    (tmp_path / "in/b.JPG").write_bytes(jpeg(view())[:900])
    (tmp_path / "in/._c.jpg").write_bytes(b"macOS")
    out = tmp_path / "in/out"
    for _ in range(2):
        assert predict(red_detector(), [tmp_path / "in"], out) == (2, 1, 1)
    assert "b.JPG: it is truncated" in capsys.readouterr().err
    clear, smoke = lines(out)
    assert clear == {"source": str(first), "detections": []}
    assert smoke["detections"] == [{"box": pytest.approx(PATCH, abs=1), "score": 0.9, "label": "smoke"}]
    assert sorted(out.rglob("*.jpg")) == [out / "a" / first.name, out / "a" / second.name]


def test_linked_folders_are_searched_once_and_thumbnails_not_at_all(tmp_path):
    (own,), (linked,) = (write_camera(tmp_path / name, [PATCH]) for name in ("in/day", "elsewhere"))
    write_camera(tmp_path / "in/day/@eaDir", [PATCH])
    for name, target in (("current", "in/day"), ("loop", "in"), ("mast", "elsewhere")):
        (tmp_path / "in" / name).symlink_to(tmp_path / target)
    predict(red_detector(), [tmp_path / "in"], tmp_path / "out")
    sources = [line["source"] for line in lines(tmp_path / "out")]
    assert sources == [str(own), str(tmp_path / "in/mast" / linked.name)]


def test_sources_are_never_drawn_over(tmp_path):
    (frame,) = write_camera(tmp_path, [PATCH])
    before = frame.read_bytes()
    with pytest.raises(UserError, match="would overwrite"):
        predict(red_detector(), [frame], tmp_path)
    assert predict(red_detector(), [tmp_path], tmp_path, draw=False).frames == 1
    assert frame.read_bytes() == before


@pytest.mark.parametrize("out", ["south", "north/keep"])
@pytest.mark.parametrize("name", ["IMG_0.jpg", "fire.mp4", "detections.jsonl"])
def test_only_what_predict_wrote_is_replaced(tmp_path, out, name):
    north, out = tmp_path / "north", tmp_path / out
    north.mkdir()
    (north / "IMG_0.jpg").write_bytes(jpeg(view()))
    write_fire(north / "fire.mp4", [None] * 2)
    out.mkdir()
    for _ in ("in a folder of the user's", "in place of an earlier result"):
        (out / name).write_bytes(mine := jpeg(view(1)))
        with pytest.raises(UserError, match=f"would overwrite .*{name}"):
            predict(red_detector(), [north], out)
        assert (out / name).read_bytes() == mine
        (out / name).unlink()
        for _ in range(2):
            assert predict(red_detector(), [north], out) == (3, 0, 0)


def test_the_users_pictures_in_an_inner_out_folder_are_searched(tmp_path):
    write_camera(tmp_path / "keep", [PATCH])
    for _ in range(2):
        assert predict(red_detector(), [tmp_path], tmp_path / "keep") == (1, 1, 0)


def test_other_formats_are_read_or_counted_and_named(tmp_path, capsys):
    write_video(tmp_path / "a.MTS", [view(patch=PATCH)] * 2, kind="mpegts")
    for name in ("b.HEIC", "c.avif", "d.gif"):
        (tmp_path / name).write_bytes(b"")
    assert predict(red_detector(), [tmp_path], tmp_path / "out") == (2, 2, 3)
    assert "b.HEIC: HEIC files are not read" in capsys.readouterr().err


def test_each_camera_of_a_folder_has_its_own_history_across_days(tmp_path):
    for day, time in (("2024-07-01", "20240701_235930"), ("2024-07-02", "20240702_000030")):
        (tmp_path / day).mkdir()
        for camera, name in enumerate(("east", "north")):
            (tmp_path / day / f"{name}_{time}.jpg").write_bytes(jpeg(view(camera, int(day[-1]))))
    planes = []

    def engine(pixels, content, lowest):
        planes.append(bool((pixels[..., 3:] != GREY).any()))
        return find_red(pixels[..., :3], content)

    options = {"sequence": True, "zone": UTC, "draw": False}
    predict(red_detector(engine, history=True), [tmp_path], tmp_path, **options)
    assert [line["time"] for line in lines(tmp_path)] == [1719878370, 1719878430] * 2
    assert sum(planes) == 2


@pytest.mark.parametrize("interval", [None, 60])
def test_a_time_lapse_asks_for_its_interval(tmp_path, capsys, interval):
    video = write_fire(tmp_path / "fire.mp4", [None] * 5)
    predict(red_detector(history=True), [video], tmp_path, interval=interval, draw=False)
    assert ("--interval" in capsys.readouterr().err) == (interval is None)
    assert lines(tmp_path)[-1]["time"] == 4 * (interval or 0.2)


def test_video_is_one_camera_and_a_cut_one_keeps_its_frames(tmp_path, capsys):
    video = write_fire(tmp_path / "fire.avi", [None] * 10 + [PATCH] * 20)
    assert predict(red_detector(), [video], tmp_path / "out") == (30, 20, 0)
    assert [(line["frame"], line["time"]) for line in lines(tmp_path / "out")] == [
        (n, n / 5) for n in range(30)
    ]
    assert cv2.VideoCapture(str(tmp_path / "out/fire.avi.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 30

    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    summary = predict(red_detector(), [video], tmp_path / "out", draw=False)
    assert 5 < summary.frames < 20 and summary.bad_files == 1
    assert "truncated" in capsys.readouterr().err


@pytest.mark.parametrize(
    "names",
    [
        [f"{START}_-00060", f"{START + 60}_+00000"],
        [f"b_{START}000", f"a_{START + 60}000"],
        ["z 2024-07-01 12.00.30", "a_20240701T120130"],
        ["frame9", "frame10"],
    ],
)
def test_files_are_ordered_by_their_names_times(tmp_path, names):
    files = [tmp_path / f"{name}.jpg" for name in names]
    for file in reversed(files):
        file.write_bytes(b"")
    (earlier, first), (later, second) = in_time_order(files[::-1])
    assert ([first, second], later - earlier) == (files, pytest.approx(60))


def test_exif_and_then_modification_times_serve_plain_names(tmp_path):
    files = [tmp_path / "b.jpg", tmp_path / "a.jpg"]
    for seconds, file in zip((10, 40), files, strict=True):
        file.write_bytes(jpeg(view()))
        os.utime(file, (START + 2 * seconds,) * 2)
    assert in_time_order(files) == [(START + 20, files[0]), (START + 80, files[1])]
    for seconds, file in zip((40, 10), files, strict=True):
        exif = Image.Exif()
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"2024:07:01 12:00:{seconds}"}
        Image.fromarray(view()).save(file, exif=exif)
    (earlier, first), (later, _) = in_time_order(files)
    assert (first, later - earlier) == (files[1], 30)


def test_no_later_frame_changes_an_earlier_result_of_the_shipped_model(tmp_path):
    results = []
    for name, ending in (("calm", [None] * 2), ("fire", [PATCH] * 2)):
        write_camera(tmp_path / name, [None] * 3 + ending, colour=(200, 200, 200))
        options = ["--sequence", "--no-draw", "--min-score", "0", "--out", str(tmp_path / f"{name}_out")]
        assert main(["predict", str(tmp_path / name), *options]) == 0
        results.append([line["detections"] for line in lines(tmp_path / f"{name}_out")])
    assert [calm == fire for calm, fire in zip(*results, strict=True)] == [True] * 3 + [False] * 2

from dataclasses import replace
from datetime import UTC

import pytest
from tests.preparation.sources import SMOKE, column, frames_of, put, put_image, put_voc, yolo

from tcsn_yolo.cli import main
from tcsn_yolo.data.frames import write_frames
from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation.records import Finding

TIMES = [1565731242, 1565731302]


def test_the_command_keeps_times_and_cameras_in_the_zone_given(source, out):
    for camera, name in enumerate(("east", "north")):
        for frame, clock in enumerate(("142042", "142142")):
            image = put_image(source / f"{name}/{name}_20190813_{clock}.jpg", camera, frame)
            put(image.with_suffix(".txt"), yolo([SMOKE]))
    assert main(["prepare", str(source), "--out", str(out), "--timezone", "America/Los_Angeles"]) == 0
    found = sorted((frame.camera, frame.unix_time) for frame in frames_of(out).values())
    assert found == [(camera, time) for camera in ("east", "north") for time in TIMES]


@pytest.mark.parametrize(
    ("patterns", "camera"),
    [
        (["north_20190813_21{}42"] * 2, "north"),
        (["north/2019-08-13/21{}42"] * 2, "north"),
        (["north/IMG_20190813_21{}42"] * 2, "north"),
        (["20190813T14{}42-0700"] * 2, "source"),
        (["train/images/north_20190813_21{}42", "valid/images/north_20190813_21{}42"], "north"),
        (["clear/north_20190813_21{}42", "smoke/north_20190813_21{}42"], "north"),
    ],
)
def test_a_cameras_frames_share_its_name_however_they_are_filed(run, source, out, patterns, camera):
    for frame, pattern in enumerate(patterns):
        put_voc(source / f"{pattern.format(20 + frame)}.jpg", 0, frame)
    run(timezone=UTC)
    assert [(frame.camera, frame.unix_time) for frame in frames_of(out).values()] == [
        (camera, time) for time in TIMES
    ]


def test_one_folder_of_several_views_is_several_cameras(run, source, out):
    for camera in range(3):
        put_voc(source / f"all/20190813_21200{camera}.jpg", camera)
    run()
    assert len(set(column(out, "camera").values())) == len(set(column(out, "split").values())) == 3


def test_altered_copies_of_a_frame_get_no_time(run, source, out):
    for number, minute in enumerate((20, 20, 21, 22)):
        put_voc(source / f"north_20190813_21{minute}42_jpg.rf.{number}a.jpg", 0, number)
    run(timezone=UTC)
    assert list(column(out, "unix_time").values()) == [None, None, TIMES[1], TIMES[1] + 60]


def test_a_set_without_times_gets_them_when_prepared_again(run, source, out, tmp_path):
    for frame in range(2):
        put_voc(source / f"north_20190813_212{frame}42.jpg", 0, frame)
    run(out=(old := tmp_path / "old"))
    rows = [replace(frame, unix_time=None, camera="view-1") for frame in frames_of(old).values()]
    write_frames(old / "frames.csv", rows)
    run(old, timezone=UTC)
    assert list(frames_of(out).values()) == [
        replace(row, unix_time=time) for row, time in zip(rows, TIMES, strict=True)
    ]


def test_pictures_and_videos_that_are_not_read_are_counted_and_named(run, source):
    for name in ("b.HEIC", "c.mts"):
        put(source / name, "x")
    with pytest.raises(UserError, match=r"2 files such as source/b\.HEIC"):
        run()
    put_voc(source / "a.jpg", 0)
    assert run().findings.cases[Finding.UNREAD_MEDIA] == ["source/b.HEIC", "source/c.mts"]

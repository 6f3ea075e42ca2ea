from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.preparation.sources import column, frames_of, put_cameras, put_image, put_voc, view

from tcsn_yolo.data.prepared import SPLITS, Box
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import write_image
from tcsn_yolo.media.names import Shot, parse_shot
from tcsn_yolo.preparation.records import Finding, Findings, Labels, Sample
from tcsn_yolo.preparation.splitting import split_samples


def parts_by_camera(out) -> dict[str, set[str]]:
    parts = {}
    for file, split in column(out, "split").items():
        parts.setdefault(file.split("f")[0], set()).add(split)
    return parts


def group(size: int, side: int = 50) -> list[Sample]:
    labels = Labels(Path(), (Box("smoke", 0, 0, side, side),))
    return [Sample(Path(), "", f"{number}.jpg", labels) for number in range(size)]


def test_cameras_are_found_from_pixels_and_kept_whole(run, source, out, tmp_path):
    put_cameras(source, range(10))
    report = run()
    assert all(len(parts) == 1 for parts in parts_by_camera(out).values())
    assert Counter(column(out, "split").values()) == {"train": 32, "val": 4, "test": 4}
    assert len(set(column(out, "camera").values())) == 10
    assert [overlap.leaks for overlap in report.overlaps] == [False, False]
    run(out=tmp_path / "again")
    run(out=tmp_path / "other", seed=1)
    assert frames_of(tmp_path / "again") == frames_of(out) != frames_of(tmp_path / "other")


def test_a_knocked_camera_is_still_one_camera(run, source, out):
    put_cameras(source, [0, 1], frames=2)
    write_image(source / "knocked.jpg", np.roll(view(0, frame=9), (-5, 7), axis=(0, 1)))
    run()
    cameras = column(out, "camera")
    assert cameras["knocked.jpg"] == cameras["c0f0.jpg"] != cameras["c1f0.jpg"]


def test_a_random_split_leaks_and_says_so(run, source, out):
    put_cameras(source, range(4), frames=10)
    report = run(split="random")
    assert Counter(column(out, "split").values()) == {"train": 32, "val": 4, "test": 4}
    assert [overlap.share for overlap in report.overlaps] == [1, 1]
    assert "LEAK" in report.text()


def test_names_and_pixels_both_join_cameras(run, source, out):
    put_voc(source / "20190101_A_bh-w-mobo-c/1560000000_+00060.jpg", 0)
    put_voc(source / "20190101_A_bh-w-mobo-m/1560000000_+00060.jpg", 1)
    put_voc(source / "unnamed.jpg", 1, frame=1)
    put_voc(source / "x_jpg.rf.01.jpg", 2)
    put_voc(source / "x_jpg.rf.02.jpg", 3)
    run()
    cameras = column(out, "camera")
    assert cameras["unnamed.jpg"] == "bh-w"
    assert sorted(Counter(cameras.values()).values()) == [2, 3]


@pytest.mark.parametrize(
    ("path", "shot"),
    [
        (
            "20200806_Border_Fire_om-e-mobo/1596745000_-00120.jpg",
            ("om-e", "om-e-mobo", True, 1596745000, -120),
        ),
        (
            "20180718-FIRE-smer-tcs8-mobo-c/1531900000_+00060.jpg",
            ("smer-tcs8", "smer-tcs8-mobo-c", True, 1531900000, 60),
        ),
        ("a/lp-n-iqeye__2019-01-01T00;00;00.jpg", ("lp-n", "lp-n-iqeye", False, None, None)),
        ("a/1596745000_-00120.jpg", (None, None, False, 1596745000, -120)),
        ("a/img_0001.jpg", (None, None, False, None, None)),
    ],
)
def test_what_names_tell(path, shot):
    camera, device, is_sequence, unix_time, offset_s = shot
    sequence = Path(path).parent.name if is_sequence else None
    assert parse_shot(Path(path)) == Shot(camera, device, sequence, unix_time, offset_s)


def test_a_sources_split_is_kept_and_new_images_follow_their_camera(run, source, out, tmp_path):
    for part, cameras in (("train", [0, 1]), ("valid", [1]), ("test", [2])):
        for camera in cameras:
            put_voc(source / part / f"c{camera}f{part}.jpg", camera, len(part) + ord(part[0]))
    report = run(source, put_cameras(tmp_path / "more", [2, 3]))
    assert parts_by_camera(out) == {"c0": {"train"}, "c1": {"train", "val"}, "c2": {"test"}, "c3": {"train"}}
    assert [overlap.leaks for overlap in report.overlaps] == [True, False]
    assert not any(overlap.leaks for overlap in run(out, out=tmp_path / "anew", split="camera").overlaps)


def test_a_missing_val_part_comes_out_of_training(run, source, out):
    put_cameras(source / "train", range(5), frames=2)
    put_cameras(source / "test", [5], frames=2)
    run()
    parts = parts_by_camera(out)
    assert parts.pop("c5") == {"test"}
    assert sorted(map(sorted, parts.values())) == [["train"]] * 4 + [["val"]]


def test_one_camera_is_split_by_sequence(run, source, out):
    for number in range(9):
        put_voc(source / f"2019010{number // 3}_A_bh-w-mobo-c/156000000{number}_+00060.jpg", 0, number)
    assert "Too few cameras" in run().text()
    placed = {(frame.sequence, frame.split) for frame in frames_of(out).values()}
    assert sorted(split for _, split in placed) == sorted(SPLITS)


def test_one_sequence_is_split_into_stretches(run, source, out):
    put_cameras(source, [0], frames=20)
    assert "stretches" in run().text()
    splits = [column(out, "split")[f"c0f{frame}.jpg"] for frame in range(20)]
    assert splits[::2] == splits[1::2]
    assert Counter(splits) == {"train": 16, "val": 2, "test": 2}


def test_a_test_set_without_the_cameras_trained_on(run, source, out, tmp_path):
    trained = tmp_path / "trained"
    put_voc(tmp_path / "first/20190101_A_bh-w-mobo-c/1560000000_+00060.jpg", 0)
    run(put_cameras(tmp_path / "first", [1]), out=trained, split="train")
    with pytest.raises(UserError, match="No image is left"):
        run(trained, exclude_cameras_of=trained)
    put_image(source / "20200101_B_bh-w-mobo-m/1580000000_+00060.jpg", 5)
    put_voc(source / "seen.jpg", 1, frame=50)
    put_voc(source / "new.jpg", 2)
    assert run(split="test", exclude_cameras_of=trained).findings.count(Finding.TRAINED_CAMERA) == 2
    assert column(out, "split") == {"new.jpg": "test"}


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(1, 30), min_size=3, max_size=30), st.integers(0, 99))
def test_any_three_cameras_fill_every_part_and_none_is_cut(sizes, seed):
    groups = [group(size) for size in sizes]
    split_samples(groups, "camera", seed, Findings())
    parts = [{sample.split for sample in samples} for samples in groups]
    assert all(len(found) == 1 for found in parts)
    assert set().union(*parts) == set(SPLITS)


@pytest.mark.parametrize("seed", range(3))
def test_every_part_gets_small_boxes(seed):
    small = [group(5, side=10) for _ in range(3)]
    split_samples([*small, *(group(5) for _ in range(17))], "camera", seed, Findings())
    assert {samples[0].split for samples in small} == set(SPLITS)

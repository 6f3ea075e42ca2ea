import os
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from PIL import ExifTags, Image

from tcsn_yolo.cli import options
from tcsn_yolo.media.cameras import by_camera
from tcsn_yolo.media.names import parse_listed_shot
from tcsn_yolo.media.times import PaceError, check_pace, in_time_order, stated_time, stated_times

PARIS, PACIFIC = ZoneInfo("Europe/Paris"), ZoneInfo("America/Los_Angeles")
NOON = 1_751_364_000  # On 1 July 2025, in Paris
CLOCKS_GO_BACK = 1_762_074_000  # At 02:00 on 2 November 2025, in California


def touch(folder, names, written):
    files = [folder / f"{name}.jpg" for name in names]
    for file, seconds in zip(files, written, strict=True):
        file.touch()
        os.utime(file, (seconds, seconds))
    return files


@pytest.mark.parametrize(
    ("name", "after_noon"),
    [
        ("north_20250701_120042", 42),
        ("20250701120042123_TIMING", 42.123),
        ("2025-07-01_12-20", 1200),
        ("202507011220", 1200),
        ("2025-07-01 12h20m05s", 1205),
        ("Shot 2025-07-01 at 1.00.05\u202fPM", 3605),
        ("mast__2025-07-01T12_00_07", 7),
        ("20250701T100000Z", 0),
        ("2025-07-01T10:00:00.250Z", 0.25),
        ("2025-07-01_10-00-00_UTC", 0),
        ("20250701T030000-0700", 0),
        ("2025-07-01T03-00-00-07-00", 0),
        ("2025-07-01T15_30_00+05_30", 0),
        ("2025-07-01T03:00-07:00", 0),
        ("2025-07-01_03-00-00_PDT", 0),
        ("20250701_120000_zoom", 0),
        ("20250701_120000-0017", 0),
        ("cam_1402938475_20250701_120000", 0),
        ("cam_20120101_20250701_120000", 0),
        ("20250701_120000_1402938475", 0),
        (f"cam_1402938475_{NOON}", 0),
        (f"{NOON}500", 0.5),
        (f"front-{NOON}.5-abc", 0.5),
        (f"{NOON}_-00060", 0),
        ("north_20250701_120001_jpg.rf.1402938475x", 1),
        ("north/2025/07/01/120003", 3),
        ("north/2025-07-01/12-00-04", 4),
        ("20250701_120000/frame1", None),
        ("IMG_0001", None),
        ("20251345_120000", None),
    ],
)
def test_the_time_in_a_name(name, after_noon):
    expected = None if after_noon is None else pytest.approx(NOON + after_noon, abs=1e-4, rel=0)
    assert stated_time(Path(f"{name}.jpg"), PARIS) == expected


def test_only_open_climate_techs_lists_are_in_pacific_time():
    name = Path("mast__2025-07-01T03_00_00.jpg")
    assert (parse_listed_shot(name).unix_time, stated_time(name, UTC)) == (NOON, NOON - 7 * 3600)


@pytest.mark.parametrize(("offset", "hours"), [("-07:00", 9), ("+00:00", 2), ("   :  ", 0), (None, 0)])
def test_exif_dates_obey_their_offset(tmp_path, offset, hours):
    exif = Image.Exif()
    tags = exif[ExifTags.IFD.Exif] = {}
    tags[ExifTags.Base.DateTimeOriginal] = "2025:07:01 12:00:00"
    if offset:
        tags[ExifTags.Base.OffsetTimeOriginal] = offset
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    assert stated_time(tmp_path / "a.jpg", PARIS) == NOON + 3600 * hours


@pytest.mark.parametrize(
    "pattern", ["cam_1402938475_{:04}", "20250701_120000_{:04}", "20250701_{:04}", "2025-07-01/{:06}"]
)
@pytest.mark.parametrize("numbers", [range(5), range(130), range(340, 420)])
def test_serial_and_running_numbers_are_no_times(pattern, numbers):
    assert stated_times([Path(pattern.format(number) + ".jpg") for number in numbers]) == {}


def test_a_running_number_is_no_zone():
    files = [Path(f"20250701_12000{n}-{99 + n:04}.jpg") for n in range(3)]
    assert stated_times(files, PARIS) == {file: NOON + n for n, file in enumerate(files)}


@pytest.mark.parametrize("written", ["live", "in order", "copied"])
@pytest.mark.parametrize(
    ("start", "end", "gap"),
    [(-5400, 5400, 70), (-1200, 1200, 60), (-4500, 1500, 420), (-900, 5000, 130), (600, 4500, 60)],
)
def test_the_hour_that_repeats_stays_in_order(tmp_path, written, start, end, gap):
    times = range(CLOCKS_GO_BACK + start, CLOCKS_GO_BACK + end, gap)
    names = [f"{datetime.fromtimestamp(time, PACIFIC):%Y%m%d_%H%M%S}" for time in times]
    marks = {"live": times, "in order": range(len(times)), "copied": [0] * len(times)}[written]
    files = touch(tmp_path, names, marks)
    assert in_time_order(files, zone=PACIFIC) == list(zip(times, files, strict=True))
    if written == "live":
        assert [stated_time(file, PACIFIC) for file in files] == list(times)
        if start < 0:
            with pytest.raises(PaceError, match="--timezone"):
                in_time_order(files, zone=UTC)


@pytest.mark.parametrize(("gap", "taken"), [(0, 60), (1, 60), (30, 30)])
def test_times_of_writing_count_only_at_a_cameras_pace(tmp_path, capsys, gap, taken):
    files = touch(tmp_path, ["img8", "img9", "img10"], [NOON + n * gap for n in range(3)])
    assert in_time_order(files) == [(NOON + n * taken, file) for n, file in enumerate(files)]
    assert ("--interval" in capsys.readouterr().err) == (gap != taken)


def test_times_that_the_model_cannot_use_name_the_option():
    check_pace("fire", range(0, 600, 60))
    for times in (range(81), range(0, 86400, 3600)):
        with pytest.raises(PaceError, match=r"^fire: .*--interval"):
            check_pace("fire", times)


@pytest.mark.parametrize(
    "cameras",
    [
        ["up/north/img1 up/north/img2", "up/east/img1"],
        ["up/1/img1", "up/2/img1"],
        ["up/north/2025/07/01/a up/north/2025-07-02/images/b", "up/2025-07-01/east/a up/2025-07-02/east/a"],
        [f"up/north_{NOON} up/north_{NOON + 1} up/latest", "up/east_20250701_1200 up/east_20250701_1201"],
        [f"up/8a3f-{NOON} up/77b1-{NOON + 1} up/c0de-{NOON + 2}"],
        [f"up/01-{NOON} up/01-{NOON + 1} up/02-{NOON + 2} up/02-{NOON + 3}"],
    ],
)
def test_folders_and_names_tell_cameras_apart(cameras):
    groups = [[Path(f"{name}.jpg") for name in names.split()] for names in cameras]
    assert list(by_camera([file for group in groups for file in group], Path("up")).values()) == groups


@pytest.mark.parametrize(("text", "hours"), [("Europe/Paris", 2), ("UTC", 0), ("UTC-7", -7), ("+05:30", 5.5)])
def test_the_option_takes_zones_and_offsets(text, hours):
    assert options.zone(text).utcoffset(datetime(2025, 7, 1)).total_seconds() == 3600 * hours

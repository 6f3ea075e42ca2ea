import itertools
import struct
from types import SimpleNamespace

import numpy as np
import pytest
from tests.videos import number_of, numbered, write_video

from tcsn_yolo.media import video as videos
from tcsn_yolo.media.video import Video, VideoError, VideoWriter, open_video

KINDS = {
    "a.mp4": {},
    "a.mkv": {},
    "12:00 %d.mov": {},
    "a.mts": {"kind": "mpegts"},
    "a.flv": {},
    "b_frames.avi": {},
    "mjpeg.avi": {"codec": "mjpeg"},
    "raw.mp4": {"kind": "h264"},
    "long_sound.mkv": {"sound": 9},
    "long_sound.mp4": {"sound": 9},
}


def read(path, every=None):
    with open_video(path) as video:
        return [(round(seconds, 2), number_of(pixels)) for seconds, pixels in video.frames(every)]


@pytest.mark.parametrize("name", KINDS)
def test_whole_videos_give_every_frame_at_its_time(tmp_path, name):
    path = write_video(tmp_path / name, numbered(40), **KINDS[name])
    assert read(path) == [(number / 10, number) for number in range(40)]


def test_uneven_times_are_kept(tmp_path):
    ticks = [0, 1, 2, 50, 51, 300, 301, 302]
    path = write_video(tmp_path / "a.mp4", numbered(8), ticks=ticks)
    assert read(path) == [(tick / 10, number) for number, tick in enumerate(ticks)]


def test_times_go_on_rising_through_joined_recordings(tmp_path):
    path = write_video(tmp_path / "a.ts", numbered(24))
    path.write_bytes(2 * path.read_bytes())
    with open_video(path) as video:
        times = [frame.seconds for frame in video.frames()]
    assert times == pytest.approx(np.arange(48) / 10)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "b_frames.avi", "mjpeg.avi"])
def test_a_cut_video_gives_its_frames_and_then_says_so(tmp_path, name):
    path = write_video(tmp_path / name, numbered(100), **KINDS[name])
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.92)])
    frames = []
    with pytest.raises(VideoError, match="truncated"), open_video(path) as video:
        for frame in video.frames():
            frames.append(frame)
    assert 80 < len(frames) < 100


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>"])
def test_what_is_no_video_is_refused(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(VideoError, match="truncated or damaged"):
        read(tmp_path / "a.mp4")


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "a.avi", numbered(2), codec="mjpeg")
    path.write_bytes(path.read_bytes().replace(b"Cafe", "Café".encode("latin-1")))
    assert len(read(path)) == 2


@pytest.mark.parametrize(("cos", "sin", "corner"), [(0, 1, (0, -1)), (0, -1, (-1, 0)), (-1, 0, (-1, -1))])
def test_frames_are_turned_upright(tmp_path, cos, sin, corner):
    """The track's matrix turns the picture clockwise, as that of a phone held upright does by 90°."""
    path = write_video(tmp_path / "a.mp4", numbered(2))
    content = bytearray(path.read_bytes())
    struct.pack_into(
        ">5i", content, content.index(b"tkhd") + 44, *(x << 16 for x in (cos, sin, 0, -sin, cos))
    )
    path.write_bytes(content)
    with open_video(path) as video:
        _, picture = next(video.pictures())
    pixels, (half, *size) = picture.pixels(), picture.reduced(lambda side: side // 2)
    assert size == [*pixels.shape[1::-1]]
    assert np.abs(half - pixels.reshape(size[1] // 2, 2, -1, 2, 3).mean((1, 3))).max() <= 3
    assert pixels.shape == ((64, 48, 3) if sin else (48, 64, 3))
    assert pixels[corner].min() > 245


@pytest.mark.parametrize("name", ["a.mp4", "b_frames.avi", "raw.mp4"])
@pytest.mark.parametrize(
    ("keys", "x264", "numbers", "most_decoded"),
    [
        (10, "", [0, 20, 40, 60, 80], 5),
        (15, "", [0, 30, 45, 60, 90], 5),
        (10, "open-gop=1", [0, 20, 40, 60, 80], 5),
        (50, "", [0, 20, 40, 60, 80], 102),
    ],
)
def test_a_look_now_and_then_decodes_little(tmp_path, monkeypatch, name, keys, x264, numbers, most_decoded):
    path = write_video(tmp_path / name, numbered(100), keys=keys, x264=x264, **KINDS[name])
    decode, decoded = Video._decode, []

    def counting(video, packets):
        decoded.extend(packet for packet in packets if packet is not None)
        return decode(video, packets)

    monkeypatch.setattr(Video, "_decode", counting)
    looks = read(path, every=2)
    assert [number for _, number in looks] == numbers
    assert [seconds for seconds, _ in looks] == pytest.approx(np.divide(numbers, 10), abs=0.25)
    assert len(decoded) <= most_decoded


@pytest.mark.parametrize(("keys", "is_behind", "naps"), [(10, False, 8), (10, True, 0), (100, False, 0)])
def test_a_stream_naps_only_between_the_key_frames_that_it_keeps_up_with(
    tmp_path, monkeypatch, keys, is_behind, naps
):
    path, slept = write_video(tmp_path / "a.mkv", numbered(100), keys=keys), []
    clock = itertools.count(0, 0.001 if is_behind else 0.1).__next__
    monkeypatch.setattr(videos, "time", SimpleNamespace(monotonic=clock, sleep=slept.append))
    assert [seconds for seconds, _ in read(str(path), every=4)] == [0, 4, 8]
    assert len(slept) >= naps if naps else not slept


def test_looks_go_on_where_key_frames_do_not_stand_alone(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(100), keys=10, x264="intra-refresh=1")
    assert read(path, every=2)[-3:] == [(4, 40), (6, 60), (8, 80)]


def test_written_video_keeps_uneven_times_and_takes_odd_sizes(tmp_path):
    times = [0, 0.1, 0.25, 7]
    with VideoWriter(tmp_path / "a.mp4", 10) as writer:
        for seconds, pixels in zip(times, list(numbered(40))[::10], strict=True):
            writer.write(seconds, pixels[:47, :63])
    read_times, numbers = zip(*read(tmp_path / "a.mp4"), strict=True)
    assert list(read_times) == times and numbers == (0, 10, 20, 30)

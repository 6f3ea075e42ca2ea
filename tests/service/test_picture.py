"""The alarm's picture."""

import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
from tests.sequences import PATCH, jpeg, view, write_camera
from tests.service.running import FIRE, replay

from tcsn_yolo.alarms.events import Alarm
from tcsn_yolo.service import picture
from tcsn_yolo.service.clock import Moment
from tcsn_yolo.service.picture import GAP, TILE_HEIGHT, WIDTH, Earlier, alarm_picture, picture_of
from tcsn_yolo.service.sources.frames import Frame
from tcsn_yolo.service.store.cameras import Kept

GREEN = (0, 255, 0)
BELOW_CAPTIONS = slice(70, TILE_HEIGHT)


def tiles(image):
    return image[BELOW_CAPTIONS, : (WIDTH - GAP) // 2], image[BELOW_CAPTIONS, (WIDTH + GAP) // 2 :]


def green(image):
    return int(((image[..., 1] > 180) & (image[..., ::2].max(-1) < 110)).sum())


def test_a_plume_of_a_few_pixels_is_large_now_absent_before_and_marked_in_the_view():
    box = (400, 250, 406, 256)
    image = alarm_picture(view(0, 1, box, (640, 480), GREEN), box, Earlier(view(size=(640, 480)), 900))
    before, now = tiles(image)
    assert green(before) == 0 and green(now) > 30 * 6 * 6
    whole = image[TILE_HEIGHT + GAP :]
    rows, columns = np.nonzero((whole == (0, 0, 255)).all(-1))
    middle = np.array([columns.mean(), rows.mean()]) * 640 / WIDTH
    assert middle == pytest.approx([403, 253], abs=2) and green(whole) > 6 * 6


def test_before_and_now_show_the_same_land_despite_a_shift_and_another_exposure():
    land = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 200, (520, 680, 3), np.uint8), (0, 0), 2)
    land = cv2.normalize(land, None, 20, 220, cv2.NORM_MINMAX)
    earlier = (land[9:489, 20:660] * 0.8).astype(np.uint8)
    before, now = tiles(alarm_picture(land[:480, :640], (300, 200, 330, 220), Earlier(earlier, 900)))
    assert cv2.absdiff(before, now).mean() < 4 < now.std((0, 1)).min() / 4


@pytest.mark.parametrize("size", [(1, 1), (40, 600), (2000, 30), (640, 480)])
@pytest.mark.parametrize("shares", [(0, 0, 0, 0), (0.98, 0.98, 1, 1), (-0.1, -0.1, 1.1, 1.1)])
def test_any_frame_and_box_give_a_picture_with_or_without_a_past(size, shares):
    frame = np.full((size[1], size[0], 3), 90, np.uint8)
    for earlier in (None, Earlier(frame, 60), Earlier(view(), 60)):
        image = alarm_picture(frame, tuple(np.multiply(shares, size * 2)), earlier)
        assert image.shape[1] == WIDTH and TILE_HEIGHT < len(image) < 1.2 * WIDTH


def test_the_oldest_frame_that_can_be_read_is_before_and_a_disk_that_hangs_costs_only_that(
    tmp_path, monkeypatch
):
    alarm = Alarm(camera="a", time=0, id="", view="v", source="", box=PATCH, score=1, label="smoke")
    contents = tmp_path / "gone.jpg", b"damaged", jpeg(view(0, 0, PATCH, colour=GREEN)), jpeg(view())
    kept = [Kept(Moment(60 * n, 0), "v", content) for n, content in enumerate(contents)]

    def green_before():
        drawn = picture_of(alarm, Frame("", view(), 0, None), Moment(600, 0), kept)
        return green(tiles(cv2.imdecode(np.frombuffer(drawn, np.uint8), cv2.IMREAD_COLOR))[0]) > 1000

    assert green_before()
    release = threading.Event()
    monkeypatch.setattr(picture, "_READING_SECONDS", 0.01)
    monkeypatch.setattr(Path, "read_bytes", lambda _: release.wait())
    assert not green_before()
    release.set()


def test_an_alarm_goes_out_though_its_picture_cannot_be_drawn(tmp_path, out, output, monkeypatch):
    write_camera(tmp_path / "ridge", FIRE)
    monkeypatch.setattr(picture, "alarm_picture", lambda *_: 1 / 0)
    assert replay(out, tmp_path / "ridge") == 0
    assert output.kinds() == ["alarm"] and "cannot be drawn" in output.log()

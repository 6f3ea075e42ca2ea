import struct
from functools import partial

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from tests.preparation.sources import put, view

from tcsn_yolo.media import images
from tcsn_yolo.media.images import ImageError, read_image, read_preview

READERS = [read_image, partial(read_preview, size=(20, 15))]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_preview_agrees_with_the_whole_image(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"é{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(view(0)).save(path, exif=exif)
    whole, preview = read_image(path, cv2.IMREAD_GRAYSCALE), read_preview(path, (20, 15))
    assert (preview.height, preview.width) == whole.shape == ((160, 120) if orientation == 6 else (120, 160))
    assert preview.orientation == orientation
    assert (
        np.abs(cv2.resize(whole, (20, 15), interpolation=cv2.INTER_AREA) - preview.grey.astype(int)).mean()
        < 8
    )


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_truncated_file_is_refused(tmp_path, read, suffix):
    content = cv2.imencode(suffix, view(0))[1].tobytes()
    with pytest.raises(ImageError, match="truncated"):
        read(put(tmp_path / f"a{suffix}", content[:-200]))


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("side", [9000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, read, side):
    content = cv2.imencode(".jpg", view(0))[1].tobytes()
    huge = content.replace(struct.pack(">HH", 120, 160), struct.pack(">HH", side, side), 1)
    with pytest.raises(ImageError, match="64 megapixels"):
        read(put(tmp_path / "a.jpg", huge))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.jpg").open("wb") as file:
        file.truncate(images.MAX_FILE_BYTES + 1)
    with pytest.raises(ImageError, match="larger than 256 MB"):
        read_image(tmp_path / "a.jpg")


def test_twelve_bits_stored_in_sixteen_keep_their_brightness(tmp_path):
    content = cv2.imencode(".png", view(0).astype(np.uint16) << 4)[1].tobytes()
    assert np.array_equal(read_image(put(tmp_path / "a.png", content)), view(0))


@pytest.mark.parametrize(
    ("bits", "spot", "value"), [(12, 1, 65535), (12, 2, 30000), (10, 30, 65535), (16, 99, 65535)]
)
def test_hot_pixels_and_white_text_do_not_darken_the_rest(tmp_path, bits, spot, value):
    deep, expected = view(0).astype(np.uint16) << bits - 8, view(0).copy()
    deep[:spot, :spot], expected[:spot, :spot] = value, 255
    assert np.array_equal(
        read_image(put(tmp_path / "a.png", cv2.imencode(".png", deep)[1].tobytes())), expected
    )

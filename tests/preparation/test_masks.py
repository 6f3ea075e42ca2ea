import io

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from tests.preparation.sources import (
    FIRE,
    HEIGHT,
    SMOKE,
    WIDTH,
    boxes_of,
    column,
    mask_of,
    put,
    put_image,
    put_mask,
    put_voc,
    view,
)

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import read_image
from tcsn_yolo.preparation.masks import Mask
from tcsn_yolo.preparation.records import Finding

MASK = mask_of([SMOKE])


def saved_mask(root, file):
    return cv2.imread(str(PreparedSet(root).mask_file(file)), cv2.IMREAD_UNCHANGED)


def encoded(pixels, suffix=".png"):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def with_palette():
    picture, file = Image.fromarray(MASK // 255), io.BytesIO()
    picture.putpalette([0, 0, 0, 128, 0, 0])
    picture.save(file, "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("image", "mask", "content"),
    [
        ("images/a.jpg", "masks/a.png", encoded(MASK)),
        ("train/img/a.jpg", "train/gt_/a.png", encoded(MASK // 255)),
        ("train/a.jpg", "train_masks/a.png", encoded(MASK.astype(np.uint16) * 257)),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png", with_palette()),
        ("a.jpg", "a_mask.jpg", encoded(MASK, ".jpg")),
        ("images/a.jpg", "labels/a.png", encoded(np.dstack([MASK * 0] * 3 + [MASK]))),
        ("images/a.jpg", "labels/a.png", encoded(np.dstack([MASK * 0 + 255] * 3 + [MASK]))),
        ("images/a.jpg", "masks/a.png", encoded(MASK.repeat(2, 0).repeat(2, 1))),
    ],
    ids=["plain", "ones", "16 bit", "palette", "jpeg", "black alpha", "white alpha", "larger"],
)
def test_masks_as_tools_save_them_give_the_box_and_are_kept(run, source, out, image, mask, content):
    put_image(source / image, 0)
    put(source / mask, content)
    run()
    assert (boxes_of(out), list(column(out, "label"))) == ({"a.jpg": [SMOKE]}, ["a.jpg"])
    assert np.array_equal(saved_mask(out, "a.jpg"), MASK)


def test_near_parts_are_joined_and_specks_ignored():
    pixels = np.zeros((480, 640), np.uint8)
    pixels[5:7, 5:8] = 255
    assert [box.corners for box in Mask(pixels, 255).boxes()] == [(5, 5, 8, 7)]
    pixels[100:120, 100:150] = pixels[90:110, 156:170] = pixels[100:120, 177:190] = 255
    assert [box.corners for box in Mask(pixels, 255).boxes()] == [(100, 90, 170, 120), (177, 100, 190, 120)]


def test_only_a_black_mask_makes_a_negative(run, source, out):
    for camera, name in enumerate(("smoke", "black", "none", "classes", "inverted", "cut", "photo")):
        put_image(source / f"images/{name}.jpg", camera)
    put_mask(source / "drawn/smoke.png", [SMOKE])
    put_mask(source / "drawn/black.png", [])
    put(source / "drawn/classes.png", encoded(MASK // 255 + mask_of([FIRE]) // 127))
    put(source / "drawn/inverted.png", encoded(255 - MASK))
    put(source / "drawn/cut.png", encoded(MASK)[:60])
    put(source / "drawn/photo.png", encoded(view(0) | MASK[..., None]))
    report = run(labels=source / "drawn")
    assert boxes_of(out) == {"black.jpg": [], "smoke.jpg": [SMOKE]}
    assert report.findings.count(Finding.UNREADABLE_LABELS) == 4
    assert sorted(path.name for path in out.glob("masks/*")) == ["black.png", "smoke.png"]


def test_masks_of_different_classes_are_refused(run, source):
    for number in (1, 2):
        put_image(source / f"images/{number}.jpg", number)
        put(source / f"masks/{number}.png", encoded(MASK // 255 * number))
    with pytest.raises(UserError, match=r"its colour is not that of 1\.png"):
        run()


def test_masks_follow_their_images_through_a_merge(run, source, out, tmp_path):
    put_image(source / "images/a.jpg", 0)
    put_mask(source / "masks/a.png", [SMOKE])
    run(out=tmp_path / "first")
    put_voc(tmp_path / "second/a.png", 1, rows=[FIRE])
    run(tmp_path / "second", tmp_path / "first")
    assert boxes_of(out) == {"a.png": [FIRE], "2/a.jpg": [SMOKE]}
    assert np.array_equal(saved_mask(out, "2/a.jpg"), MASK)
    assert not PreparedSet(out).mask_file("a.png").exists()


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_of_the_stored_pixels_is_turned_with_them(run, source, out, orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(MASK).save(file, "JPEG", exif=exif, quality=95)
    upright = read_image(put(source / "a.jpg", file.getvalue()))[..., 0] > 128
    put_mask(source / "a_mask.png", [SMOKE])
    run()
    assert upright.shape == (WIDTH, HEIGHT)
    assert np.array_equal(saved_mask(out, "a.jpg") > 0, upright)

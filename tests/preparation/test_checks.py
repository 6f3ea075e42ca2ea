import io
import shutil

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
    put,
    put_image,
    put_voc,
    voc,
)

from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import read_image
from tcsn_yolo.preparation.records import Finding


def test_damaged_images_are_left_out_and_named(run, source, out):
    for camera, name in enumerate(("good", "cut", "empty")):
        put_voc(source / f"{name}.jpg", camera)
    put(source / "cut.jpg", (source / "cut.jpg").read_bytes()[:3000])
    put(source / "empty.jpg", b"")
    cut, empty = run().findings.cases[Finding.UNREADABLE_IMAGE]
    assert (cut, empty[:16]) == ("source/cut.jpg (it is truncated or damaged)", "source/empty.jpg")
    assert list(column(out, "label")) == ["good.jpg"]


@pytest.mark.parametrize(
    ("rows", "size", "expected", "finding"),
    [
        ([("smoke", -5, 30, 200, 45)], (WIDTH, HEIGHT), [("smoke", 0, 30, WIDTH, 45)], Finding.CLIPPED),
        ([SMOKE, ("smoke", 9, 9, 9, 20)], (WIDTH, HEIGHT), [SMOKE], Finding.EMPTY_BOX),
        ([SMOKE, ("smoke", 300, 9, 320, 20)], (WIDTH, HEIGHT), [SMOKE], Finding.OUTSIDE),
        ([SMOKE, SMOKE], (0, 0), [SMOKE], Finding.REPEATED_BOX),
        ([("smoke", 60, 45, 20, 30)], (WIDTH, HEIGHT), None, Finding.NO_BOX_LEFT),
        ([("smoke", 40, 60, 120, 90)], (2 * WIDTH, 2 * HEIGHT), [SMOKE], Finding.RESIZED),
        ([FIRE], (WIDTH // 4, HEIGHT // 4), [FIRE], Finding.WRONG_SIZE),
        ([SMOKE], (500, 500), None, Finding.OTHER_SHAPE),
    ],
)
def test_boxes_are_fitted_to_the_image_or_it_is_left_unlabelled(
    run, source, out, rows, size, expected, finding
):
    put_voc(source / "a.jpg", 0, rows=rows, size=size)
    assert run().findings.count(finding) == 1
    assert boxes_of(out).get("a.jpg") == expected
    assert column(out, "label") == {"a.jpg": "smoke" if expected else "unlabelled"}


def test_boxes_for_larger_images_are_refused(run, source):
    for camera in range(4):
        put_voc(source / f"{camera}.jpg", camera, rows=[("smoke", 900, 900, 990, 990)], size=(0, 0))
    with pytest.raises(UserError, match="another size"):
        run()


@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_land_on_the_same_pixels_under_exif_rotation(run, source, out, orientation, drawn_on):
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    pixels[30:45, 20:60] = 255
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(pixels).save(file, "JPEG", exif=exif, quality=95)
    rows, columns = np.nonzero(read_image(put(source / "a.jpg", file.getvalue()))[..., 0] > 128)
    seen = ("smoke", columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    put(source / "a.xml", voc([SMOKE]) if drawn_on == "stored" else voc([seen], size=(HEIGHT, WIDTH)))
    assert run().findings.count(Finding.EXIF_STORED if drawn_on == "stored" else Finding.EXIF_UPRIGHT) == 1
    assert boxes_of(out) == {"a.jpg": [seen]}


def test_spellings_of_a_class_are_joined(run, source):
    for camera, name in enumerate(("dark smoke", "dark smoke", "Dark  Smoke", "dark_smoke")):
        put_voc(source / f"{camera}.jpg", camera, rows=[(name, *SMOKE[1:])])
    report = run()
    assert report.classes == ("dark smoke",)
    assert report.findings.count(Finding.CLASS_SPELLING) == 2


def test_classes_are_selected_and_renamed(run, source, out):
    put_voc(source / "a.jpg", 0, rows=[("Asap", *SMOKE[1:]), FIRE])
    put_voc(source / "b.jpg", 1, rows=[FIRE])
    with pytest.raises(UserError, match="The classes are: asap, fire"):
        run(classes=["smoke"])
    assert run(classes=["asap=smoke"]).findings.count(Finding.UNSELECTED) == 2
    assert boxes_of(out) == {"a.jpg": [SMOKE], "b.jpg": []}


def test_duplicates_are_kept_once_with_their_labels(run, source, out):
    put_image(source / "a.jpg", 0)
    for name, rows in (("b", [SMOKE]), ("c", [SMOKE]), ("d", [FIRE])):
        put_voc(source / f"{name}.jpg", 0, rows=rows)
    findings = run().findings
    assert boxes_of(out) == {"b.jpg": [SMOKE]}
    assert findings.cases[Finding.CONFLICT] == ["source/d.jpg (the same as source/b.jpg)"]
    assert (findings.count(Finding.DUPLICATE), findings.count(Finding.UNLABELLED)) == (2, 0)


def test_a_frame_with_smoke_is_not_clear_in_the_next_sequence(run, source, out):
    burning = source / "20190715_One_lo-s-mobo-c/1563224843_+02040.jpg"
    put_voc(burning, 0)
    shutil.copy(burning, put(source / "20190715_Two_lo-s-mobo-c/1563224843_-02280.jpg", b""))
    run()
    assert list(column(out, "label").values()) == ["smoke", "unlabelled"]

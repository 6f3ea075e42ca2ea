import json

import pytest
from tests.preparation.sources import (
    FIRE,
    SMOKE,
    boxes_of,
    coco,
    column,
    put,
    put_image,
    put_source,
    voc,
    yolo,
)

from tcsn_yolo.preparation.records import Finding

LABELME = '{"shapes": [{"label": "smoke"}], "imagePath": "f1.jpg"}'


def coco_with_stray_box():
    content = coco({"a.jpg": [SMOKE], "f1.jpg": [SMOKE]})
    content["annotations"][1]["image_id"] = "f1"
    return json.dumps(content)


@pytest.mark.parametrize(
    ("label_format", "files", "cause"),
    [
        ("yolo", {"labels/f1 - Copy.txt": yolo([SMOKE])}, "f1 - Copy.txt fits no image"),
        ("yolo", {"labels/20190813-f1.txt": yolo([SMOKE])}, "fits no image"),
        ("yolo", {"images/f1.json": LABELME}, "LabelMe JSON"),
        ("yolo", {"images/f1.json": LABELME, "labels/f1.txt": ""}, "f1.json is not read"),
        ("yolo", {"cvat.xml": "<annotations></annotations>"}, "CVAT XML"),
        ("yolo", {"more.csv": "picture,x,y,w,h\nf1.jpg,1,2,3,4"}, "more.csv is not read"),
        ("yolo", {"labels/f1.rtf": yolo([SMOKE])}, "f1.rtf is not read"),
        ("yolo", {"labels/f1.txt.txt": yolo([SMOKE])}, "fits no image"),
        ("yolo", {"data.yaml": "train: day.txt", "day.txt": "images/a.jpg"}, "do not name it"),
        ("yolo", {"train.txt": "images/a.jpg", "data.yaml": "names: [smoke]"}, "do not name it"),
        ("yolo", {"images/empty.png": None, "labels/empty.txt": ""}, "a clear image has an empty one"),
        ("coco", {"boxes.json": coco_with_stray_box()}, "image id f1 fits no image"),
        ("voc", {"f1.xml": "<annotation><objects><item>smoke</item></objects></annotation>"}, "<objects>"),
        ("voc", {"f1.xml": voc([]), "labels/f1.txt": yolo([SMOKE])}, "a box in the source's YOLO text"),
        ("voc", {"f1.xml": voc([]), "frames.csv": "file,label,split\nf1.jpg,smoke,train"}, "calls it smoke"),
    ],
)
def test_an_image_in_doubt_is_no_negative(run, source, out, label_format, files, cause):
    put_image(put_source(source, label_format, {"a.jpg": [SMOKE]}) / "images/f1.jpg", 5)
    for name, content in files.items():
        put_image(source / name, 6) if content is None else put(source / name, content)
    assert cause in run().text()
    assert column(out, "label")["f1.jpg"] == "unlabelled"
    assert "f1.jpg" not in boxes_of(out)


@pytest.mark.parametrize(
    ("image", "label"),
    [("f1", "8a3f01bc-f1"), ("f1", "8a3f01bc__f1"), ("notes1", "notes1"), ("test", "test")],
)
def test_labels_under_odd_names_find_their_image(run, source, out, image, label):
    put_image(put_source(source, "yolo", {"a.jpg": [SMOKE]}) / f"images/{image}.jpg", 5)
    put(source / f"labels/{label}.txt", yolo([SMOKE]))
    run()
    assert boxes_of(out) == {"a.jpg": [SMOKE], f"{image}.jpg": [SMOKE]}


def test_choosing_a_class_whose_box_was_lost_makes_no_negative(run, source, out):
    put_source(source, "voc", {"a.jpg": [SMOKE], "b.jpg": [("smoke", 60, 45, 20, 30), FIRE], "c.jpg": [FIRE]})
    run(classes=["smoke"])
    assert column(out, "label") == {"a.jpg": "smoke", "b.jpg": "unlabelled", "c.jpg": "clear"}


def test_what_tools_add_to_an_export_raises_no_doubt(run, source, out):
    put_image(put_source(source, "yolo", {"a.jpg": [SMOKE]}) / "images/f1.jpg", 5)
    for name in ("README.roboflow.txt", "classes.txt", "labels.cache", "notes.json"):
        put(source / name, "{}")
    assert run().findings.count(Finding.IGNORED_FILE) == 4
    assert boxes_of(out) == {"a.jpg": [SMOKE], "f1.jpg": []}


@pytest.mark.parametrize(("missing_labels", "expected"), [(None, "unlabelled"), ("clear", "clear")])
def test_an_empty_label_after_ignition_is_no_negative(run, source, out, missing_labels, expected):
    names = [f"20190925_FIRE_wc-s-mobo-c/{name}.jpg" for name in ("1569442342_-00060", "1569442462_+00060")]
    put_source(source, "yolo", dict.fromkeys(names, ()))
    run(missing_labels=missing_labels)
    assert list(column(out, "label").values()) == ["clear", expected]

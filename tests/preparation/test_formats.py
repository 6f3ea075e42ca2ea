import json
import re
import unicodedata

import pytest
from tests.preparation.sources import (
    FIRE,
    SMOKE,
    boxes_of,
    coco,
    column,
    frames_of,
    put,
    put_image,
    put_source,
    put_voc,
    voc,
    yolo,
)

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.data.text import MAX_LABEL_BYTES
from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation.records import Finding

FORMATS = ["voc", "yolo", "coco", "csv"]
LABELS = {"a.jpg": [SMOKE], "fumée 煙.v2.png": [SMOKE, FIRE], "hill/a.jpg": [FIRE]}
SEQUENCE = "20190925_FIRE_wc-s-mobo-c"
SAVED_AS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "upper case": lambda text: re.sub(r"<\?.*\?>", "", text).upper(),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


@pytest.mark.parametrize("variant", SAVED_AS)
@pytest.mark.parametrize("label_format", FORMATS)
def test_every_format_gives_the_same_set_however_it_was_saved(run, source, out, label_format, variant):
    put_source(source, label_format, LABELS)
    for path in source.rglob("*.*"):
        if "images" not in path.parts:
            put(path, SAVED_AS[variant](path.read_text(encoding="utf-8")))
    assert run().classes == ("fire", "smoke")
    assert boxes_of(out) == LABELS


@pytest.mark.parametrize(
    "table",
    [
        "Licence: see, say, the web site.\n\nMinX,MinY,MaxX,MaxY,Filename\n20.5,30,60,45,a.jpg\n,,,,\n",
        "sep=;\nFile Name;x_min;y_min;x_max;y_max\na.jpg;20,5;30;60;45\n",
        'file\txmin\tymin\txmax\tymax\n"C:\\smoke\\A.JPG"\t 20.5\t30\t60\t45\n',
    ],
)
def test_tables_as_spreadsheets_save_them(run, source, out, table):
    put_image(source / "a.jpg", 0)
    put(source / "boxes.csv", table)
    run()
    assert boxes_of(out) == {"a.jpg": [("smoke", 20.5, 30, 60, 45)]}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("boxes.csv", "file,xmin,ymin,xmax,ymax\na.jpg,1,2,x,4\n", "line 2, 'x' is not a number"),
        ("boxes.csv", 'file,xmin,ymin,xmax,ymax\na.jpg,1,2,"1,024",4\n', "thousands or decimals"),
        ("boxes.csv", "file,xmin,ymin,xmax,ymax\na.jpg,1,5,2,30,40\n", "line 2 has more cells"),
        ("boxes.csv", "file,xmin,ymin,xmax,ymax\na.jpg,.1,.2,.3,.4\n", "fractions"),
        ("boxes.csv", "a.jpg,1,2,3,4\n", "no header"),
        ("boxes.csv", "file,xmin,ymin,xmax,ymax\n", "lists no image"),
        ("boxes.csv", "file,xmin,ymin,xmax,ymax\n".encode("utf-16"), "not UTF-8"),
        ("boxes.json", '{"images": [', "not valid JSON"),
        ("boxes.json", '{"images": [{"id": 1}], "annotations": [], "categories": []}', "lacks 'file_name'"),
        ("boxes.json", '{"info": {"tcsn_yolo_format": 99}, "images": [], "annotations": []}', "newer"),
        ("a.txt", "0 80 60 10 10", "80 is not a fraction"),
        ("a.txt", "0 .5 .5 .1 .1 .9", "6 numbers"),
        ("a.txt", "0 nan .5 .1 .1", "not a number"),
        ("a.xml", "<annotation><object>", "not valid XML"),
        ("a.xml", "<annotation><object><name>smoke</name></object></annotation>", "no bndbox"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "entities"),
        pytest.param("a.xml", " " * (MAX_LABEL_BYTES + 1), "larger than 1 MB", id="large"),
        ("notes.md", "", "holds no labels"),
    ],
)
def test_unusable_labels_name_the_cause_and_leave_nothing(run, source, tmp_path, name, content, cause):
    put_image(source / "a.jpg", 0)
    put(source / name, content)
    with pytest.raises(UserError, match=cause):
        run()
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("label_format", "missing_labels", "expected"),
    [
        ("voc", None, "unlabelled"),
        ("coco", None, "unlabelled"),
        ("csv", None, "unlabelled"),
        ("yolo", None, "clear"),
        ("yolo", "unlabelled", "unlabelled"),
        ("voc", "clear", "clear"),
    ],
)
def test_an_image_without_labels_follows_its_format(run, source, out, label_format, missing_labels, expected):
    put_image(put_source(source, label_format, LABELS) / "images" / "extra.jpg", 9)
    report = run(missing_labels=missing_labels)
    assert frames_of(out)["extra.jpg"].label == expected
    assert ("extra.jpg" in boxes_of(out)) == (expected == "clear")
    kind = Finding.ASSUMED_CLEAR if expected == "clear" else Finding.UNLABELLED
    assert report.findings.cases[kind] == ["source/images/extra.jpg"]


@pytest.mark.parametrize("label_format", ["voc", "yolo", "coco"])
def test_labels_without_boxes_make_a_negative(run, source, out, label_format):
    put_source(source, label_format, {"a.jpg": [SMOKE], "b.jpg": []})
    run()
    assert boxes_of(out) == {"a.jpg": [SMOKE], "b.jpg": []}


@pytest.mark.parametrize("label_format", FORMATS)
def test_labels_whose_image_is_gone_do_not_take_its_namesake(run, source, out, label_format):
    put_source(source, label_format, {"hill/a.jpg": [SMOKE], "vale/a.jpg": [FIRE]})
    (source / "images/hill/a.jpg").unlink()
    assert run().findings.count(Finding.NO_IMAGE) == 1
    assert boxes_of(out) == {"vale/a.jpg": [FIRE]}


def test_yolo_never_takes_doubtful_images_as_negatives(run, source, out):
    put_source(source, "yolo", {name: [SMOKE] for name in ("good.jpg", "id.jpg", "damaged.jpg")})
    put(source / "labels/id.txt", yolo([SMOKE]) + "2 .5 .5 .1 .1")
    put(source / "labels/damaged.txt", "0 .5 .5")
    put_image(source / "images/1569442462_+00060.jpg", 7)
    put_image(source / "never_labelled/b.jpg", 8)
    report = run()
    assert boxes_of(out) == {"good.jpg": [SMOKE]}
    assert list(column(out, "label").values()).count("unlabelled") == 4
    assert report.findings.cases[Finding.UNKNOWN_CLASS_ID] == ["source/labels/id.txt (id 2; the list has 2)"]


def test_yolo_beside_the_images_without_names_and_with_an_outline(run, source, out):
    put_image(source / "a.jpg", 0)
    put(source / "a.txt", "0 0.125 0.25 0.375 0.25 0.25 0.375")
    assert "taken as smoke" in run().text()
    assert boxes_of(out) == {"a.jpg": [SMOKE]}


def test_yolo_takes_names_and_parts_from_stale_yaml(run, source, out):
    put_source(source, "yolo", {"june/a.jpg": [SMOKE], "july/b.jpg": [FIRE], "c.jpg": [SMOKE]})
    put(source / "held.txt", "./images/c.jpg\n")
    paths = "train: D:\\old\\images\\june\nval: [../old/images/july]\ntest: held.txt\n"
    put(source / "data.yaml", paths + "names: {1: no, 0: plume}\n")
    report = run()
    assert report.classes == ("no", "plume")
    assert column(out, "split") == {"june/a.jpg": "train", "july/b.jpg": "val", "c.jpg": "test"}
    assert not report.findings.count(Finding.NO_IMAGE)


def test_voc_image_sets_renamed_labels_and_difficult_boxes(run, source, out):
    for camera, part in enumerate(("train", "val")):
        put_image(source / f"JPEGImages/{camera}.jpg", camera)
        put(source / f"ImageSets/Main/{part}.txt", f"{camera}\n")
    put(source / "Annotations/0.xml", voc([SMOKE], filename="1.jpg"))
    difficult = voc([FIRE], filename="1.jpg").replace("</object>", "<difficult>1</difficult></object>")
    put(source / "Annotations/renamed.xml", difficult)
    run()
    assert boxes_of(out, ["train"]) == {"0.jpg": [SMOKE]}
    assert [box.crowd for box in PreparedSet(out).read("val").images[0].boxes] == [True]


def test_coco_parts_with_the_same_names_and_faulty_entries(run, source, out):
    for camera, (part, row) in enumerate((("train", SMOKE), ("val", FIRE))):
        put_image(source / f"{part}2017/1.jpg", camera)
        put_image(source / f"{part}2017/2.jpg", camera + 2)
        content = coco({"1.jpg": [row], "2.jpg": [row]})
        content["annotations"][1]["category_id"] = 7
        put(source / f"annotations/instances_{part}2017.json", json.dumps(content))
    report = run()
    assert (boxes_of(out, ["train"]), boxes_of(out, ["val"])) == ({"1.jpg": [SMOKE]}, {"2/1.jpg": [FIRE]})
    assert report.findings.count(Finding.UNKNOWN_CLASS_ID) == 2
    assert report.findings.cases[Finding.UNUSED_CLASS] == ["dummy"]


def test_figlib_frames_take_boxes_listed_by_pacific_time(run, source, out):
    names = ["1569442342_-00060.jpg", "1569442402_+00000.jpg", "1569442462_+00060.jpg"]
    for frame, name in enumerate(names):
        put_image(source / SEQUENCE / name, 0, frame)
    table = put(
        source / "b.csv", "MinX,MinY,MaxX,MaxY,Filename\n20,30,60,45,wc-s-mobo-c__2019-09-25T13;13;22.jpg"
    )
    run(table, missing_labels="clear")
    assert boxes_of(out) == {f"{SEQUENCE}/{names[1]}": [SMOKE]}
    assert [(f.camera, f.sequence, f.unix_time, f.offset_s, f.label) for f in frames_of(out).values()] == [
        ("wc-s", SEQUENCE, 1569442342, -60, "clear"),
        ("wc-s", SEQUENCE, 1569442402, 0, "smoke"),
        ("wc-s", SEQUENCE, 1569442462, 60, "unlabelled"),
    ]


def test_smoke_before_ignition_leaves_a_sequence_no_clear_frames(run, source, out):
    put_image(source / SEQUENCE / "1569442282_-00120.jpg", 0)
    put_voc(source / SEQUENCE / "1569442342_-00060.jpg", 0, 1)
    run(source / SEQUENCE)
    assert list(column(out, "label").values()) == ["unlabelled", "smoke"]


def test_formats_for_different_images_need_a_choice(run, source, out):
    put_source(source, "yolo", {"a.jpg": [SMOKE]})
    put_voc(source / "other/b.jpg", 5)
    with pytest.raises(UserError, match=r"--format \{voc,yolo\}"):
        run()
    run(label_format="voc")
    assert boxes_of(out) == {"other/b.jpg": [SMOKE]}


def test_labels_in_a_folder_of_their_own(run, source, out):
    put_source(source, "voc", LABELS)
    with pytest.raises(UserError, match="--labels"):
        run(source / "images")
    run(source / "images", labels=source / "annotations")
    assert boxes_of(out) == LABELS


def test_a_label_file_may_keep_its_images_suffix(run, source, out):
    put_source(source, "yolo", {"a.jpg": [SMOKE], "b.jpg": [FIRE]})
    (source / "labels/b.txt").rename(source / "labels/b.jpg.txt")
    run()
    assert boxes_of(out) == {"a.jpg": [SMOKE], "b.jpg": [FIRE]}


def test_of_two_yaml_files_one_must_be_named(run, source):
    put_source(source, "yolo", {"a.jpg": [SMOKE]})
    other = put(source / "other.yaml", "names: [plume]")
    with pytest.raises(UserError, match="other classes"):
        run()
    assert run(other, labels=source / "labels").classes == ("plume",)


def test_frames_csv_outranks_names_and_its_stray_rows_are_named(run, source, out):
    put_source(source, "csv", {"a.jpg": [SMOKE], "é.jpg": [], "1569442342_-00060.jpg": []})
    rows = ["e\u0301.JPG,clear,test", "1569442342_-00060.jpg,unlabelled,test", "gone.jpg,smoke,val"]
    put(source / "frames.csv", "\n".join(["file,label,split", *rows]))
    assert run().findings.cases[Finding.NO_IMAGE] == ["source/frames.csv: gone.jpg"]
    assert column(out, "label") == {"a.jpg": "smoke", "é.jpg": "clear", "1569442342_-00060.jpg": "unlabelled"}

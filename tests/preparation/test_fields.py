"""Columns and fields beyond the plain box: each is obeyed, named in the report, or refused with its cause."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from pycocotools import mask as coco_masks
from tests.preparation.sources import (
    FIRE,
    SMOKE,
    boxes_of,
    coco,
    column,
    mask_of,
    put,
    put_image,
    put_source,
    voc,
    yolo,
)

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.preparation.formats.shapes import around_rotated
from tcsn_yolo.preparation.records import Finding

CLOUD = ("cloud", *SMOKE[1:])
TURNED = ("smoke", 32.5, 17.5, 47.5, 57.5)
BOX = yolo([SMOKE]).strip()
RUN_LENGTHS = coco_masks.encode(np.asfortranarray(mask_of([SMOKE]) // 255))


def table(headings, *rows):
    return {
        "boxes.csv": "\n".join([f"file,xmin,ymin,xmax,ymax,{headings}", *(f"a.jpg,{row}" for row in rows)])
    }


def coco_with(**fields):
    content = coco({"a.jpg": [SMOKE]})
    content["annotations"][0] |= fields
    return {"boxes.json": json.dumps(content)}


def voc_with(elements):
    return {"a.xml": voc([SMOKE]).replace("</object>", f"{elements}</object>")}


def cvat_attribute(name, value):
    return f"<attributes><attribute><name>{name}</name><value>{value}</value></attribute></attributes>"


def put_labels(source, files):
    put_image(source / "a.jpg", 0)
    for name, content in files.items():
        put(source / name, content)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (table("name", "20,30,60,45,cloud"), [CLOUD]),
        (table("class_id", "20,30,60,45,cloud"), [CLOUD]),
        (table("class_id", "20,30,60,45,1") | {"classes.txt": "smoke\ncloud"}, [CLOUD]),
        (table("class_id", "20,30,60,45,1"), [("1", *SMOKE[1:])]),
        (table("class_id", "20,30,60,45,0") | {"class_names.txt": "cloud"}, [CLOUD]),
        (table("class", "20,30,60,45,Ｓｍｏｋｅ."), [SMOKE]),
        (table("class_id,name", "20,30,60,45,0,cloud"), [CLOUD]),
        (table("width,height", "10,15,30,22.5,80,60"), [SMOKE]),
        (table("width,height", "20,30,60,45,40,15"), [SMOKE]),
        (table("angle,", "20,30,60,45,0,"), [SMOKE]),
        ({"a.txt": f"{BOX} 0.25 0.3", "data.yaml": "kpt_shape: [1, 2]"}, [SMOKE]),
        ({"a.txt": f"{BOX} 0.25 0.3 2", "data.yaml": "kpt_shape: [1, 3]"}, [SMOKE]),
        ({"a.txt": "0 .5 .5 .6 .5 .6 .6 .5 .6"}, [("smoke", 80, 60, 96, 72)]),
        ({"a.txt": "0 .5 .5 .6 .5 .6 1 .5 1"}, [("smoke", 80, 60, 96, 120)]),
        (coco_with(attributes={"rotation": 90}), [TURNED]),
        (coco_with(attributes={"rotation": 0.0}), [SMOKE]),
        (voc_with(cvat_attribute("rotation", 270.0)), [TURNED]),
        (coco_with(bbox=[], segmentation=[[20, 30, 40, 30, 30, 45], [50, 35, 60, 35, 60, 40]]), [SMOKE]),
        (coco_with(bbox=[0, 0, 0, 0], segmentation=[[20, 30, 60, 30, 30, 45]]), [SMOKE]),
        (
            coco_with(bbox=None, segmentation=RUN_LENGTHS | {"counts": RUN_LENGTHS["counts"].decode()}),
            [SMOKE],
        ),
        (
            coco_with(bbox=[], segmentation={"size": [120, 160], "counts": [1210, 5, 115, 5, 17865]}),
            [("smoke", 10, 10, 12, 15)],
        ),
        (
            voc_with("<bndbox><xmin>80</xmin><ymin>15</ymin><xmax>140</xmax><ymax>90</ymax></bndbox>"),
            [SMOKE, ("smoke", *FIRE[1:])],
        ),
    ],
)
def test_fields_that_change_a_box_are_obeyed(run, source, out, files, expected):
    put_labels(source, files)
    assert not run().findings.count(Finding.UNREAD_FIELDS)
    assert boxes_of(out) == {"a.jpg": expected}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (table("Klasse", "20,30,60,45,cloud"), "column 'Klasse' is not understood"),
        (table("", "20,30,60,45,cloud"), "column 'number 6' is not understood"),
        (table("width", "20,30,60,45,80"), "both a width and a height"),
        (table("width,height", "10,15,30,22,80,60", "20,30,60,45,160,120"), "differ in its size"),
        (table("class", "1.200,30,1.280,45,smoke"), "1.200 could mark thousands"),
        (table("rotation", "20,30,60,45,90"), "angle 90"),
        (table("split", "20,30,60,45,holdout"), "'holdout' is none of"),
        (table("class", *(f"50,50,{size},{size},smoke" for size in (10, 20, 30, 60))), "widths and heights"),
        (table("class", ".1,.2,1.01,.4,smoke"), "fractions"),
        (table("width,height", ".1,.2,.3,.4,160,120"), "fractions"),
        ({"b.csv": "file,x,y,w,h\na.jpg,20,30,40,15", "read.me": ""}, "no header with the columns xmin"),
        ({"b.csv": "a.jpg,1,2,30,40\nfile,xmin,ymin,xmax,ymax\na.jpg,20,30,60,45"}, "above the header"),
        ({"a.txt": f"{BOX} 0.87 1"}, "a score, a track or keypoints"),
        ({"a.txt": f"{BOX} 0.87 0"}, "a score, a track or keypoints"),
        ({"a.txt": f"{BOX} 0.87 2"}, "2 is not a fraction"),
        ({"a.txt": f"{BOX} 0.25 0.3"}, "kpt_shape"),
        ({"a.txt": f"{BOX} 0.25 0.3 0.2 0.35"}, "kpt_shape"),
        ({"a.txt": f"{BOX} 0.25 0.3 1 0 0 0"}, "kpt_shape"),
        ({"a.txt": "0 .5 .5 .6 .5 .6 .6 .5 .6 0.87 1"}, "a score, a track"),
        ({"a.txt": f"{BOX} 0.25 0.3", "data.yaml": "kpt_shape: [2, 2]"}, "do not fit kpt_shape"),
        (coco_with(bbox=[0.125, 0.25, 0.25, 0.125]), "fractions"),
        (coco_with(bbox=[20, 30, 60, 45], area=600), "two corners"),
        (coco_with(bbox=[20, 30, 60, 45], bbox_mode=0), "bbox_mode"),
        (coco_with(bbox=[20, 30, 40, 15, 0.5]), "not four numbers"),
        (coco_with(bbox=[]), "neither a bbox nor an outline"),
        (coco_with(angle=1.57), "angle 1.57"),
        (coco_with(BBox=[1, 2, 3, 4]), "twice"),
        ({"a.xml": voc([("smoke", 0.125, 0.25, 0.375, 0.375)])}, "fractions"),
        ({"a.xml": voc([SMOKE], size=("1,024", 768))}, "in its size"),
        (voc_with("<rotation>30</rotation>"), "rotation 30"),
        (voc_with("<name>cloud</name>"), "more than one name"),
        ({"a.json": '{"version": "5.4", "shapes": [], "imagePath": "a.jpg"}'}, "LabelMe JSON; convert"),
        ({"all.xml": '<annotations><image name="a.jpg"/></annotations>'}, "CVAT XML; export"),
        ({"a.xml": '<annotations><image name="a.jpg"/></annotations>'}, "CVAT XML; export"),
        ({"p.json": '[{"annotations": [{"result": [{"from_name": "x"}]}]}]'}, "Label Studio JSON; export"),
        ({"p.json": '[{"image": "a.jpg", "label": [{"rectanglelabels": []}]}]'}, "Label Studio JSON; export"),
        ({"boxes.xlsx": "PK"}, "save it as CSV"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(run, source, files, cause):
    put_labels(source, files)
    with pytest.raises(UserError, match=cause):
        run()


@pytest.mark.parametrize(
    ("files", "field"),
    [
        (table("class,weather", "20,30,60,45,smoke,fog"), "weather"),
        (table("class,name", "20,30,60,45,smoke,Ann"), "name"),
        (table("score", "20,30,60,45,0.4"), "score"),
        (coco_with(score=0.4), "score"),
        (coco_with(attributes={"kind": "steam"}), "attributes.kind"),
        (voc_with("<deleted>1</deleted>"), "deleted"),
        (voc_with(cvat_attribute("kind", "steam")), "attributes.kind"),
        ({"a.txt": BOX, "data.yaml": "names: [smoke]\nholdout: a"}, "holdout"),
        ({"a.txt": BOX, "frames.csv": "file,label,split,taken\na.jpg,smoke,val,noon"}, "taken"),
    ],
)
def test_other_fields_are_named(run, source, out, files, field):
    put_labels(source, files)
    assert f"not understood, not used: 1\n    {field} (in source/" in run().text()
    assert boxes_of(out) == {"a.jpg": [SMOKE]}


@pytest.mark.parametrize("files", [table("iscrowd,split", "20,30,60,45,TRUE,valid"), coco_with(ignore=1)])
def test_a_box_to_ignore_is_a_crowd_box(run, source, out, files):
    put_labels(source, files)
    run()
    assert PreparedSet(out).read("train").images[0].boxes[0].crowd


def test_labels_that_are_named_still_take_the_sources_class_list(run, source, out):
    put_labels(source, {"drawn/a.txt": BOX, "classes.txt": "cloud"})
    run(labels=source / "drawn")
    assert boxes_of(out) == {"a.jpg": [CLOUD]}


def test_spellings_in_a_table_make_no_other_image_or_camera(run, source, out):
    put_source(source, "voc", {"a 1.jpg": [SMOKE], "b.jpg": [SMOKE]})
    put(source / "frames.csv", "file,camera,label,split\na\xa01.jpg,north,smoke,val\nb.jpg,North,smoke,val")
    run()
    assert column(out, "camera") == {"a 1.jpg": "north", "b.jpg": "north"}


def test_a_table_may_state_the_parts(run, source, out):
    put_source(source, "csv", {"a.jpg": [], "b.jpg": []})
    put(source / "boxes.csv", "file,xmin,ymin,xmax,ymax,split\na.jpg,5,5,9,9,Valid\nb.jpg,5,5,9,9,train")
    run()
    assert column(out, "split") == {"a.jpg": "val", "b.jpg": "train"}


def test_one_faulty_annotation_costs_only_its_image(run, source, out):
    put_source(
        source, "coco", labels := {"a.jpg": [SMOKE], "b.jpg": [SMOKE], "c.jpg": [("smoke", 0, 0, 1, 1)]}
    )
    content = coco(labels)
    content["annotations"][1]["bbox"] = []
    put(source / "boxes.json", json.dumps(content))
    findings = run().findings
    assert column(out, "label") == {"a.jpg": "smoke", "b.jpg": "unlabelled", "c.jpg": "unlabelled"}
    assert findings.count(Finding.UNREADABLE_LABELS) == findings.count(Finding.FRACTIONS) == 1


def test_a_rotated_box_is_bounded_by_its_turned_corners():
    corners = np.array([[20, 30], [60, 30], [60, 45], [20, 45]], np.float64)
    for degrees in np.random.default_rng(0).uniform(-360, 360, 20):
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        turned = (corners - corners.mean(0)) @ [[cos, sin], [-sin, cos]] + corners.mean(0)
        assert around_rotated(SMOKE[1:], degrees) == pytest.approx([*turned.min(0), *turned.max(0)])


@pytest.mark.parametrize(
    ("place", "settings"),
    [
        ("data.yaml", "path: sets/smoke\ntrain: images/day1\nval: images/day2"),
        ("sets/smoke/data.yaml", "path: sets/smoke\ntrain: images/day1\nval: images/day2\ntest:"),
        ("configs/data.yaml", "path: D:\\Old\\Smoke\ntrain: Images\\Day1\nval: [Images/Day2]"),
    ],
)
def test_the_declared_split_is_kept_wherever_its_path_leads(run, source, out, place, settings):
    put_source(source / "sets/smoke", "yolo", {"day1/a.jpg": [SMOKE], "day2/b.jpg": [SMOKE]})
    (source / "sets/smoke/data.yaml").unlink()
    put(source / place, settings)
    run()
    assert list(column(out, "split").values()) == ["train", "val"]


def test_a_declared_part_that_is_missing_is_named(run, source, out):
    put_source(source, "yolo", {"day1/a.jpg": [SMOKE], "day2/b.jpg": [SMOKE]})
    put(source / "data.yaml", "train: images/day1\nval: images/day3")
    with pytest.raises(UserError, match="'val: images/day3' is not in the source"):
        run()
    put(source / "data.yaml", "train: images/day1\nval: held.txt\ntest: images/day3")
    put(source / "held.txt", "images/day2/b.jpg\nimages/day2/gone.jpg")
    findings = run().findings
    assert findings.cases[Finding.NO_PART] == ["source/data.yaml (test: images/day3)"]
    assert findings.cases[Finding.NO_LISTED_IMAGE] == ["source/held.txt: images/day2/gone.jpg"]


def test_names_outside_ascii_keep_their_labels_under_an_ascii_locale(source, out, tmp_path):
    labels = {"côte/fumée 煙.jpg": [SMOKE]}
    put_source(source, "coco", labels)
    script = """
import shutil, sys
from pathlib import Path
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.preparation import pipeline
assert sys.getfilesystemencoding() == "ascii"
pipeline.Report.write = lambda self, folder: None
pipeline.prepare([sys.argv[1]], Path("first"))
pipeline.prepare(["first"], Path("set"))
assert (Path("set/images") / PreparedSet(Path("set")).read("train").images[0].file).is_file()
"""
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", script, source], cwd=tmp_path, env=ascii_only, check=True)
    assert (boxes_of(out), list(column(out, "label"))) == (labels, list(labels))
    assert (out / "images/côte/fumée 煙.jpg").is_file()

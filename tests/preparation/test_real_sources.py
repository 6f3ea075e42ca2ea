import csv
import json
from collections import defaultdict

import pytest
from tests.preparation.sources import boxes_of, column, frames_of

from tcsn_yolo.data.prepared import SPLITS, PreparedSet
from tcsn_yolo.preparation.audit import audit
from tcsn_yolo.preparation.records import Finding

pytestmark = pytest.mark.real_data


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_afm_from_its_xml_files_keeps_every_sequence_whole(run, out, real_data):
    report = run(real_data / "afm-v1/images", labels=real_data / "afm-v1/annotations/xmls")
    truth = {row["published_name"]: row for row in rows_of(real_data / "hpwren/frames.csv")}
    published = boxes_of(real_data / "hpwren")
    assert all(boxes == published[truth[name]["file"]] for name, boxes in boxes_of(out).items())
    assert (len(boxes_of(out)), report.findings.count(Finding.CONFLICT)) == (737, 7)
    parts = defaultdict(set)
    for name, split in column(out, "split").items():
        parts[truth[name]["sequence"]].add(split)
    assert all(len(found) == 1 for found in parts.values())
    found_as = {(truth[name]["camera"], camera) for name, camera in column(out, "camera").items()}
    assert len(found_as) == len(set(column(out, "camera").values())) == 16
    assert not any(overlap.leaks for overlap in report.overlaps)


def test_hpwren_prepares_to_itself(run, out, real_data):
    report = run(real_data / "hpwren")
    assert frames_of(out) == frames_of(real_data / "hpwren")
    assert all(boxes_of(out, [split]) == boxes_of(real_data / "hpwren", [split]) for split in SPLITS)
    assert not any(overlap.leaks for overlap in report.overlaps)


def test_smokeynet_boxes_make_a_test_set_of_unseen_cameras(run, out, real_data):
    hpwren = real_data / "hpwren"
    run(hpwren / "images", labels=hpwren / "smokeynet_boxes.csv", split="test", exclude_cameras_of=hpwren)
    splits = column(hpwren, "split")
    assert boxes_of(out, ["test"]) == {
        row["file"]: [("smoke", *(float(row[name]) for name in ("xmin", "ymin", "xmax", "ymax")))]
        for row in rows_of(hpwren / "smokeynet_boxes.csv")
        if splits[row["file"]] != "train"
    }


def test_roboflows_split_is_flagged(real_data):
    data = PreparedSet(real_data / "afm-v1")
    assert audit(data, data, ["test"])[0].share == 1


# Roboflow took VOC's pixels to count from 1, so its YOLO files lie one pixel up and left.
@pytest.mark.parametrize(("export", "shift"), [("roboflow-voc", 0), ("roboflow-yolo", 1)])
def test_roboflow_exports_give_the_published_boxes(run, out, real_data, export, shift):
    run(real_data / "formats" / export)
    published = boxes_of(real_data / "afm-v1")
    for split in SPLITS:
        found = boxes_of(out, [split])
        assert len(found) == 3
        for file, boxes in found.items():
            moved = [(name, *(corner + shift for corner in corners)) for name, *corners in boxes]
            assert moved == published[file.split("_")[0] + ".jpeg"]


def test_roboflow_coco_gives_its_smoke_boxes(run, out, real_data):
    export = real_data / "formats/roboflow-coco"
    assert run(export, classes=["asap=smoke"]).classes == ("smoke",)
    coco = json.loads((export / "test/_annotations.coco.json").read_bytes())
    expected = {image["file_name"]: [] for image in coco["images"]}
    for box in coco["annotations"]:
        if box["category_id"] == 2:
            expected[coco["images"][box["image_id"]]["file_name"]].append(tuple(box["bbox"][:2]))
    assert {file: [row[1:3] for row in rows] for file, rows in boxes_of(out).items()} == expected


def test_figlib_frames_get_open_climate_techs_boxes(run, out, real_data):
    run(real_data / "figlib")
    boxes = boxes_of(out)
    assert len(boxes) == 14
    assert boxes["20190925_FIRE_wc-s-mobo-c/1569442402_+00000.jpg"] == [("smoke", 26, 973, 112, 1029)]
    assert list(column(out, "label").values()).count("clear") == 10

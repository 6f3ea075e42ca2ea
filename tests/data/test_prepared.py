import pytest
from tests.preparation.sources import put

from tcsn_yolo.data.prepared import Box, LabelledImage, Part, PreparedSet
from tcsn_yolo.errors import UserError

PART = Part(("smoke",), (LabelledImage("a/b.jpg", 64, 48, (Box("smoke", 1, 2, 11, 22, crowd=True),)),))
# Sets of format 1 must open in every later release: never change this text.
FORMAT_1 = """{"info": {"tcsn_yolo_format": 1}, "categories": [{"id": 1, "name": "smoke"}],
"images": [{"id": 1, "file_name": "a/b.jpg", "width": 64, "height": 48}],
"annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 2, 10, 20],
"area": 200, "iscrowd": 1}]}"""


def test_a_part_comes_back_as_written(tmp_path):
    PreparedSet(tmp_path).write("val", PART)
    assert PreparedSet(tmp_path).read("val") == PART


def test_format_1_opens(tmp_path):
    put(tmp_path / "annotations/val.json", FORMAT_1)
    assert PreparedSet(tmp_path).read("val") == PART


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('format": 1', 'format": 99', "needs a newer"),
        ("a/b.jpg", "../b.jpg", "outside images"),
        ("10, 20]", "0, 20]", "empty box"),
        ('"bbox"', '"box"', "lacks 'bbox'"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, old, new, cause):
    put(tmp_path / "annotations/val.json", FORMAT_1.replace(old, new))
    with pytest.raises(UserError, match=cause):
        PreparedSet(tmp_path).read("val")

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.preparation.sources import put

from tcsn_yolo.data.frames import Frame, read_frames, write_frames
from tcsn_yolo.errors import UserError

names = st.text("ab'\"=+-@,;é \n", min_size=1, max_size=6).filter(lambda name: name == name.strip())
seconds = st.none() | st.integers(-(10**10), 10**10)
frames = st.builds(
    Frame,
    file=names,
    sequence=st.none() | names,
    camera=st.none() | names,
    unix_time=seconds,
    offset_s=seconds,
    label=st.sampled_from(["smoke", "clear", "unlabelled"]),
    split=st.sampled_from(["train", "val", "test"]),
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(frames, max_size=3, unique_by=lambda frame: frame.file))
def test_rows_come_back_as_written_and_no_name_is_a_formula(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "frames.csv"
    write_frames(path, rows)
    assert read_frames(path) == rows
    with path.open(encoding="utf-8", newline="") as stream:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(stream) for cell in row[:3])


def test_a_spreadsheets_version_reads_the_same(tmp_path):
    path = put(
        tmp_path / "f.csv",
        "\ufeffFrames\r\n\r\nFile;Offset_S;Label;Split;Note\r\na\\b.jpg;-60,0;Clear;VAL;x\r\n",
    )
    assert read_frames(path) == [Frame(file="a/b.jpg", offset_s=-60, label="clear", split="val")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.jpg,1,fog,val", "line 2, the label 'fog'"),
        ("a.jpg,1.49841E+09,clear,val", "not a whole number"),
        ("../a.jpg,1,clear,val", "outside images"),
        ("a.jpg,1498413993000,clear,val", "milliseconds"),
        ("a.jpg,1,clear,val\na.jpg,1,smoke,val", "line 3 lists a.jpg again"),
    ],
)
def test_bad_rows_are_named(tmp_path, row, cause):
    with pytest.raises(UserError, match=cause):
        read_frames(put(tmp_path / "f.csv", f"file,unix_time,label,split\n{row}\n"))

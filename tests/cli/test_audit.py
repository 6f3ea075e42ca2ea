import pytest
from tests.preparation.sources import put_cameras

from tcsn_yolo.cli import main
from tcsn_yolo.cli.audit import LEAK_STATUS
from tcsn_yolo.preparation.pipeline import Options, prepare


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    put_cameras(root / "source", range(3), frames=10)
    reports = {
        split: prepare([root / "source"], root / split, Options(split=split))
        for split in ("camera", "random", "test")
    }
    return root, reports


def test_a_camera_split_passes(sets, capsys):
    assert main(["audit", str(sets[0] / "camera")]) == 0
    assert "0 of 10 test images (0%)" in capsys.readouterr().out


def test_a_random_split_is_flagged_as_prepare_reported(sets, capsys):
    root, reports = sets
    assert main(["audit", str(root / "random"), "--list"]) == LEAK_STATUS
    shown = capsys.readouterr().out
    assert "3 of 3 test images (100%)" in shown
    assert all(str(overlap) in shown and overlap.twins[0] in shown for overlap in reports["random"].overlaps)


def test_another_set_is_compared_with_the_training_part(sets, capsys):
    assert main(["audit", str(sets[0] / "camera"), str(sets[0] / "test")]) == LEAK_STATUS
    assert "10 of 30 test images (33%)" in capsys.readouterr().out


def test_a_set_without_training_does_not_pass(sets, capsys):
    assert main(["audit", str(sets[0] / "test")]) == 1
    assert "is empty" in capsys.readouterr().err

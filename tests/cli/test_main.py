import subprocess
import sys

import pytest
from tests.training import REPOSITORY, read_json

from tcsn_yolo.cli import main


@pytest.mark.parametrize("command", [["-m", "tcsn_yolo"], ["tools/train.py"], ["tools/test.py"]])
def test_help_does_not_import_torch(command):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *command, "--help"],
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "usage: tcsn-yolo" in result.stdout
    assert "argparse" in imported
    assert not {"torch", "mmengine", "cv2"} & imported


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["info", "yolo_x"], "one of: "),
        (["info", "tcsn_yolo_n", "--cfg-options", "model.size"], "key=value"),
        (["info", "tcsn_yolo_n", "--shape", "90000", "64"], "from 64 to 8192"),
        (["benchmark", "generalisation"], "--other"),
    ],
)
def test_mistakes_get_a_message(arguments, cause, capsys):
    assert main(arguments) == 1
    assert cause in capsys.readouterr().err


def test_info_lists_the_papers_parts(capsys):
    assert main(["info", "tcsn_yolo_n", "--shape", "64", "64"]) == 0
    output = capsys.readouterr().out
    assert (output.count("CrossAttention"), output.count("TridentFusion")) == (2, 1)


def test_the_demo_runs_on_a_users_set(tiny_set, tmp_path, monkeypatch):
    monkeypatch.setattr("tcsn_yolo.engine.demo._IMAGES_TO_SHOW", 12)
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--data", str(tiny_set)]) == 0
    results = tmp_path / "work_dirs/demo/best_tiny_test"
    assert 0 <= read_json(results / "metrics.json")["coco/bbox_mAP_50"] <= 1
    assert (results / "detections.jpg").is_file()
    assert len((results.parent / "predicted/detections.jsonl").read_text().splitlines()) == 5

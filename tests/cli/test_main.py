import contextlib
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


@pytest.mark.parametrize(
    "command",
    [
        "predict ADDRESS",
        "predict ADDRESS --out OUT",
        "predict . --out OUT --model ADDRESS",
        "predict . --out OUT --timezone ADDRESS",
        "watch . --once ADDRESS --threshold ADDRESS",
        "watch . --out OUT --mask ADDRESS=1,2,3,4",
        "watch . --webhok ADDRESS",
        "watch . --password hunter2",
        "ADDRESS",
        "audit ADDRESS",
        "info ADDRESS",
    ],
)
@pytest.mark.parametrize("address", ["rtsp://admin:hunter2@127.0.0.1/s", "http://127.0.0.1/a.cgi?p=hunter2"])
def test_no_mistake_shows_a_password(command, address, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    with contextlib.suppress(SystemExit):
        main(command.replace("ADDRESS", address).split())
    output = capfd.readouterr()
    assert "error" in output.err and "hunter2" not in output.err + output.out


def test_nor_does_a_traceback_a_warning_or_another_thread():
    program = """
import sys, threading, warnings
from tcsn_yolo.cli import info, main

def fail():
    raise ValueError(sys.argv[2])

def run(args):
    warnings.warn(args.config)
    thread = threading.Thread(target=fail)
    thread.start()
    thread.join()
    fail()

info.run = run
main()
"""
    command = [sys.executable, "-c", program, "info", "rtsp://admin:hunter2@cam"]
    shown = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert shown.count("rtsp://cam") == 3 and "hunter2" not in shown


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

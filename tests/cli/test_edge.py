"""The small install, and what commands leave in a user's folder."""

import subprocess
import sys

import pytest

from tcsn_yolo.cli import main
from tcsn_yolo.inference import shipped

# An entry of None makes an import fail as if the package were not installed.
PROGRAM = """
import sys
absent = "torch mmengine matplotlib pycocotools scipy sklearn defusedxml openvino onnx filelock"
sys.modules.update(dict.fromkeys(absent.split()))
from tcsn_yolo.cli import main
sys.exit(main())
"""


@pytest.mark.parametrize("model", shipped.MODELS)
def test_replay_needs_only_the_edge_install(sequence_set, tmp_path, model):
    command = [sys.executable, "-c", PROGRAM, "replay", "--data", sequence_set, "--work-dir", tmp_path]
    command += ["--model", model]
    assert "fires found" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert (tmp_path / "replay.json").is_file()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("replay --work-dir .", "trade_off.png"),
        ("test smoke_n --work-dir .", "metrics.json"),
        ("test smoke_n --show-dir .", "test_0004.jpg"),
        ("export tcsn_yolo_n_temporal smoke_n", "smoke_n.onnx"),
    ],
)
def test_no_command_replaces_a_file_of_the_users(tiny_set, tmp_path, monkeypatch, capsys, command, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("mine")
    assert main([*command.split(), "--data", str(tiny_set)]) == 1
    assert f"would overwrite {name}" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"

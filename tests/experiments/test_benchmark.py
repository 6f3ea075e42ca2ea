import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from tests.training import TINY, read_json

from tcsn_yolo.cli import main
from tcsn_yolo.experiments.runs import make_slots


def test_a_killed_suite_resumes_then_skips_what_is_finished(tiny_set, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("tcsn_yolo.engine.cost._TIMED_SECONDS", 0)
    other = shutil.copytree(tiny_set, tmp_path / "other")
    out = tmp_path / "out"
    common = [
        *map(str, ["--data", tiny_set, "--work-dir", out, "--size", "n", "--seeds", 1, "--epochs", 4, *TINY])
    ]
    suite = ["benchmark", "generalisation", "--other", str(other), *common]
    run = out / "runs/tcsn_yolo_n/seed0"
    with subprocess.Popen([sys.executable, "-m", "tcsn_yolo", *suite], start_new_session=True) as process:
        while not list(run.glob("epoch_[123].pth")):
            assert process.poll() is None
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)

    assert main(suite) == 0
    assert "resuming after epoch" in (run / "output.txt").read_text()
    assert [row["epoch"] for row in read_json(run / "history.json")] == [1, 2, 3, 4]
    own, foreign = read_json(out / "generalisation_n.json")["rows"]
    assert (own["tested_on"], foreign["tested_on"], own["parameters"] // 10**5) == ("tiny", "other", 31)
    assert "audit/near_twin_share" in foreign["seeds"]["0"]
    endings = {path.name.removeprefix("generalisation_n") for path in out.glob("generalisation_n*")}
    assert endings == {".json", ".csv", ".md", ".tex", "_curves.png", "_detections.jpg"}

    capsys.readouterr()
    assert main(["benchmark", "comparison", *common, "--configs", "tcsn_yolo_l"]) == 0
    assert "1 of 1 runs are finished already" in capsys.readouterr().out
    assert main([*suite, "--epochs", "5"]) == 1
    assert "other settings (epochs)" in capsys.readouterr().err


def test_a_failed_run_is_reported_with_its_cause(tiny_set, tmp_path, capsys):
    places = ["--data", str(tiny_set), "--work-dir", str(tmp_path), "--size", "n", "--seeds", "1"]
    assert (
        main(
            ["benchmark", "ablation", *places, "--configs", "yolov8_l", "--cfg-options", "load_from=gone.pth"]
        )
        == 1
    )
    assert "gone.pth does not exist" in capsys.readouterr().err


@pytest.mark.parametrize(("jobs", "expected"), [(None, ["4", "6"]), (3, ["4", "6", "4"])])
def test_runs_are_spread_over_the_visible_gpus(monkeypatch, jobs, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    assert [slot["CUDA_VISIBLE_DEVICES"] for slot in make_slots(jobs)] == expected

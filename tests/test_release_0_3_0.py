"""What release 0.3.0 stored must open in every later one. Never make the archive again.

It holds a generated set, a narrow TCSN-YOLO trained on it with its config and export, and that release's
test results. Its suite results are in results/, and its unsent events in service/test_delivery.py.
"""

import json
import shutil
from pathlib import Path

import pytest

from tcsn_yolo.cli import main


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    shutil.unpack_archive(Path(__file__).with_name("release_0_3_0.tar.xz"), folder)
    return folder


def best_boxes(folder):
    found = json.loads((folder / "predictions.json").read_text())
    return [max((box for box in found if box["image_id"] == n), key=lambda box: box["score"]) for n in (1, 2)]


@pytest.mark.parametrize("model", [["config.py", "best.pth"], ["model.onnx"]])
def test_its_models_find_the_same_boxes_in_its_set(stored, tmp_path, monkeypatch, model):
    monkeypatch.chdir(stored)
    exact = ["--cfg-options", "precision=fp32"] * (len(model) - 1)
    assert main(["test", *model, "--data", "set", "--work-dir", str(tmp_path), *exact]) == 0
    for now, then in zip(best_boxes(tmp_path), best_boxes(stored), strict=True):
        assert now["bbox"] == pytest.approx(then["bbox"], abs=0.05)
        assert now["score"] == pytest.approx(then["score"], abs=0.001)

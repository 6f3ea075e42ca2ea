"""OpenMMLab's own scripts and functions, on our configs."""

import subprocess
import sys
from pathlib import Path

import mmyolo
import pytest
from mmdet.apis import inference_detector, init_detector
from tests.training import TINY, read_json, score

from tcsn_yolo.cli import main
from tcsn_yolo.media.images import read_image

MMYOLO_TOOLS = Path(mmyolo.__file__).parent / ".mim" / "tools"


def test_an_exported_config_trains_and_tests_under_mmyolos_scripts(tiny_set, tmp_path):
    assert (
        main(
            ["config", "tcsn_yolo_n", "--data", str(tiny_set), "--epochs", "1", *TINY, "--out", str(tmp_path)]
        )
        == 0
    )
    config = tmp_path / "tcsn-yolo_n_1xb4-1e_tiny.py"
    assert "_base_" not in config.read_text()
    subprocess.run([sys.executable, MMYOLO_TOOLS / "train.py", config, "--amp"], cwd=tmp_path, check=True)
    best = tmp_path / "work_dirs" / config.stem / "best.pth"
    output = subprocess.check_output(
        [sys.executable, MMYOLO_TOOLS / "test.py", config, best], cwd=tmp_path, text=True
    )
    assert "coco/bbox_mAP_50" in output


def test_mmdetections_inference_agrees_with_our_test(trained, tiny_set, tmp_path):
    options = ["--batch-size", 1, "--cfg-options", "model.test_cfg.score_thr=0", "precision=fp32"]
    assert score(trained / "best.pth", tiny_set, tmp_path, *options) == 0
    expected = read_json(tmp_path / "predictions.json")[0]
    config, image = trained / "tcsn_yolo_n.py", tiny_set / "images" / expected["file_name"]
    model = init_detector(
        config, str(trained / "best.pth"), device="cpu", cfg_options={"model.test_cfg.score_thr": 0}
    )
    assert model.dataset_meta["classes"] == ("smoke",)
    for source in (str(image), read_image(image)):
        found = inference_detector(model, source).pred_instances
        assert found.scores[0].item() == pytest.approx(expected["score"], rel=1e-3)
        assert found.bboxes[0, :2].tolist() == pytest.approx(expected["bbox"][:2], abs=0.01)

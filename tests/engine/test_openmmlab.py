"""OpenMMLab's own scripts and functions, as they are, on our configs and on configs that inherit them."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import mmyolo
import numpy as np
import pytest
from mmdet.apis import DetInferencer, inference_detector, init_detector
from mmengine import Config, DefaultScope
from mmyolo.registry import VISUALIZERS
from tests.training import TINY, load, read_json, score, train

from tcsn_yolo.cli import main
from tcsn_yolo.engine.config import datasets, image_size, load_config, shipped_configs
from tcsn_yolo.inference import shipped
from tcsn_yolo.media.images import read_image

MMYOLO_TOOLS = Path(mmyolo.__file__).parent / ".mim" / "tools"
EXACT = ["model.test_cfg.score_thr=0", "precision=fp32"]


@pytest.fixture
def tool(monkeypatch, tmp_path):
    """Runs one of MMYOLO's scripts in this process, and in tmp_path."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(MMYOLO_TOOLS / script), run_name="__main__")

    with DefaultScope.overwrite_default_scope("mmyolo"):
        yield run


@pytest.fixture(scope="module")
def run(trained):
    """A finished run's config and checkpoint."""
    return str(trained / "tcsn_yolo_n.py"), str(trained / "best.pth")


def test_an_exported_config_trains_and_tests_under_mmyolos_scripts(tiny_set, tmp_path, tool, capsys):
    assert main(["config", "tcsn_yolo_n", "--data", str(tiny_set), "--epochs", "1", *TINY]) == 0
    config = tmp_path / "tcsn-yolo_n_1xb4-1e_tiny.py"
    assert "_base_" not in config.read_text()
    tool("train.py", config, "--amp")
    tool("test.py", config, f"work_dirs/{config.stem}/best.pth", "--show-dir", "drawn")
    assert "coco/bbox_mAP_50" in capsys.readouterr().out
    assert len(list(tmp_path.rglob("drawn/*.jpg"))) == 5


def test_a_child_config_may_import_only_its_own_module(tiny_set, tmp_path):
    (tmp_path / "my_parts.py").write_text(
        "import torch\nfrom mmyolo.registry import MODELS\n"
        "@MODELS.register_module()\nclass MyActivation(torch.nn.ELU): ...\n"
    )
    (tmp_path / "mine.py").write_text(
        '_base_ = "tcsn_yolo::tcsn_yolo_n.py"\n'
        'custom_imports = dict(imports=["my_parts"])\n'
        'model = dict(neck=dict(act_cfg=dict(type="MyActivation")))\n'
    )
    options = ["train_cfg.max_epochs=1"]
    for key in (f"data_root={tiny_set}", "indices=2"):
        options += [f"{split}_dataloader.dataset.{key}" for split in ("train", "val")]
    options += ["train_dataloader.dataset.pipeline.2.size=64", "val_dataloader.dataset.pipeline.1.size=64"]
    paths = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, MMYOLO_TOOLS / "train.py", "mine.py", "--cfg-options", *options]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": paths}, check=True)
    saved = Config.fromfile(tmp_path / "work_dirs/mine/mine.py", import_custom_modules=False)
    assert saved.custom_imports.imports == ["tcsn_yolo.plugin", "my_parts"]
    assert saved.model.neck.act_cfg.type == "MyActivation"


def test_a_pure_python_config_inherits_ours_and_its_checkpoint_stands_alone(tiny_set, tmp_path):
    (config := tmp_path / "pure.py").write_text(
        "from mmengine.config import read_base\n"
        "from torch.optim import AdamW\n"
        "from tcsn_yolo.datasets import Letterbox\n"
        "from tcsn_yolo.models import TCSNNeck\n"
        "with read_base():\n"
        "    from tcsn_yolo.configs.tcsn_yolo_n import *\n"
        "model.update(neck=dict(type=TCSNNeck, trident_fusion=False))\n"
        "optim_wrapper.update(optimizer=dict(type=AdamW))\n"
        "test_dataloader.dataset.pipeline[1] = dict(type=Letterbox, size=320)\n"
    )
    assert train(tiny_set, tmp_path / "run", config=config) == 0
    stored = load(tmp_path / "run/best.pth")
    assert stored["meta"]["image_size"] == 96 and not any("fusion" in name for name in stored["state_dict"])
    assert score(tmp_path / "run/best.pth", tiny_set, tmp_path / "test", config=None) == 0


def test_the_inference_functions_agree_with_our_test(run, tiny_set, tmp_path):
    assert score(run[1], tiny_set, tmp_path, "--batch-size", 1, "--cfg-options", *EXACT) == 0
    expected = read_json(tmp_path / "predictions.json")[0]
    image = tiny_set / "images" / expected["file_name"]
    cfg = load_config(run[0], EXACT)
    model = init_detector(load_config(run[0], EXACT), run[1], device="cpu")
    assert model.dataset_meta["classes"] == ("smoke",)
    for source in (str(image), read_image(image)):
        found = inference_detector(model, source).pred_instances
        assert found.scores[0].item() == pytest.approx(expected["score"], rel=1e-3)
        assert found.bboxes[0, :2].tolist() == pytest.approx(expected["bbox"][:2], abs=0.01)
    with DefaultScope.overwrite_default_scope("mmyolo"):
        (found,) = DetInferencer(cfg, run[1], device="cpu")(str(image))["predictions"]
    assert found["scores"][0] == pytest.approx(expected["score"], rel=1e-3)


def test_the_inferencer_and_the_demos_calls_draw_the_temporal_model(tiny_set, tmp_path):
    """MMYOLO's wheel lacks image_demo.py and featmap_vis_demo.py, so these are their calls."""
    files = str(shipped_configs()[shipped.CONFIG]), str(shipped.CHECKPOINT)
    image = tiny_set / "images/test_0000.jpg"
    with DefaultScope.overwrite_default_scope("mmyolo"):
        DetInferencer(*files, device="cpu")(str(image), out_dir=str(tmp_path))
        model, maps = init_detector(*files, device="cpu"), []
        model.backbone.register_forward_hook(lambda _, __, levels: maps.extend(levels))
        result = inference_detector(model, str(image))
        visualizer = VISUALIZERS.build(model.cfg.visualizer)
    visualizer.dataset_meta = model.dataset_meta
    visualizer.add_datasample("result", read_image(image), data_sample=result, draw_gt=False)
    heat = visualizer.draw_featmap(maps[0][0], visualizer.get_image())
    assert heat.shape == read_image(tmp_path / "vis" / image.name).shape == (64, 96, 3)


@pytest.mark.parametrize(
    ("config", "phase"), [("tcsn_yolo_n", "train"), ("tcsn_yolo_n", "val"), (shipped.CONFIG, "train")]
)
def test_browse_dataset_draws_each_step(sequence_set, tmp_path, tool, config, phase):
    assert main(["config", config, "--data", str(sequence_set), "--image-size", "96"]) == 0
    options = ["--phase", phase, "--mode", "pipeline", "--show-number", 1, "--out-dir", "out", "--not-show"]
    tool("analysis_tools/browse_dataset.py", next(tmp_path.glob("*.py")), *options)
    (picture,) = map(read_image, (tmp_path / "out").iterdir())
    assert picture.shape[1] > 2 * 96


def test_dataset_analysis_counts_the_boxes(run, tiny_set, tmp_path, tool, capsys):
    tool("analysis_tools/dataset_analysis.py", run[0], "--func", "show_bbox_num", "--out-dir", "out")
    boxes = len(read_json(tiny_set / "annotations/train.json")["annotations"])
    assert ["smoke", str(boxes)] in [
        line.replace("|", " ").split() for line in capsys.readouterr().out.splitlines()
    ]
    assert list((tmp_path / "out").rglob("SmokeDataset*.jpg"))


def test_tta_merges_the_mirror_images_boxes_in_both_scripts(run, tiny_set, tmp_path, tool):
    # Without NMS every box stays. At 80 pixels, the frames are padded on the right.
    keep = [
        f"{cfg}.{key}"
        for cfg in ("model.test_cfg", "tta_model.tta_cfg")
        for key in ("nms.iou_threshold=1.0", "max_per_img=999")
    ]
    options = ["--cfg-options", *EXACT, *keep]
    assert score(run[1], tiny_set, tmp_path, "--tta", "--image-size", 80, *options, config=None) == 0
    tool(
        "test.py", *run, "--tta", "--json-prefix", "theirs", *options, "tta_pipeline.1.size=80", "work_dir=."
    )
    ours = read_json(tmp_path / "predictions.json")
    assert ours == read_json(tmp_path / "theirs.bbox.json")

    cfg = load_config(run[0], [*options[1:], "test_dataloader.dataset.pipeline.1.size=80"])
    model, pixels = init_detector(cfg, run[1], device="cpu"), read_image(tiny_set / "images/test_0000.jpg")
    plain, mirrored = (inference_detector(model, x).pred_instances for x in (pixels, pixels[:, ::-1].copy()))
    lefts = np.concatenate([plain.bboxes[:, 0], 96 - mirrored.bboxes[:, 2]])
    merged = [found["bbox"][0] for found in ours if found["image_id"] == 1]
    np.testing.assert_allclose(np.sort(merged), np.sort(lefts), atol=0.02)


@pytest.mark.parametrize("name", shipped_configs())
def test_every_config_has_the_pipelines_that_the_tools_expect(name):
    cfg = load_config(name)
    steps = datasets(cfg)[-1].pipeline
    assert steps[0].type == "LoadImageFromFile" and image_size(cfg)
    assert cfg.tta_pipeline[:-1] == steps[:-1]

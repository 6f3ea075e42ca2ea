"""A checkpoint's own config."""

import pytest
import torch
from mmengine import Config
from tests.training import load, read_json, score

import tcsn_yolo
from tcsn_yolo.cli import main
from tcsn_yolo.engine import carried
from tcsn_yolo.engine.checkpoints import CARRIED
from tcsn_yolo.engine.config import load_config, shipped_configs
from tcsn_yolo.errors import UserError


def test_a_checkpoint_alone_tests_predicts_and_exports(trained, tiny_set, tmp_path):
    best, options = trained / "best.pth", ["--cfg-options", "model.test_cfg.score_thr=0"]
    for name, config in (("alone", None), ("named", "tcsn_yolo_n")):
        assert score(best, tiny_set, tmp_path / name, *options, config=config) == 0
    alone, named = (read_json(tmp_path / name / "predictions.json") for name in ("alone", "named"))
    assert alone and alone == named
    image, out = str(tiny_set / "images/test_0000.jpg"), str(tmp_path / "model.onnx")
    assert main(["predict", image, "--model", str(best), "--out", str(tmp_path / "predicted")]) == 0
    assert main(["export", str(best), "--out", out]) == 0
    assert tcsn_yolo.load(out).info == tcsn_yolo.load(best, "tcsn_yolo_n").info


@pytest.mark.parametrize("name", shipped_configs())
def test_every_shipped_config_can_be_carried(name):
    cfg = load_config(name)
    opened = carried.from_data({"meta": {CARRIED: carried.to_data(cfg)}}, name)
    assert opened.model == cfg.model and opened.test_dataloader == cfg.test_dataloader


@pytest.mark.parametrize(
    "change",
    [
        {"model.neck.type": "pathlib.Path"},
        {"model.neck._scope_": "json"},
        {"model.test_cfg.nms.type": "print('ran')"},
        {"model.neck.type": "mmdet.CameraMotionCompensation"},
        {"model.type": "mmdet.KnowledgeDistillationSingleStageDetector"},
        {"tta_pipeline.0.type": "NotImported"},
    ],
)
def test_only_plain_registered_parts_are_built(trained, tmp_path, change):
    stored = {"meta": load(trained / "best.pth")["meta"], "state_dict": {"a": torch.zeros(1)}}
    (data := Config(stored["meta"][CARRIED])).merge_from_dict(change)
    stored["meta"][CARRIED] = data.to_dict()
    torch.save(stored, tmp_path / "changed.pth")
    with pytest.raises(UserError, match="not a registered part"):
        tcsn_yolo.load(tmp_path / "changed.pth")


def test_nothing_but_the_model_and_its_pipelines_is_taken():
    data = carried.to_data(load_config("tcsn_yolo_n"))
    data |= {"custom_imports": {"imports": ["json"]}, "load_from": "other.pth"}
    data["model"]["init_cfg"] = {"type": "Pretrained", "checkpoint": "other.pth"}
    cfg = carried.from_data({"meta": {CARRIED: data}}, "changed")
    assert (cfg.custom_imports.imports, cfg.load_from) == (["tcsn_yolo.plugin"], None)
    assert "init_cfg" not in cfg.model
    with pytest.raises(UserError, match="does not carry its config"):
        carried.from_data({"meta": {}}, "old")

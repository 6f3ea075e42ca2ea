import subprocess
import sys

import pytest
import torch
from mmdet.structures import DetDataSample
from mmengine.optim import build_optim_wrapper
from mmengine.registry import DefaultScope
from tests.training import REPOSITORY

from tcsn_yolo.engine import cost
from tcsn_yolo.engine.config import load_config, shipped_configs


@pytest.mark.parametrize(
    ("name", "parameters", "gflops"),
    [
        ("tcsn_yolo_l", 44_338_051, None),
        ("yolov8_l", 43_630_595, 164.8),
        ("yolov8_trident_l", 43_630_595 + 50_816, None),
        ("yolov8_cam_l", 43_630_595 + 656_640, None),
        ("tph_yolov5_l", 45_391_260, 125.9),
        ("tph_yolov5pp_l", 41_518_918, 107.4),
        ("detr_r101", 60_546_886, 2 * 68.8),
    ],
)
def test_costs_are_the_published_ones(name, parameters, gflops):
    model = cost.build_model(load_config(name))
    assert sum(parameter.numel() for parameter in model.parameters()) == parameters
    if gflops:
        parts = cost.count(model, 640, 640)
        total = parts.pop(cost.TOTAL)
        assert total.gflops == pytest.approx(gflops, rel=0.003)
        assert sum(part.gflops for part in parts.values()) == pytest.approx(total.gflops)


@pytest.mark.parametrize("name", shipped_configs())
def test_every_config_trains_a_step_and_predicts(name):
    torch.manual_seed(0)
    cfg = load_config(name)
    model = cost.build_model(cfg)
    model.init_weights()
    with DefaultScope.overwrite_default_scope("mmyolo"):
        optimiser = build_optim_wrapper(model, cfg.optim_wrapper)
    trainable = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    optimised = [parameter for group in optimiser.optimizer.param_groups for parameter in group["params"]]
    assert sorted(map(id, optimised)) == sorted(map(id, trainable.values()))

    pixels = torch.randint(256, (2, 64, 96, getattr(model.backbone, "input_channels", 3)), dtype=torch.uint8)
    boxes, metas = torch.tensor([[0, 20, 10, 52, 44.0]]), [dict(img_shape=(64, 96))] * 2
    batch = model.data_preprocessor(dict(inputs=pixels, boxes=boxes, box_counts=[1, 0], metas=metas), True)
    loss, _ = model.parse_losses(model.train()(**batch, mode="loss"))
    optimiser.backward(loss)
    assert loss.isfinite()
    assert [name for name, parameter in trainable.items() if parameter.grad is None] == []
    before = [parameter.clone() for parameter in optimised]
    optimiser.step()
    assert not all(map(torch.equal, optimised, before, strict=False))

    model.bbox_head.test_cfg["score_thr"] = 0
    sample = DetDataSample(metainfo=dict(img_shape=(64, 96), ori_shape=(128, 192), scale_factor=(0.5, 0.5)))
    with torch.no_grad():
        (result,) = model.eval().test_step(dict(inputs=[pixels[0].permute(2, 0, 1)], data_samples=[sample]))
    found = result.pred_instances.bboxes
    assert len(found) > 0
    assert ((found >= 0) & (found <= torch.tensor([192, 128, 192, 128]))).all()


@pytest.mark.parametrize("channels_last", [False, True])
def test_training_and_testing_batches_are_normalised_alike(channels_last):
    options = [f"model.data_preprocessor.channels_last={channels_last}"]
    preprocessor = cost.build_model(load_config("tcsn_yolo_n", options)).data_preprocessor
    pixels = torch.randint(256, (1, 32, 64, 3), dtype=torch.uint8)
    stacked = dict(inputs=pixels, boxes=torch.zeros(0, 5), box_counts=[0], metas=[{}])
    listed = dict(inputs=[pixels[0].permute(2, 0, 1)], data_samples=[DetDataSample()])
    inputs = preprocessor(stacked, True)["inputs"]
    torch.testing.assert_close(inputs, preprocessor(listed)["inputs"])
    assert inputs.is_contiguous(memory_format=torch.channels_last) == channels_last


def test_a_config_alone_is_enough_for_mmyolo():
    script = (
        "from mmengine import Config; from mmyolo.registry import MODELS\n"
        "model = MODELS.build(Config.fromfile('configs/tcsn_yolo_l.py').model)\n"
        "print(sum(p.numel() for p in model.parameters()))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=REPOSITORY, text=True)
    assert output.split()[-1] == "44338051"

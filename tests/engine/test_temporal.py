import pickle

import numpy as np
import pytest
import torch
from mmengine.device import get_device
from mmengine.optim import OptimWrapper
from tests.training import load, read_json, score, train

from tcsn_yolo.engine import cost
from tcsn_yolo.engine.config import load_config
from tcsn_yolo.engine.muon import MuonAdamW, orthogonalise
from tcsn_yolo.engine.optim import BF16OptimWrapper
from tcsn_yolo.engine.weights import load_starting_point
from tcsn_yolo.inference import shipped
from tcsn_yolo.models.layers import ChangeEncoder

CONFIG = "tcsn_yolo_n_temporal"


def test_the_encoder_matches_a_naive_version():
    planes = np.random.default_rng(0).integers(0, 256, (8, 5, 6)).astype(np.float64)
    planes[7] = planes[7] // 2 + 115
    blue, green, red, *change, motion, usual = planes - 114
    grey, hue, usual = np.mean(change, 0), change[0] - change[2], usual / 6
    expected = [
        *(colour / 64 for colour in (blue, green, red)),
        grey / (6 + 0.3 * abs(grey)),
        grey / (1.5 + 0.4 * abs(grey) + 1.5 * usual),
        hue / (6 + 0.5 * abs(hue)),
        motion / (4 + 0.5 * abs(motion)),
        usual / (1.5 + 0.5 * usual),
    ]
    np.testing.assert_allclose(ChangeEncoder()(torch.tensor(planes[None]).float())[0], expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(3, 16, 72), (3, 40, 8)])
def test_orthogonalising_keeps_the_singular_vectors(shape):
    matrices = np.random.default_rng(0).normal(size=shape)
    left, _, right = np.linalg.svd(matrices, full_matrices=False)
    core = left.swapaxes(1, 2) @ orthogonalise(torch.tensor(matrices).float()).numpy() @ right.swapaxes(1, 2)
    values = np.diagonal(core, axis1=1, axis2=2)
    assert ((values > 0.65) & (values < 1.25)).all()
    np.testing.assert_allclose(core, values[:, None] * np.eye(min(shape[1:])), atol=1e-4)


def test_muon_steps_filters_evenly_and_leaves_the_rest_to_adamw():
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(8, 16, 3)
    before, twin = layer.weight.detach().clone(), torch.nn.Parameter(layer.bias.detach().clone())
    layer(torch.randn(4, 8, 9, 9)).square().sum().backward()
    twin.grad = layer.bias.grad.clone()
    MuonAdamW(layer.parameters(), lr=0.01, weight_decay=0).step()
    torch.optim.AdamW([twin], lr=0.01, weight_decay=0).step()
    step = before - layer.weight.detach()
    assert step.square().mean().sqrt() == pytest.approx(0.002, rel=0.25)
    assert (step * layer.weight.grad).sum() > 0
    torch.testing.assert_close(layer.bias, twin)


def test_muon_takes_much_the_same_step_in_bf16_and_keeps_fp32_weights():
    def step(wrapper_type):
        torch.manual_seed(0)
        layer = torch.nn.Conv2d(8, 16, 3).to(get_device())
        before = layer.weight.detach().clone()
        loss = layer(torch.randn(4, 8, 9, 9).to(before)).square().sum()
        wrapper_type(MuonAdamW(layer.parameters(), lr=0.01)).update_params(loss)
        return (layer.weight - before).detach()

    rough, exact = step(BF16OptimWrapper), step(OptimWrapper)
    assert rough.dtype == torch.float32
    assert 0 < (rough - exact).norm() < 0.1 * exact.norm()


@pytest.mark.parametrize("size", "nsml")
def test_each_size_starts_as_timms_network_on_a_still_image(size):
    import timm

    model = cost.build_model(load_config(CONFIG, [f"model.size={size}"])).eval()
    source = timm.create_model(model.backbone.imagenet_weights.split("/")[-1].split(".")[0]).eval()
    load_starting_point(model, source.state_dict(), "timm")
    planes = torch.full((1, 8, 64, 64), 114.0)
    planes[:, :3] = torch.rand(1, 3, 64, 64) * 255
    with torch.no_grad():
        expected = source.blocks[:3](source.bn1(source.conv_stem((planes[:, :3].flip(1) - 114) / 64)))
        torch.testing.assert_close(model.backbone._body(planes)[3], expected, rtol=1e-3, atol=1e-4)
        assert [level.shape[2] for level in model.extract_feat(planes)] == [8, 4, 2]


def test_fine_tuning_from_the_shipped_weights_and_the_operators_report(sequence_set, tmp_path, capsys):
    options = ["--with-val", "--cfg-options", "load_from=smoke_n"]
    assert train(sequence_set, tmp_path, *options, config=CONFIG) == 0
    output = capsys.readouterr().out
    assert "tensors from smoke_n" in output and "Not in it" not in output and "on 22 images" in output
    assert load(tmp_path / "best.pth")["meta"]["image_size"] == 96
    kept, shipped_look = (
        load(path)["meta"]["second_look"] for path in (tmp_path / "best.pth", shipped.CHECKPOINT)
    )
    assert kept == shipped_look

    options = ["--split", "val", "--out", tmp_path / "out.pkl"]
    assert score(tmp_path / "best.pth", sequence_set, tmp_path / "test", *options, config=CONFIG) == 0
    metrics = read_json(tmp_path / "test/metrics.json")
    assert metrics["operator/fires"] == 1 and metrics["audit/near_twin_share"] == 1
    assert read_json(tmp_path / "test/operators.json")["cameras"]["camera1"]["clear_frames"] == 5
    assert (tmp_path / "test/worst.jpg").is_file()
    assert len(pickle.loads((tmp_path / "out.pkl").read_bytes())) == 6
    (tmp_path / "out.pkl").write_text("the user's own")
    assert score(tmp_path / "best.pth", sequence_set, tmp_path / "test", *options, config=CONFIG) == 1
    assert (tmp_path / "out.pkl").read_text() == "the user's own"

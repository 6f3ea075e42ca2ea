import numpy as np
import pytest
import timm
import torch
from tests.training import load, read_json, train

from tcsn_yolo.cli import main
from tcsn_yolo.engine import cost
from tcsn_yolo.engine.config import load_config
from tcsn_yolo.engine.hooks.teacher import unexplained_share
from tcsn_yolo.inference.shipped import MODELS


def ridge_loss(own, taught):
    """Least squares on rows that are extended by the penalty."""
    x, y = (
        np.moveaxis(maps.detach().double().numpy(), 1, -1).reshape(-1, maps.shape[1])
        for maps in (own, taught)
    )
    x, y = ((rows - rows.mean(0)) / np.sqrt(rows.var(0) + 1e-5) for rows in (x, y))
    penalty = np.sqrt(0.01 * len(x)) * np.eye(x.shape[1])
    _, squares, *_ = np.linalg.lstsq(
        np.vstack([x, penalty]), np.vstack([y, np.zeros((x.shape[1], y.shape[1]))])
    )
    return squares.mean() / len(x)


def test_the_share_and_its_gradient_are_those_of_the_best_ridge_fit():
    torch.manual_seed(0)
    own, direction = torch.randn(2, 5, 4, 6, requires_grad=True), torch.randn(2, 5, 4, 6)
    taught = own.detach()[:, :3] * 3 + torch.randn(2, 3, 4, 6)
    (share := unexplained_share(own, taught)).backward()
    assert share.item() == pytest.approx(ridge_loss(own, taught), rel=1e-4)
    ahead, behind = (ridge_loss(own.double() + step * direction, taught) for step in (1e-3, -1e-3))
    assert (own.grad * direction).sum().item() == pytest.approx((ahead - behind) / 2e-3, rel=1e-2)


@pytest.fixture
def _untrained_teacher(monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(
        timm, "create_model", lambda name, **keys: create(name, **keys | {"pretrained": False})
    )


@pytest.mark.usefixtures("_untrained_teacher")
def test_finishing_saves_an_average_that_stays_near_its_start(sequence_set, tmp_path):
    options = ["--with-val", "--cfg-options", "load_from=tcsn_n"]
    places = [f"--data={sequence_set}", f"--work-dir={tmp_path}", "--batch-size=4"]
    assert main(["train", "tcsn_yolo_n_finishing", *places, *options]) == 0
    name = "backbone.stem.bn.running_mean"
    start, best = (
        load(path)["state_dict"][name] for path in (MODELS["tcsn_n"].checkpoint, tmp_path / "best.pth")
    )
    last = load(tmp_path / "epoch_1.pth")["ema_state_dict"][f"module.{name}"]
    assert 0 < (best - start).norm() < (last - start).norm()


@pytest.mark.usefixtures("_untrained_teacher")
def test_the_recipe_for_new_cameras_adds_a_loss_but_no_weights(sequence_set, tmp_path):
    assert train(sequence_set, tmp_path, config="tcsn_yolo_n_new_cameras") == 0
    assert read_json(tmp_path / "history.json")[0]["loss_teacher"] > 0
    papers = cost.build_model(load_config("tcsn_yolo_n"))
    assert load(tmp_path / "best.pth")["state_dict"].keys() == papers.state_dict().keys()

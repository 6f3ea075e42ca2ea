"""Starting from the shipped models."""

import dataclasses
import shutil

import pytest
import torch
from tests.training import load, read_json, score, train

from tcsn_yolo.data.prepared import Part, PreparedSet
from tcsn_yolo.inference import shipped

BIAS = "bbox_head.head_module.cls_preds.0.2.bias"


@pytest.mark.parametrize("name", shipped.MODELS)
def test_a_run_that_only_gets_worse_keeps_the_starting_weights(sequence_set, tmp_path, monkeypatch, name):
    scores = iter([0.0, 0.5, 0.4])
    monkeypatch.setattr("tcsn_yolo.engine.metric.evaluate", lambda *_: ({"bbox_mAP_50": next(scores)}, {}))
    assert train(sequence_set, tmp_path, config=name) == 0
    assert [(row["epoch"], row["coco/bbox_mAP_50"]) for row in read_json(tmp_path / "history.json")] == [
        (0, 0.5),
        (1, 0.4),
    ]
    start, best, last = map(
        load, (shipped.MODELS[name].checkpoint, tmp_path / "best.pth", tmp_path / "epoch_1.pth")
    )
    torch.testing.assert_close(best["state_dict"], start["state_dict"], rtol=0, atol=0, check_dtype=False)
    assert not torch.equal(last["state_dict"][BIAS], start["state_dict"][BIAS])
    assert last["meta"]["licence"] == start["meta"]["licence"]


def test_a_val_split_without_boxes_cannot_vouch_for_a_tuned_model(sequence_set, tmp_path, capsys):
    prepared = PreparedSet(shutil.copytree(sequence_set, tmp_path / "data"))
    clear = tuple(dataclasses.replace(image, boxes=()) for image in prepared.read("val").images)
    prepared.write("val", Part(("smoke",), clear))
    assert train(prepared.root, tmp_path / "run", config="smoke_n") == 1
    assert "val split has no boxes" in capsys.readouterr().err
    assert not list(tmp_path.glob("run/*.pth"))


def test_a_new_class_leaves_the_known_ones_output_and_each_gets_an_ap(sequence_set, tmp_path, capsys):
    prepared = PreparedSet(shutil.copytree(sequence_set, tmp_path / "data"))
    for split in ("train", "val", "test"):
        first, *rest = prepared.read(split).images
        first = dataclasses.replace(
            first, boxes=tuple(dataclasses.replace(b, label="fire") for b in first.boxes)
        )
        prepared.write(split, Part(("fire", "smoke"), (first, *rest)))
    keep = "--cfg-options=default_hooks.checkpoint.max_keep_ckpts=-1"
    assert train(prepared.root, tmp_path / "run", keep, config="smoke_n") == 0
    assert "val of the starting weights" in capsys.readouterr().out
    start, widened = (load(path)["state_dict"] for path in (shipped.CHECKPOINT, tmp_path / "run/epoch_0.pth"))
    for name in (BIAS, BIAS.replace("bias", "weight")):
        assert torch.equal(widened[name][1:], start[name]) and not torch.equal(widened[name][:1], start[name])

    classwise = ["--cfg-options", "test_evaluator.classwise=True"]
    assert score(tmp_path / "run/best.pth", prepared.root, tmp_path / "test", *classwise, config=None) == 0
    metrics = read_json(tmp_path / "test/metrics.json")
    each = [metrics[f"coco/bbox_mAP_50/{name}"] for name in ("fire", "smoke")]
    assert sum(each) / 2 == pytest.approx(metrics["coco/bbox_mAP_50"]) and "fire" in capsys.readouterr().out

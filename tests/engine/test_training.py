import dataclasses
import shutil

import numpy as np
import pytest
import torch
from filelock import FileLock
from mmengine import Config
from tests.sequences import view
from tests.training import load, read_json, score, train

from tcsn_yolo.data.prepared import Box, LabelledImage, Part, PreparedSet
from tcsn_yolo.engine import hardware
from tcsn_yolo.engine.config import shipped_configs
from tcsn_yolo.engine.optim import WarmupCosineLR
from tcsn_yolo.media.images import write_image
from tcsn_yolo.models import TCSNHead


@pytest.fixture
def own_set(tiny_set, tmp_path):
    return PreparedSet(shutil.copytree(tiny_set, tmp_path / "data"))


def rename_class(prepared, split, classes, label):
    images = [
        dataclasses.replace(image, boxes=tuple(dataclasses.replace(box, label=label) for box in image.boxes))
        for image in prepared.read(split).images
    ]
    prepared.write(split, Part(classes, tuple(images)))


def test_a_run_leaves_its_checkpoints_config_and_curves(trained, tiny_set):
    assert {path.name for path in trained.glob("*.p*")} == {
        "best.pth",
        "epoch_2.pth",
        "curves.png",
        "tcsn_yolo_n.py",
    }
    assert load(trained / "best.pth")["meta"]["tcsn_yolo_format"] == 2
    resolved = Config.fromfile(trained / "tcsn_yolo_n.py")
    assert (resolved.train_cfg.max_epochs, resolved.val_dataloader.dataset.data_root) == (2, str(tiny_set))
    # Images without smoke count too.
    assert any(not image.boxes for image in PreparedSet(tiny_set).read("train").images)
    assert [row["images"] for row in read_json(trained / "history.json")] == [12, 12]


def test_testing_writes_metrics_and_pictures(trained, tiny_set, tmp_path, capsys):
    extra = ["--split", "val", "--show-dir", tmp_path / "shown", "--out", tmp_path / "out.pkl"]
    assert score(trained / "best.pth", tiny_set, tmp_path, *extra) == 0
    metrics = read_json(tmp_path / "metrics.json")
    assert {"coco/bbox_mAP_50", "coco/bbox_mAP_50_s", "coco/precision", "audit/near_twin_share"} <= set(
        metrics
    )
    assert sorted(path.name for path in (tmp_path / "shown").glob("*.jpg")) == [
        f"val_000{n}.jpg" for n in range(4)
    ]
    assert (tmp_path / "precision_recall.png").is_file()
    assert (tmp_path / "out.pkl").is_file()
    assert "AP50" in capsys.readouterr().out


def test_training_learns_to_find_squares_in_unseen_frames(tmp_path):
    prepared, rng = PreparedSet(tmp_path / "data"), np.random.default_rng(0)
    for split, count in (("train", 32), ("val", 12), ("test", 12)):
        images = []
        for number in range(count):
            x, y, side = (int(value) for value in (*rng.integers(0, 32, 2), rng.integers(18, 30)))
            patch, file = (x, y, x + side, y + side), f"{split}{number}.jpg"
            write_image(prepared.image_dir / file, view(number, len(split), patch, size=(64, 64)), False)
            images.append(LabelledImage(file, 64, 64, (Box("smoke", *patch),)))
        prepared.write(split, Part(("smoke",), tuple(images)))
    # Within so few steps, the running statistics must follow faster than usual.
    norms = [
        f"model.{part}.norm_cfg.{setting}"
        for part in ("backbone", "neck", "bbox_head.head_module")
        for setting in ("type=BN", "momentum=0.2")
    ]
    run, settings = tmp_path / "run", ["--cfg-options", "precision=fp32", *norms]
    quick = ["optim_wrapper.optimizer.lr=0.004", "default_hooks.checkpoint.interval=99"]
    assert train(prepared.root, run, "--image-size", 64, *settings, *quick, epochs=10) == 0
    history = read_json(run / "history.json")
    for split in ("val", "test"):
        assert score(run / "best.pth", prepared.root, tmp_path / split, "--split", split, *settings) == 0
    val, test = (read_json(tmp_path / split / "metrics.json") for split in ("val", "test"))
    assert test["coco/bbox_mAP_50"] > 0.7
    assert val["coco/bbox_mAP"] == pytest.approx(max(row.get("coco/bbox_mAP", 0) for row in history))


def test_drawing_never_replaces_the_data(trained, own_set, tmp_path, capsys):
    before = (own_set.image_dir / "test_0000.jpg").read_bytes()
    assert score(trained / "best.pth", own_set.root, tmp_path / "out", "--show-dir", own_set.image_dir) == 1
    assert "overwrite" in capsys.readouterr().err
    assert (own_set.image_dir / "test_0000.jpg").read_bytes() == before


@pytest.mark.parametrize("steps", [3, 100, 3000])
def test_the_schedule_spans_any_run(steps):
    optimiser = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    schedule = WarmupCosineLR(optimiser, warmup_share=0.03, final_share=0.01, by_epoch=False, end=steps)
    rates = []
    for _ in range(steps):
        rates.append(optimiser.param_groups[0]["lr"])
        optimiser.step()
        schedule.step()
    peak = rates.index(max(rates))
    assert peak <= 0.03 * steps
    assert rates[peak] > 0.99
    assert rates[peak:] == sorted(rates[peak:], reverse=True)
    assert rates[-1] < 0.011 + 1 / steps


def test_epochs_flag_reaches_the_schedule(trained):
    assert load(trained / "epoch_2.pth")["param_schedulers"][0]["end"] == 2 * 3


def test_default_folders_are_numbered_and_resume_takes_the_latest(tiny_set, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # Starts that fail take no number.
    assert train(tiny_set, None, "--resume") == 1
    assert train(tiny_set, None, "--cfg-options", "load_from=gone.pth") == 1
    assert train(tiny_set, None) == 0
    first = (tmp_path / "work_dirs/tcsn_yolo_n/best.pth").read_bytes()
    assert train(tiny_set, None, "--seed", 1) == 0
    assert (tmp_path / "work_dirs/tcsn_yolo_n/best.pth").read_bytes() == first
    capsys.readouterr()
    assert train(tiny_set, None, "--seed", 1, "--resume") == 0
    assert "tcsn_yolo_n-2/best.pth" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ([], "holds an earlier run"),
        (["--resume", "--epochs", 5], "epochs was 2, and is now 5"),
        (["--resume", "--cfg-options", "model.backbone.soft_sppf=False"], "soft_sppf was true"),
        (["--resume", "RUN/best.pth"], "cannot be resumed"),
    ],
)
def test_an_earlier_run_is_left_as_it_is(trained, tiny_set, tmp_path, capsys, extra, cause):
    run = shutil.copytree(trained, tmp_path / "run")
    before = {path: path.read_bytes() for path in run.glob("*.*")}
    assert train(tiny_set, run, *(str(item).replace("RUN", str(run)) for item in extra), epochs=2) == 1
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in run.glob("*.*")} == before


@pytest.mark.parametrize("name", ["mine.py", "history.json"])
def test_training_never_overwrites_a_users_file(tiny_set, tmp_path, capsys, name):
    text, run = f"_base_ = {str(shipped_configs()['tcsn_yolo_n'])!r}\n", tmp_path / "run"
    run.mkdir()
    for path in (tmp_path / "mine.py", run / name):
        path.write_text(text)
    assert train(tiny_set, run, config=tmp_path / "mine.py") == 1
    assert f"would overwrite {run / name}" in capsys.readouterr().err
    assert (run / name).read_text() == text


def test_save_best_takes_auto_and_refuses_an_unknown_metric_at_once(tiny_set, tmp_path, capsys):
    option = "--cfg-options=default_hooks.checkpoint.save_best="
    assert train(tiny_set, tmp_path, option + "accuracy") == 1
    output = capsys.readouterr()
    assert "coco/bbox_mAP_50" in output.err and "epoch 1" not in output.out
    assert train(tiny_set, tmp_path, option + "auto") == 0
    assert load(tmp_path / "best.pth")["meta"]["epoch"] == 1


def test_two_runs_cannot_share_a_folder(tiny_set, tmp_path, capsys):
    with FileLock(tmp_path / ".lock"):
        assert train(tiny_set, tmp_path) == 1
    assert "Another run" in capsys.readouterr().err


def test_resuming_nothing_does_not_start_afresh(tiny_set, tmp_path, capsys):
    assert train(tiny_set, tmp_path, "--resume") == 1
    assert "no run to resume" in capsys.readouterr().err


def test_missing_data_names_the_command_that_makes_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert train("nowhere", None) == 1
    assert "tcsn-yolo prepare" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_classes_come_from_the_data_and_are_matched_by_name(own_set, tmp_path):
    rename_class(own_set, "train", ("fire", "smoke"), "smoke")
    rename_class(own_set, "val", ("smoke", "fire"), "smoke")
    assert train(own_set.root, tmp_path / "run") == 0
    checkpoint = load(tmp_path / "run/best.pth")
    assert checkpoint["meta"]["dataset_meta"]["classes"] == ("fire", "smoke")
    assert len(checkpoint["state_dict"]["bbox_head.head_module.cls_preds.0.2.bias"]) == 2
    assert score(tmp_path / "run/best.pth", own_set.root, tmp_path / "test") == 0


def test_class_names_that_differ_stop_training_and_testing(own_set, trained, tmp_path, capsys):
    for split in ("val", "test"):
        rename_class(own_set, split, ("Smoke",), "Smoke")
    assert train(own_set.root, tmp_path / "run") == 1
    assert score(trained / "best.pth", own_set.root, tmp_path / "test") == 1
    assert capsys.readouterr().err.count("has boxes of ['Smoke']") == 2
    assert not list(tmp_path.rglob("*.pth"))


@pytest.mark.parametrize("name", ["train_0007.jpg", "val_0002.jpg"])
def test_an_unreadable_image_stops_before_training(own_set, tmp_path, capsys, name):
    path = own_set.image_dir / name
    path.write_bytes(path.read_bytes()[:900])
    assert train(own_set.root, tmp_path / "run") == 1
    assert name in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.pth"))


def test_a_nan_loss_stops_with_its_cause(tiny_set, tmp_path, capsys):
    assert train(tiny_set, tmp_path, "--cfg-options", "model.bbox_head.loss_bbox.constant=nan") == 1
    message = capsys.readouterr().err
    assert "NaN or infinite loss, loss_bbox in epoch 1, on train_" in message
    assert all(tensor.isfinite().all() for tensor in load(tmp_path / "epoch_0.pth")["state_dict"].values())


@pytest.mark.skipif(torch.cuda.is_available(), reason="concerns CPUs")
@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_and_channels_last_are_used_where_native(tiny_set, tmp_path, monkeypatch, native, dtype):
    monkeypatch.setattr(hardware, "_cpu_has_bf16", lambda: native)
    seen, forward = set(), TCSNHead.forward

    def watch(head, features):
        seen.add((head.training, features[0].dtype, features[0].is_contiguous(), features[0].shape[2:]))
        return forward(head, features)

    monkeypatch.setattr(TCSNHead, "forward", watch)
    assert train(tiny_set, tmp_path) == 0
    # 96 × 64 frames stay 12 × 8 cells: no padding to a square.
    # Folded convolutions infer in channels-last at any precision.
    assert seen == {(training, dtype, training and not native, (8, 12)) for training in (True, False)}


def test_a_time_limit_ends_the_run_with_a_best_checkpoint(tiny_set, tmp_path):
    config = tmp_path / "limited.py"
    base = str(shipped_configs()["tcsn_yolo_n"])
    config.write_text(f"_base_ = {base!r}\ncustom_hooks = [dict(type='TimeLimitHook', minutes=0)]\n")
    assert train(tiny_set, tmp_path / "run", config=config, epochs=50) == 0
    assert load(tmp_path / "run/best.pth")["meta"]["epoch"] == 1

import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from tests.training import (
    REPOSITORY,
    TINY,
    assert_same_weights,
    load,
    read_json,
    score,
    train,
    train_arguments,
)

from tcsn_yolo.engine import checkpoints
from tcsn_yolo.engine.config import load_config, shipped_configs

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="only CPU runs repeat bit for bit")
EVERY_EPOCH = ["--cfg-options", "train_cfg.val_interval=1"]
KEEP_ALL = ["--cfg-options", "default_hooks.checkpoint.max_keep_ckpts=-1"]
RUNS = {
    "tcsn_yolo_n": [],
    "tcsn_yolo_n_temporal": ["load_from=smoke_n"],
    "detr_r50": [
        "load_from=None",
        "model.backbone.init_cfg=None",
        "model.backbone.depth=18",
        "model.neck.in_channels=[512]",
        "model.encoder.num_layers=1",
        "model.decoder.num_layers=1",
    ],
}


def without_times(history):
    return [{key: value for key, value in row.items() if key != "seconds"} for row in history]


def test_the_cases_below_cover_every_shipped_optimiser():
    optimisers = {name: load_config(name).optim_wrapper.optimizer.type for name in shipped_configs()}
    assert {optimisers[name] for name in RUNS} == set(optimisers.values())


@pytest.mark.parametrize("config", RUNS)
def test_a_killed_run_resumes_to_the_same_result_even_after_moving(sequence_set, tmp_path, config):
    whole, killed, moved = tmp_path / "whole", tmp_path / "killed", tmp_path / "moved"
    options, run = [*EVERY_EPOCH, *RUNS[config]], {"config": config, "epochs": 3}
    if config == "tcsn_yolo_n_temporal":
        run["config"] = tmp_path / "averaged.py"
        hook = "dict(type='EMAHook', momentum=0.3, update_buffers=True, priority=49)"
        run["config"].write_text(f"_base_ = {str(shipped_configs()[config])!r}\ncustom_hooks = [{hook}]\n")
    assert train(sequence_set, whole, *options, **run) == 0

    arguments = train_arguments(sequence_set, killed, *options, "train_dataloader.num_workers=1", **run)
    command = [sys.executable, "-m", "tcsn_yolo", *arguments]
    with subprocess.Popen(command) as process:
        while not list(killed.glob("epoch_[12].pth")):
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not (killed / "epoch_3.pth").exists()

    shutil.copytree(killed, moved)
    assert train(sequence_set, moved, *options, "--resume", **run) == 0
    for name in ("epoch_3.pth", "best.pth"):
        assert_same_weights(whole / name, moved / name)
    assert without_times(read_json(moved / "history.json")) == without_times(
        read_json(whole / "history.json")
    )


def test_dropout_resumes_exactly_too(tiny_set, tmp_path):
    # At size m, the widest Swin layers drop paths at random.
    options = [*KEEP_ALL, "model.size=m", "train_dataloader.dataset.indices=4"]
    assert train(tiny_set, tmp_path / "a", *options, config="tph_yolov5pp_l", epochs=2) == 0
    resume = ["--resume", tmp_path / "a" / "epoch_1.pth"]
    assert train(tiny_set, tmp_path / "b", *options, *resume, config="tph_yolov5pp_l", epochs=2) == 0
    assert_same_weights(tmp_path / "a" / "epoch_2.pth", tmp_path / "b" / "epoch_2.pth")


def test_optimiser_state_from_another_memory_layout_resumes_rightly(tiny_set, tmp_path):
    assert train(tiny_set, tmp_path / "a", *KEEP_ALL, "precision=fp32", epochs=2) == 0
    checkpoint = load(tmp_path / "a" / "epoch_1.pth")
    for state in checkpoint["optimizer"]["state"].values():
        state |= {
            key: value.to(memory_format=torch.channels_last)
            for key, value in state.items()
            if value.dim() == 4
        }
    torch.save(checkpoint, tmp_path / "from_a_gpu.pth")
    resume = ["--resume", tmp_path / "from_a_gpu.pth", "--cfg-options", "precision=fp32"]
    assert train(tiny_set, tmp_path / "b", *resume, epochs=2) == 0
    assert_same_weights(tmp_path / "a" / "epoch_2.pth", tmp_path / "b" / "epoch_2.pth")


def test_a_crash_while_saving_keeps_the_last_checkpoint(tiny_set, tmp_path, monkeypatch, capsys):
    save = torch.save

    def fill_the_disk(checkpoint, path):
        if path.name == "epoch_2.pth":
            path.write_bytes(b"half")
            raise OSError("No space left on device")
        save(checkpoint, path)

    monkeypatch.setattr(checkpoints.torch, "save", fill_the_disk)
    assert train(tiny_set, tmp_path, epochs=3) == 1
    assert "No space left" in capsys.readouterr().err
    assert [load(path)["meta"]["epoch"] for path in tmp_path.rglob("*.pth")] == [1]


def test_two_gloo_processes_train_resume_and_test(tiny_set, tmp_path):
    def launch(script, *arguments):
        subprocess.run(
            ["bash", REPOSITORY / "tools" / script, "tcsn_yolo_n", *map(str, arguments)], check=True
        )

    a, b = tmp_path / "a", tmp_path / "b"
    common = [2, "--data", tiny_set, "--epochs", 2, *TINY, *KEEP_ALL, "model.test_cfg.score_thr=0"]
    launch("dist_train.sh", *common, "--work-dir", a)
    meta = load(a / "epoch_2.pth")["meta"]
    assert (meta["recipe"]["processes"], meta["iter"]) == ("2", 4)
    launch("dist_train.sh", *common, "--work-dir", b, "--resume", a / "epoch_1.pth")
    assert_same_weights(a / "epoch_2.pth", b / "epoch_2.pth")

    # Five images do not divide between two processes.
    one_by_one = ["--batch-size", 1, "--cfg-options", "model.test_cfg.score_thr=0"]
    launch("dist_test.sh", a / "best.pth", 2, "--data", tiny_set, "--work-dir", tmp_path / "two", *one_by_one)
    assert score(a / "best.pth", tiny_set, tmp_path / "one", *one_by_one) == 0
    two, one = (read_json(tmp_path / name / "predictions.json") for name in ("two", "one"))
    assert [found["file_name"] for found in two] == [found["file_name"] for found in one]
    assert [found["score"] for found in two] == pytest.approx([found["score"] for found in one], rel=0.02)
    assert len({found["file_name"] for found in two}) == 5

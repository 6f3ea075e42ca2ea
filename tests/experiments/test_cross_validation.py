import shutil

import pytest
from tests.sequences import PATCH, find_red, red_detector, write_camera
from tests.training import load, read_json

import tcsn_yolo
from tcsn_yolo.cli import main
from tcsn_yolo.data.frames import Frame, frames_of, write_frames
from tcsn_yolo.data.prepared import Box, LabelledImage, Part, PreparedSet
from tcsn_yolo.engine.checkpoints import BEST
from tcsn_yolo.evaluation.folds import assign_folds, write_fold
from tcsn_yolo.experiments import candidates, runs
from tcsn_yolo.inference import shipped

CAMERAS = {"lp-n": "train", "lp-s": "val", "wc-e": "train", "north-gate": "train", "hp-n": "test"}
WINDSOCK = (90, 20, 94, 60)


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """Each camera shows a red windsock for four minutes, and then a red plume."""
    prepared, rows, images = PreparedSet(tmp_path_factory.mktemp("sites")), [], []
    for number, (camera, split) in enumerate(CAMERAS.items()):
        paths = write_camera(prepared.image_dir / camera, [None] + [WINDSOCK] * 4 + [PATCH] * 4, number)
        for n, path in enumerate(paths):
            file, label = f"{camera}/{path.name}", "smoke" if n > 4 else "clear"
            rows.append(Frame(file=file, camera=camera, offset_s=60 * (n - 5), label=label, split=split))
            images += [(split, LabelledImage(file, 128, 96, (Box("smoke", *PATCH),)))] * (n > 4)
    for split in ("train", "val", "test"):
        prepared.write(split, Part(("smoke",), tuple(image for own, image in images if own == split)))
    write_frames(prepared.frames_file, rows)
    return prepared


@pytest.fixture
def red_network(monkeypatch):
    """Stands in for a checkpoint's network, which a test has no time to train."""
    monkeypatch.setattr(candidates, "open_network", lambda *_: (red_detector(history=True).info, find_red))


def test_folds_share_no_mountain_and_leave_out_the_test_part(sites, tmp_path):
    folds = assign_folds(sites)
    assert folds == [["lp"], ["north-gate"], ["wc"]]
    fold = write_fold(sites, folds[0], tmp_path / "fold")
    for split, cameras in (("val", {"lp-n", "lp-s"}), ("train", {"wc-e", "north-gate"}), ("test", set())):
        assert {frame.camera for frame in frames_of(fold, split)} == cameras
        assert {image.file.split("/")[0] for image in fold.read(split).images} == cameras


def test_too_few_sites_are_refused(sequence_set, tmp_path, capsys):
    assert main(["cross-validate", shipped.CONFIG, f"--data={sequence_set}", f"--work-dir={tmp_path}"]) == 1
    assert "3 sites or more" in capsys.readouterr().err


def test_the_folds_judge_alarms_with_and_without_the_second_look_and_are_kept(
    sites, tmp_path, monkeypatch, red_network
):
    trained = []

    def train(run, slot, arguments):
        trained.append([item for item in arguments if item.startswith("--data=")][-1])
        shutil.copy(shipped.CHECKPOINT, run.folder / BEST)

    monkeypatch.setattr(runs, "_call", train)
    command = [
        "cross-validate",
        shipped.CONFIG,
        f"--data={sites.root}",
        f"--work-dir={tmp_path}",
        "--threshold=0.64",
    ]
    assert main(command) == 0
    assert len(set(trained)) == 3 and f"--data={sites.root}" not in trained

    def outcomes():
        tables = (read_json(tmp_path / name / "replay.json") for name in ("network_alone", "second_look"))
        return [next(row for row in table if row["threshold"] == 0.64) for table in tables]

    alone, judged = first = outcomes()
    assert alone["minutes"] == dict.fromkeys(["lp-n", "lp-s", "wc-e", "north-gate"], 1)
    assert len(alone["false_alarms"]) == 4 > len(judged["false_alarms"])
    assert None not in judged["minutes"].values()
    monkeypatch.delattr(candidates, "open_network")
    assert main(command) == 0
    assert len(trained) == 3 and outcomes() == first


def test_a_second_look_is_retrained_into_a_new_checkpoint(sites, tmp_path, red_network, capsys):
    out, taken = tmp_path / "tuned.pth", tmp_path / "mine.pth"
    command = ["second-look", shipped.CONFIG, shipped.NAME, f"--data={sites.root}", "--out"]
    assert main([*command, str(out)]) == 0
    before, after = (load(path)["meta"].get("second_look") for path in (shipped.CHECKPOINT, out))
    assert before != after
    assert tcsn_yolo.load(out, shipped.CONFIG).info.second_look.still == tuple(after["still"])
    taken.write_text("the user's own")
    assert main([*command, str(taken)]) == 1
    assert "overwrite" in capsys.readouterr().err

"""What training from random weights reaches, and how soon, beside Ultralytics YOLOv8n."""

import json
import statistics
import tempfile
from pathlib import Path

import peers
from timing import Verdict, call, ours, print_table, run, spread

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.evaluation.coco import AP, AP50, evaluate

GOAL_AP50, LEAD = 85, 4
TEST_AP50, TEST_AP = 93.5, 50

_CONFIG = "tcsn_yolo_n_quick"
_LONGER = ["--image-size=448", "--epochs=56"]
# The peer gets what helped ours: small frames, small batches and light augmentation.
_PEER_SIZE = 320
_LIGHT = {"scale": 0.1, "translate": 0.03, "fliplr": 0.3, "hsv_s": 0.1, "hsv_v": 0.1}
_PEER_RECIPE = {"imgsz": _PEER_SIZE, "batch": 8, "nbs": 8, **peers.PLAIN_FRAMES, **_LIGHT}


def train_peer(data: str, minutes: float) -> float:
    """Its AP50 on the val part after that much pure training, at the NMS threshold that suits it best."""
    prepared = PreparedSet(Path(data))
    train, val = prepared.read("train"), prepared.read("val")
    model = peers.train_for(minutes, "yolov8n.yaml", prepared, train.images, **_PEER_RECIPE)
    scored = (peers.score(model, prepared, val.images, _PEER_SIZE, iou) for iou in (0.3, 0.5, 0.7))
    return 100 * max(evaluate(frames, val.classes, 0)[0]["bbox_mAP_50"] for frames in scored)


def _train(data: Path, *options: str) -> list[float]:
    """The whole training process's minutes, then AP50 and AP on the val part and on the test part."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        finished = run(ours("train", _CONFIG, f"--data={data}", f"--work-dir={folder}", *options))
        run(ours("test", _CONFIG, folder / "best.pth", f"--data={data}", f"--work-dir={scratch}"))
        history = json.loads((folder / "history.json").read_bytes())
        val = max((epoch for epoch in history if AP in epoch), key=lambda epoch: epoch[AP])
        test = json.loads(Path(scratch, "metrics.json").read_bytes())
    return [finished.seconds / 60, *(100 * part[key] for part in (val, test) for key in (AP50, AP))]


def _show(runs: dict[str, list[float]]) -> None:
    heading = ["Minutes", "Val AP50", "Val AP50:95", "Test AP50", "Test AP50:95"]
    print_table("From random weights", heading, [(name, *(f"{x:.1f}" for x in runs[name])) for name in runs])


def to_goal(data: Path, seeds: int) -> Verdict:
    """A schedule's length is set beforehand, so the peer gets one that is LEAD times as long as ours."""
    runs = {f"`{_CONFIG}`, seed {seed}": _train(data, f"--seed={seed}") for seed in range(seeds)}
    _show(runs)
    minutes, reached, *_ = zip(*runs.values(), strict=True)
    allowed = LEAD * statistics.median(minutes)
    peer = call(train_peer, data=data, minutes=allowed)
    measured = f"{spread(reached)} in {spread(minutes)} minutes; the peer {peer:.1f} in {allowed:.1f}"
    is_met = peer < GOAL_AP50 <= statistics.median(reached)
    return Verdict(f"Sooner to {GOAL_AP50} AP50 on the val part", f"≥ {LEAD}x", measured, is_met)


def trained_on(data: Path) -> Verdict:
    figures = _train(data, *_LONGER)
    _show({f"`{_CONFIG} {' '.join(_LONGER)}`": figures})
    ap50, ap = figures[-2:]
    is_met = ap50 >= TEST_AP50 and ap >= TEST_AP
    return Verdict("Test AP50 and AP50:95", f"≥ {TEST_AP50}, ≥ {TEST_AP}", f"{ap50:.1f}, {ap:.1f}", is_met)

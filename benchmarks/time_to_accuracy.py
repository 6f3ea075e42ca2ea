"""What training from random weights reaches, and how soon, beside Ultralytics YOLOv8n."""

import json
import tempfile
from pathlib import Path

import peers
from timing import Verdict, call, ours, print_table, run

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.evaluation.coco import AP, AP50, evaluate

GOAL_AP50, LEAD = 85, 4
TEST_AP50, TEST_AP = 93.5, 50

_CONFIG, _SIZE, _BATCH = "tcsn_yolo_n", 320, 8
_QUICK = ["--epochs=10", f"--image-size={_SIZE}", f"--batch-size={_BATCH}"]
# The peer gets our frame size, our batch size and augmentation as light as ours, which suits a short run.
_PEER_AUGMENTATION = {"scale": 0.1, "translate": 0.03, "fliplr": 0.2, "hsv_s": 0.1, "hsv_v": 0.1}


def train_peer(data: str, minutes: float, size: int, batch: int) -> float:
    """Its AP50 on the val part, after that much pure training."""
    prepared = PreparedSet(Path(data))
    train, val = prepared.read("train"), prepared.read("val")
    recipe = {"imgsz": size, "batch": batch, "nbs": batch, **peers.PLAIN_FRAMES, **_PEER_AUGMENTATION}
    model = peers.train_for(minutes, "yolov8n.yaml", prepared, train.images, **recipe)
    return 100 * evaluate(peers.score(model, prepared, val.images, size), val.classes, 0)[0]["bbox_mAP_50"]


def _train(data: Path, folder: Path, *options: str) -> tuple[float, float]:
    """The whole process's minutes, and the last AP50 on the val part."""
    finished = run(ours("train", _CONFIG, f"--data={data}", f"--work-dir={folder}", *options))
    return finished.seconds / 60, 100 * json.loads((folder / "history.json").read_bytes())[-1][AP50]


def equal_time(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        minutes, own = _train(data, Path(scratch), *_QUICK)
    peer = call(train_peer, data=data, minutes=minutes, size=_SIZE, batch=_BATCH)
    rows = [(f"`{_CONFIG} {' '.join(_QUICK)}`", f"{own:.1f}"), ("Ultralytics YOLOv8n", f"{peer:.1f}")]
    print_table(f"{minutes:.1f} minutes from random weights", ["Val AP50"], rows)


def to_goal(data: Path) -> list[Verdict]:
    """A schedule's length is set beforehand. If ours gets there, the peer has LEAD times as long to try."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        minutes, val = _train(data, folder)
        run(ours("test", _CONFIG, folder / "best.pth", f"--data={data}", f"--work-dir={scratch}"))
        metrics = json.loads(Path(scratch, "metrics.json").read_bytes())
    ap50, ap = 100 * metrics[AP50], 100 * metrics[AP]
    measured, is_sooner = f"{val:.1f} in {minutes:.0f} minutes", False
    if val >= GOAL_AP50:
        peer = call(train_peer, data=data, minutes=LEAD * minutes, size=640, batch=16)
        measured, is_sooner = f"{measured}; the peer {peer:.1f} in {LEAD * minutes:.0f}", peer < GOAL_AP50
    is_accurate = ap50 >= TEST_AP50 and ap >= TEST_AP
    return [
        Verdict(f"Sooner to {GOAL_AP50} AP50 on the val part", f"≥ {LEAD}x", measured, is_sooner),
        Verdict("Test AP50 and AP50:95", f"≥ {TEST_AP50}, ≥ {TEST_AP}", f"{ap50:.1f}, {ap:.1f}", is_accurate),
    ]

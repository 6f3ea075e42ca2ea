from pathlib import Path

import numpy as np
import pytest

from tcsn_yolo.data.prepared import Box, LabelledImage
from tcsn_yolo.detections import Detections
from tcsn_yolo.evaluation.coco import ScoredFrame, evaluate

SMALL, LARGE = (10, 10, 30, 30), (200, 100, 400, 300)


def frame(truth, found=(), scores=(), crowd=False):
    image = LabelledImage("a.jpg", 640, 480, tuple(Box("smoke", *box, crowd) for box in truth))
    boxes = np.array(found, np.float32).reshape(-1, 4)
    return ScoredFrame(
        Path(), image, Detections(boxes, np.array(scores, np.float32), np.zeros(len(boxes), np.int64))
    )


def metrics(*frames):
    return evaluate(frames, ["smoke"], 0.25)[0]


def test_perfect_detections_score_one():
    result = metrics(frame([SMALL], [SMALL], [0.9]), frame([LARGE], [LARGE], [0.8]), frame([]))
    assert [result[key] for key in ("bbox_mAP", "bbox_AR", "precision", "recall")] == pytest.approx([1] * 4)


def test_no_detections_score_zero():
    result = metrics(frame([SMALL]))
    assert [result[key] for key in ("bbox_mAP", "bbox_mAP_50", "precision", "recall")] == [0] * 4


def test_sizes_are_scored_apart():
    result = metrics(frame([SMALL]), frame([LARGE], [LARGE], [0.8]))
    assert [result[f"bbox_mAP_50_{size}"] for size in "sml"] == pytest.approx([0, -1, 1])


def test_a_detection_on_a_crowd_is_neither_hit_nor_false_alarm():
    result = metrics(
        frame([LARGE], [(250, 150, 300, 200)], [0.9], crowd=True), frame([SMALL], [SMALL], [0.5])
    )
    assert (result["precision"], result["recall"], result["bbox_mAP_50"]) == pytest.approx((1, 1, 1))


def test_ap50_precision_and_recall_match_a_naive_count():
    rng = np.random.default_rng(0)
    shifts, scores, has_smoke = rng.uniform(0, 130, 60), rng.random(60), rng.random(60) < 0.7
    frames = [
        frame([LARGE] if smoke else [], [np.add(LARGE, [shift, 0, shift, 0])], [score])
        for shift, score, smoke in zip(shifts, scores, has_smoke, strict=True)
    ]
    hit = has_smoke & ((200 - shifts) / (200 + shifts) >= 0.5)
    hits = np.cumsum(hit[np.argsort(-scores)])
    precision, recall = hits / np.arange(1, 61), hits / has_smoke.sum()
    ap50 = np.mean([precision[recall >= level].max(initial=0) for level in np.linspace(0, 1, 101)])
    result, counted = metrics(*frames), scores >= 0.25
    assert result["bbox_mAP_50"] == pytest.approx(ap50)
    assert result["precision"] == pytest.approx(hit[counted].mean())
    assert result["recall"] == pytest.approx(hit[counted].sum() / has_smoke.sum())

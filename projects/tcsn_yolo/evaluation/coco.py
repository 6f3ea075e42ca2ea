"""COCO's box metrics, through pycocotools, with AP50 by size and precision and recall at one score."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tcsn_yolo.data.prepared import LabelledImage, to_coco
from tcsn_yolo.detections import Detections

AP, AP50 = "coco/bbox_mAP", "coco/bbox_mAP_50"
"""The two main metrics, with SmokeMetric's prefix."""

SCORE_THRESHOLD = 0.25
"""The default, for precision and recall and for reporting detections."""

NO_BOXES = -1.0
"""MMDetection's value for a size of which the data has no boxes."""

_SIZES = ("", "_s", "_m", "_l")

Curves = dict[str, NDArray[np.float64]]
"""For each class that has boxes, the precision at IoU 0.5 at recalls 0, 0.01, ... 1."""


@dataclass(frozen=True)
class ScoredFrame:
    path: Path
    truth: LabelledImage
    found: Detections


def coco_results(frames: Sequence[ScoredFrame]) -> list[dict[str, Any]]:
    """The detections in COCO's result form, numbered like `to_coco`."""
    return [
        {
            "image_id": image_id,
            "file_name": frame.truth.file,
            "category_id": label + 1,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "score": score,
        }
        for image_id, frame in enumerate(frames, 1)
        for (x1, y1, x2, y2), score, label in zip(
            frame.found.boxes.tolist(), frame.found.scores.tolist(), frame.found.labels.tolist(), strict=True
        )
    ]


def evaluate(
    frames: Sequence[ScoredFrame], classes: Sequence[str], score_threshold: float, classwise: bool = False
) -> tuple[dict[str, float], Curves]:
    """Metrics from 0 to 1, under MMDetection's names. Several classes are always scored `classwise` too."""
    truth = to_coco(classes, [frame.truth for frame in frames])
    # Not COCO.loadRes, which fails when nothing was found.
    results = [
        {**result, "id": number, "area": result["bbox"][2] * result["bbox"][3]}
        for number, result in enumerate(coco_results(frames), 1)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_index(truth), _index({**truth, "annotations": results}), "bbox")
        evaluation.params.maxDets = [100]
        evaluation.evaluate()
        evaluation.accumulate()
    # Thresholds 0.5 to 0.95, recalls, classes, sizes.
    precision = evaluation.eval["precision"][..., 0]
    metrics = {
        # First, as MMEngine's save_best="auto" takes the first.
        "bbox_mAP": _mean(precision[..., 0]),
        "bbox_mAP_75": _mean(precision[5, ..., 0]),
        "bbox_AR": _mean(evaluation.eval["recall"][..., 0, 0]),
    }
    for size, suffix in enumerate(_SIZES):
        metrics[f"bbox_mAP{suffix}"] = _mean(precision[..., size])
        metrics[f"bbox_mAP_50{suffix}"] = _mean(precision[0, ..., size])
    for label, name in enumerate(classes if classwise or len(classes) > 1 else ()):
        metrics[f"bbox_mAP/{name}"] = _mean(precision[..., label, 0])
        metrics[f"bbox_mAP_50/{name}"] = _mean(precision[0, :, label, 0])
    metrics |= _at_threshold(evaluation, score_threshold)
    curves = {name: precision[0, :, k, 0] for k, name in enumerate(classes) if precision[0, 0, k, 0] >= 0}
    return metrics, curves


def _index(dataset: dict[str, Any]) -> COCO:
    coco = COCO()
    coco.dataset = dataset
    coco.createIndex()
    return coco


def _mean(values: NDArray[np.float64]) -> float:
    defined = values[values >= 0]
    return float(defined.mean()) if defined.size else NO_BOXES


def _at_threshold(evaluation: COCOeval, score_threshold: float) -> dict[str, float]:
    hits = detections = boxes = 0
    for image in evaluation.evalImgs:
        if image is not None and image["aRng"] == evaluation.params.areaRng[0]:
            counted = (np.array(image["dtScores"]) >= score_threshold) & ~image["dtIgnore"][0].astype(bool)
            hits += int((image["dtMatches"][0][counted] > 0).sum())
            detections += int(counted.sum())
            boxes += int((image["gtIgnore"] == 0).sum())
    return {
        "precision": hits / max(1, detections),
        "recall": hits / boxes if boxes else NO_BOXES,
        "score_threshold": score_threshold,
    }

"""Checking an export against the path that `tools/test.py` takes, from the image file on."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from mmcv.transforms import Compose
from mmengine import Config, DefaultScope

from tcsn_yolo.detections import Detections, areas
from tcsn_yolo.engine.config import datasets
from tcsn_yolo.errors import UserError
from tcsn_yolo.export.graph import Graph
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.inference.engines import open_export
from tcsn_yolo.inference.history import Planes
from tcsn_yolo.media.images import Pixels, write_image

_SCORE_TOLERANCE = 0.002
_BOX_TOLERANCE = 0.001
"""As a share of the frame's long side."""
_COMPARED = 10


def check(export: Path, graph: Graph, cfg: Config, frames: Sequence[Pixels], leeway: float = 1) -> str:
    """Raises if they differ by over `leeway` times the tolerances. Returns the largest gaps in words."""
    info, engine = open_export(export)
    # Without NMS, which may settle a near tie either way.
    unpruned = replace(info, nms_iou=None, second_look=None, most_detections=10**6)
    detector = Detector(unpruned, engine, min_score=0, sizes=[info.size])
    score_gap = box_gap = 0.0
    # Portrait and wide crops, which need padding, catch a size that the export has frozen.
    for height, width in ((1, 1), (1, 0.47), (0.61, 1)):
        camera = detector.camera()
        for minute, whole in enumerate(frames):
            frame = whole[: round(height * whole.shape[0]), : round(width * whole.shape[1])]
            scaled = camera.remember(detector.scale(frame), 60 * minute).frame
            planes = scaled.images[0] if scaled.images[0].shape[2] > 3 else None
            gaps = _gaps(_in_torch(graph, cfg, frame, planes), detector.find(scaled), max(frame.shape))
            score_gap, box_gap = max(score_gap, gaps[0]), max(box_gap, gaps[1])
    summary = f"scores differ by up to {score_gap:.1g}, and boxes by {100 * box_gap:.1g}% of the frame"
    if score_gap > leeway * _SCORE_TOLERANCE or box_gap > leeway * _BOX_TOLERANCE:
        raise UserError(f"The export disagrees with torch, so it was not saved: {summary}.")
    return summary


@torch.no_grad()
def _in_torch(graph: Graph, cfg: Config, frame: Pixels, planes: Planes | None) -> Detections:
    with tempfile.TemporaryDirectory() as folder, DefaultScope.overwrite_default_scope(cfg.default_scope):
        write_image(path := Path(folder, "frame.bmp"), frame)
        known = {
            "img_id": 0,
            "img_path": str(path),
            "file_name": path.name,
            "instances": [],
            "planes": planes,
        }
        sample = Compose(datasets(cfg)[-1].pipeline)(known)
    # Even an untrained model then has something to compare.
    graph.detector.bbox_head.test_cfg["score_thr"] = 0
    (result,) = graph.detector.test_step({key: [value] for key, value in sample.items()})
    return Detections(*(result.pred_instances[key].numpy() for key in ("bboxes", "scores", "labels")))


def _gaps(expected: Detections, actual: Detections, long_side: int) -> tuple[float, float]:
    """How far torch's detections are from the export's nearest, and its best from the export's best."""
    # Rounding decides whether a box without width or height is kept.
    expected, actual = (found[areas(found.boxes) > 0.01].best() for found in (expected, actual))
    expected = expected.best(_COMPARED)
    if not (len(expected) and len(actual)):
        return (0.0, 0.0) if len(expected) == len(actual) else (1.0, 1.0)
    scores = np.abs(expected.scores[:, None] - actual.scores) + (expected.labels[:, None] != actual.labels)
    boxes = np.abs(expected.boxes[:, None] - actual.boxes).max(-1) / long_side
    nearest = np.arange(len(expected)), (scores + boxes).argmin(1)
    return float(max(scores[nearest].max(), actual.scores[0] - expected.scores[0])), float(
        boxes[nearest].max()
    )

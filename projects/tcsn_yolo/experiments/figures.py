"""The paper's pictures: training curves (Figure 6) and detections side by side (Table 4, Figure 7)."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.detections import Detections
from tcsn_yolo.evaluation.coco import AP, AP50, ScoredFrame
from tcsn_yolo.evaluation.plots import History, plot_history, save_figure
from tcsn_yolo.evaluation.report import draw_frame
from tcsn_yolo.experiments.conditions import pick_conditions
from tcsn_yolo.media.drawing import contact_sheet
from tcsn_yolo.media.images import write_image

_MIN_SCORE = 0.25


def plot_curves(histories: Mapping[str, History], path: Path) -> None:
    figure = Figure(figsize=(13, 4), layout="constrained")
    ap50, ap, loss = figure.subplots(1, 3)
    for label, history in histories.items():
        plot_history(ap50, history, AP50, label, 100)
        plot_history(ap, history, AP, label, 100)
        # The families' box losses have different units.
        plot_history(loss, history, "loss_bbox", label, 1 / (history[0].get("loss_bbox") or 1))
    titles = ("Validation AP50", "Validation AP50:95", "Box loss, as a share of the first epoch's")
    for axes, title in zip(figure.axes, titles, strict=True):
        axes.set(title=title, xlabel="epoch", ylim=(0, None))
    save_figure(figure, path)


def draw_side_by_side(
    prepared: PreparedSet, predictions: Mapping[str, Path], classes: Sequence[str], path: Path
) -> None:
    """A row for each model's predictions.json on the set's test split, and a column for each condition."""
    images = prepared.read("test").images
    images = tuple(image for image in images if image.boxes) or images
    picked = pick_conditions([prepared.image_dir / image.file for image in images])
    tiles, captions = [], []
    for label, source in predictions.items():
        results = json.loads(source.read_bytes())
        for condition, index in picked.items():
            found = _detections([result for result in results if result["file_name"] == images[index].file])
            frame = ScoredFrame(prepared.image_dir / images[index].file, images[index], found)
            tiles.append(draw_frame(frame, classes, _MIN_SCORE))
            captions.append(f"{label}: {condition}")
    write_image(path, contact_sheet(tiles, len(picked), 400, captions))


def _detections(results: Sequence[dict[str, Any]]) -> Detections:
    boxes = np.array([result["bbox"] for result in results], np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    scores = np.array([result["score"] for result in results], np.float32)
    return Detections(boxes, scores, np.array([result["category_id"] - 1 for result in results], np.int64))

"""Curves, drawn without pyplot so that no display is needed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tcsn_yolo.evaluation.coco import AP, AP50, Curves
from tcsn_yolo.files import atomic_path

History = Sequence[Mapping[str, float]]


def plot_history(axes: Axes, history: History, key: str, label: str, scale: float = 1.0) -> None:
    rows = [row for row in history if key in row]
    axes.plot([row["epoch"] for row in rows], [scale * row[key] for row in rows], marker=".", label=label)


def plot_training(history: History, path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    losses, accuracy = figure.subplots(1, 2)
    for key in history[-1]:
        if key.startswith("loss_"):
            plot_history(losses, history, key, key.removeprefix("loss_"))
    losses.set(title="Training loss", xlabel="epoch", ylim=(0, None))
    plot_history(accuracy, history, AP50, "AP50", 100)
    plot_history(accuracy, history, AP, "AP", 100)
    accuracy.set(title="Validation", xlabel="epoch", ylim=(0, 100))
    save_figure(figure, path)


def plot_precision_recall(curves: Curves, path: Path) -> None:
    figure = Figure(figsize=(5, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, precision in curves.items():
        axes.plot(
            np.linspace(0, 1, len(precision)), precision, label=f"AP50 {100 * precision.mean():.1f}: {name}"
        )
    axes.set(title="IoU 0.5", xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    save_figure(figure, path)


def save_figure(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        if axes.lines:
            for text in axes.legend().get_texts():
                # Labels hold users' names, in which "$" is only a character.
                text.set_parse_math(False)
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=110)

"""A row of losses, speed and metrics for each epoch, kept in checkpoints and drawn as curves."""

import time
from collections import defaultdict
from numbers import Real
from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmyolo.registry import HOOKS

from tcsn_yolo.evaluation.plots import plot_training
from tcsn_yolo.files import write_json

HISTORY = "history"
HISTORY_FILE, CURVES_FILE = "history.json", "curves.png"


def history(runner: Runner) -> list[dict[str, float]]:
    return runner.message_hub.get_info(HISTORY, [])


@HOOKS.register_module()
class HistoryHook(Hook):
    """Writes history.json and curves.png after each validation."""

    is_training = False

    def before_train(self, runner: Runner) -> None:
        self.is_training = True

    def after_train(self, runner: Runner) -> None:
        self.is_training = False

    def before_train_epoch(self, runner: Runner) -> None:
        self.sums: dict[str, float] = defaultdict(float)
        self.images = 0
        self.steps = 0
        self.started = time.perf_counter()

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any, outputs: Any) -> None:
        for name, value in outputs.items():
            self.sums[name] += value.item()
        self.images += len(data_batch["inputs"]) * runner.world_size
        self.steps += 1

    def after_train_epoch(self, runner: Runner) -> None:
        row = {
            "epoch": runner.epoch + 1,
            "images": self.images,
            "seconds": time.perf_counter() - self.started,
        }
        row |= {name: total / self.steps for name, total in self.sums.items()}
        runner.message_hub.update_info(HISTORY, [*history(runner), row])

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        # Stock metrics give NumPy's numbers, which a checkpoint of plain data cannot hold.
        metrics = {name: float(value) for name, value in metrics.items() if isinstance(value, Real)}
        if not self.is_training:
            return
        if history(runner):
            history(runner)[-1].update(metrics)
            self._write(runner)
        else:
            # The starting weights.
            runner.message_hub.update_info(HISTORY, [{"epoch": 0, **metrics}])

    @master_only
    def _write(self, runner: Runner) -> None:
        write_json(Path(runner.work_dir, HISTORY_FILE), history(runner))
        plot_training(history(runner), Path(runner.work_dir, CURVES_FILE))

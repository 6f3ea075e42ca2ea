"""What the terminal shows during training."""

import time
from datetime import timedelta
from typing import Any

import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmyolo.registry import HOOKS

from tcsn_yolo.engine import hardware
from tcsn_yolo.engine.hooks.history import history
from tcsn_yolo.evaluation.coco import AP, AP50
from tcsn_yolo.evaluation.report import percent
from tcsn_yolo.passwords import hide_passwords


@master_only
def report(runner: Runner, message: str) -> None:
    """Tells the user, and the log."""
    runner.logger.info(message)
    if getattr(runner, "has_quiet_log", False):
        print(hide_passwords(message, keep_paths=True), flush=True)


@HOOKS.register_module()
class ProgressHook(Hook):
    """Prints a line for each epoch and validation, and one every `seconds` within a long epoch."""

    priority = "LOW"

    def __init__(self, *, seconds: float = 30.0) -> None:
        self.seconds = seconds

    def before_train(self, runner: Runner) -> None:
        self.first_iter = runner.iter
        self.started = self.last_line = time.perf_counter()
        dataset, dtype = runner.train_dataloader.dataset, getattr(runner, "dtype", torch.float32)
        images, classes = len(dataset), ", ".join(dataset.metainfo["classes"])
        processes = f", {runner.world_size} processes" if runner.distributed else ""
        resumed = f", resuming after epoch {runner.epoch}" if runner.epoch else ""
        report(
            runner,
            f"Training on {images} images of {classes} for {runner.max_epochs} epochs "
            f"({hardware.describe(dtype)}{processes}){resumed}. Results go to {runner.work_dir}",
        )

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any, outputs: Any) -> None:
        if time.perf_counter() - self.last_line > self.seconds:
            step = f"step {batch_idx + 1}/{len(runner.train_dataloader)}"
            self._line(runner, runner.iter + 1, f"loss {outputs['loss'].item():6.2f}  {step}")

    def after_train_epoch(self, runner: Runner) -> None:
        row = history(runner)[-1]
        self._line(
            runner, runner.iter, f"loss {row['loss']:6.2f}  {row['images'] / row['seconds']:.1f} images/s"
        )

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        if AP in metrics:
            start = "" if runner.iter else " of the starting weights"
            report(runner, f"  val{start} AP50 {percent(metrics[AP50])}  AP {percent(metrics[AP])}")

    def _line(self, runner: Runner, done: int, text: str) -> None:
        self.last_line = time.perf_counter()
        left = (self.last_line - self.started) / (done - self.first_iter) * (runner.max_iters - done)
        report(
            runner,
            f"epoch {runner.epoch + 1}/{runner.max_epochs}  {text}  {timedelta(seconds=round(left))} left",
        )

"""Ending a run on time."""

import time

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmyolo.registry import HOOKS

from tcsn_yolo.engine.hooks.history import history
from tcsn_yolo.engine.hooks.progress import report


@HOOKS.register_module()
class TimeLimitHook(Hook):
    """Makes this epoch the last, with validation, when another might not end within `minutes`."""

    priority = "LOW"

    def __init__(self, *, minutes: float) -> None:
        self.seconds = 60 * minutes

    def before_train(self, runner: Runner) -> None:
        self.started = time.perf_counter()

    def after_train_epoch(self, runner: Runner) -> None:
        # Twice an epoch leaves room for validation and a slow spell.
        late = time.perf_counter() - self.started + 2 * history(runner)[-1]["seconds"] > self.seconds
        if late and runner.epoch + 1 < runner.max_epochs:
            report(runner, f"Stopping here, to stay within {self.seconds / 60:g} minutes.")
            runner.train_loop._max_epochs = runner.epoch + 1

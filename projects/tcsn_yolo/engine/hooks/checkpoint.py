"""When checkpoints are saved, and which are kept."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmyolo.registry import HOOKS

from tcsn_yolo.engine.checkpoints import BEST, Checkpoint, checkpoint_classes, epoch_checkpoints
from tcsn_yolo.engine.hooks.history import history
from tcsn_yolo.engine.metric import SmokeMetric
from tcsn_yolo.engine.weights import known_classes
from tcsn_yolo.errors import UserError
from tcsn_yolo.evaluation.coco import AP


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """Keeps best.pth and the latest epoch_N.pth, and stops before a broken model can replace either.

    An epoch is saved after its validation, and older ones are removed only then, so a kill at any moment
    leaves a state from which the run continues as if unbroken. Starting weights that know a class of the
    data are validated first, so that best.pth is never worse than they are.

    Args:
        save_best: The metric whose highest value picks best.pth, with or without its prefix. "auto" is
            AP50:95, and None keeps the latest validated epoch.
    """

    priority = "VERY_LOW"

    def __init__(self, *, interval: int = 1, save_best: str | None = AP, max_keep_ckpts: int = 1) -> None:
        self.interval = interval
        self.save_best = AP if save_best == "auto" else save_best or "epoch"
        self.max_keep_ckpts = max_keep_ckpts
        self.is_training = False
        self.starting_classes: tuple[str, ...] = ()

    def after_load_checkpoint(self, runner: Runner, checkpoint: Checkpoint) -> None:
        self.starting_classes = checkpoint_classes(checkpoint) or ()

    def before_train(self, runner: Runner) -> None:
        self.is_training = True
        # A metric that will never come is refused now, where that costs nothing.
        if runner.val_loop and all(type(metric) is SmokeMetric for metric in runner.val_evaluator.metrics):
            self._metric_among(["epoch", *(name for m in runner.val_evaluator.metrics for name in m.names())])
        known = known_classes(self.starting_classes, runner.train_dataloader.dataset.metainfo["classes"])
        if (
            runner.val_loop
            and known
            and not runner.iter
            and self.save_best != "epoch"
            and not history(runner)
        ):
            runner.val_loop.run()

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any, outputs: Any) -> None:
        if not math.isfinite(outputs["loss"].item()):
            terms = ", ".join(name for name, value in outputs.items() if not math.isfinite(value.item()))
            files = ", ".join(Path(meta["img_path"]).name for meta in data_batch.get("metas", ()))
            files = files or f"batch {batch_idx + 1}"
            raise UserError(f"NaN or infinite {terms} in epoch {runner.epoch + 1}, on {files}. {_ADVICE}")

    def after_train_epoch(self, runner: Runner) -> None:
        floats = [tensor for tensor in runner.model.state_dict().values() if tensor.is_floating_point()]
        if not torch.nn.utils.get_total_norm(floats).isfinite():
            raise UserError(f"The weights became NaN or infinite in epoch {runner.epoch + 1}. {_ADVICE}")

    def before_train_epoch(self, runner: Runner) -> None:
        if runner.epoch % self.interval == 0:
            self._save_epoch(runner)

    def after_train(self, runner: Runner) -> None:
        self.is_training = False
        self._save_epoch(runner)

    @master_only
    def after_val(self, runner: Runner) -> None:
        if self.is_training and history(runner):
            try:
                name = self._metric_among(history(runner)[-1])
            except UserError:
                self._save_epoch(runner)
                raise
            scores = [row[name] for row in history(runner) if name in row]
            if not runner.iter and scores[-1] < 0:
                raise UserError(
                    f"The val split has no boxes for {name}, so nothing could tell whether training makes "
                    "the starting weights worse. Add some."
                )
            if scores[-1] == max(scores) or not Path(runner.work_dir, BEST).exists():
                runner.save_checkpoint(runner.work_dir, BEST, save_optimizer=False, meta=_position(runner))

    def _metric_among(self, names: Collection[str]) -> str:
        scores = [name for name in names if "/" in name or name == "epoch"]
        for name in scores:
            if self.save_best in (name, name.partition("/")[2]):
                return name
        raise UserError(f"save_best is {self.save_best!r}. It must be auto or one of: {', '.join(scores)}.")

    @master_only
    def _save_epoch(self, runner: Runner) -> None:
        folder, name = Path(runner.work_dir), f"epoch_{runner.epoch}.pth"
        runner.save_checkpoint(runner.work_dir, name, meta=_position(runner))
        saved = epoch_checkpoints(folder)
        if self.max_keep_ckpts > 0:
            for old in saved[: saved.index(folder / name) + 1][: -self.max_keep_ckpts]:
                old.unlink()


def _position(runner: Runner) -> dict[str, int]:
    return {"epoch": runner.epoch, "iter": runner.iter}


_ADVICE = "The last checkpoint is intact. Try a lower learning rate, or --cfg-options precision=fp32."

"""Keeping a trained model's batch statistics."""

from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmyolo.registry import HOOKS
from torch.nn.modules.batchnorm import _BatchNorm


@HOOKS.register_module()
class FrozenStatisticsHook(Hook):
    """For fine-tuning: the statistics of a few images would replace those that the weights were fitted to."""

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any) -> None:
        # Not before the epoch: the loop then sets the whole model to train.
        if batch_idx == 0:
            for layer in runner.model.modules():
                if isinstance(layer, _BatchNorm):
                    layer.eval()

"""Distilling an ImageNet network into a backbone that has no pretrained weights."""

import logging
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmyolo.registry import HOOKS
from torch import Tensor, nn

_RIDGE = 0.01


@HOOKS.register_module()
class TeacherHook(Hook):
    """Adds `loss_teacher`: the share of the teacher's maps that the backbone's maps cannot explain.

    The model gains no parameters, so its checkpoints are those of the config without this hook.

    Args:
        teacher: A timm network with its weights' tag. They are downloaded from Hugging Face.
        strides: The maps to compare.
    """

    def __init__(self, *, teacher: str, weight: float, strides: Sequence[int] = (8, 16, 32)) -> None:
        self.teacher = teacher
        self.weight = weight
        self.strides = strides

    def before_train(self, runner: Runner) -> None:
        # Importing timm takes a second, which the paper's configs need not spend.
        import timm

        # It would warn that the classifier's weights are unused.
        logging.getLogger("timm").setLevel(logging.ERROR)
        detector = getattr(runner.model, "module", runner.model)
        device = next(detector.parameters()).device
        teacher: Any = timm.create_model(self.teacher, pretrained=True, features_only=True)
        teacher = teacher.eval().requires_grad_(False).to(device).to(memory_format=torch.channels_last)
        mean, std = (
            torch.tensor(teacher.pretrained_cfg[key], device=device)[:, None, None] for key in ("mean", "std")
        )

        def loss(inputs: Tensor, samples: Any) -> dict[str, Tensor]:
            maps = detector.backbone(inputs)
            losses = detector.bbox_head.loss(detector.neck(maps), samples)
            own, taught = (
                {inputs.shape[2] // x.shape[2]: x for x in both}
                for both in (maps, teacher((inputs - mean) / std))
            )
            shares = [unexplained_share(own[stride], taught[stride]) for stride in self.strides]
            # MMYOLO's losses are sums over the batch.
            return {**losses, "loss_teacher": self.weight * len(inputs) * torch.stack(shares).mean()}

        detector.loss = loss


def unexplained_share(own: Tensor, taught: Tensor) -> Tensor:
    """One minus the R² of a ridge regression from `own` (N, C, H, W) to `taught` (N, D, H, W), by channel."""
    with torch.autocast(own.device.type, enabled=False):
        x, y = (_standardised(maps) for maps in (own, taught))
        # At the best fit, the fit's own change adds nothing to the gradient.
        with torch.no_grad():
            ridge = _RIDGE * len(x) * torch.eye(x.shape[1], device=x.device)
            fit = torch.linalg.solve(x.T @ x + ridge, x.T @ y)
        return (x @ fit - y).square().mean() + _RIDGE * fit.square().sum(0).mean()


def _standardised(maps: Tensor) -> Tensor:
    rows = maps.float().permute(0, 2, 3, 1).flatten(0, 2)
    return nn.functional.batch_norm(rows, None, None, training=True)

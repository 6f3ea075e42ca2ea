"""Muon for the filters of convolutions, and AdamW for the rest. torch's own Muon takes only matrices."""

from collections import defaultdict
from typing import Any

import torch
from mmyolo.registry import OPTIMIZERS
from torch import Tensor

# Keller Jordan's Newton-Schulz coefficients, which bring singular values near 1 in five rounds.
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ROUNDS = 5
_MOMENTUM = 0.95
# The size of AdamW's usual step, so that one learning rate serves both.
_STEP_RMS = 0.2
_NARROWEST = 8


@OPTIMIZERS.register_module()
class MuonAdamW(torch.optim.AdamW):
    """Takes AdamW's arguments."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # AdamW looks for a count of steps in every parameter's state, also in those that it never steps.
        for own in state["state"].values():
            if own:
                own.setdefault("step", torch.zeros(()))
        super().__setstate__(state)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        hidden = []
        for group in self.param_groups:
            alike: dict[torch.Size, list[Tensor]] = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim == 4 and min(weight.shape[:2]) >= _NARROWEST:
                    alike[weight.shape].append(weight)
            for weights in alike.values():
                self._step_filters(weights, group["lr"], group["weight_decay"])
                hidden += [(weight, weight.grad) for weight in weights]
        # AdamW passes over parameters without a gradient.
        for weight, _ in hidden:
            weight.grad = None
        super().step(closure)
        for weight, gradient in hidden:
            weight.grad = gradient

    def _step_filters(self, weights: list[Tensor], lr: float, decay: float) -> None:
        directions = []
        for weight in weights:
            assert weight.grad is not None
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            directions.append(weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM))
        updates = orthogonalise(torch.stack(directions).flatten(2))
        scale = _STEP_RMS * max(updates.shape[1:]) ** 0.5
        for weight, update in zip(weights, updates, strict=True):
            weight.mul_(1 - lr * decay).sub_(update.reshape(weight.shape), alpha=lr * scale)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Keeps the singular vectors of each matrix (N, rows, columns), and makes its singular values about 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = _QUINTIC
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for _ in range(_ROUNDS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x

"""The optimiser's groups, its bf16 wrapper and the learning-rate schedule."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.optim import DefaultOptimWrapperConstructor, OptimWrapper, _ParamScheduler
from mmyolo.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, PARAM_SCHEDULERS
from torch import nn


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class GroupedOptimWrapperConstructor(DefaultOptimWrapperConstructor):
    """MMEngine's `paramwise_cfg` rules, with parameters of equal settings in one group.

    MMEngine makes a group of each parameter, which defeats fused optimisers. MMYOLO's constructor groups
    them, but leaves out all that are not named weight or bias.
    """

    def add_params(
        self, params: list[dict[str, Any]], module: nn.Module, prefix: str = "", **kwargs: Any
    ) -> None:
        super().add_params(params, module, prefix, **kwargs)
        if prefix:
            return
        groups: dict[tuple[Any, ...], dict[str, Any]] = {}
        for single in params:
            (parameter,) = single.pop("params")
            if parameter.requires_grad:
                groups.setdefault(tuple(single.items()), {**single, "params": []})["params"].append(parameter)
        params[:] = groups.values()


@OPTIM_WRAPPERS.register_module()
class BF16OptimWrapper(OptimWrapper):
    """Runs the forward pass in bf16, which needs no loss scaling. AmpOptimWrapper refuses CPUs."""

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast(get_device(), torch.bfloat16):
            yield

    def step(self, **kwargs: Any) -> None:
        # Muon's matrix products need no more than bf16. Adam has none, so it stays fp32.
        with torch.autocast(get_device(), torch.bfloat16):
            super().step(**kwargs)


@PARAM_SCHEDULERS.register_module()
class WarmupCosineLR(_ParamScheduler):
    """A linear warm-up and then half a cosine, both as shares of the run, whatever its length."""

    def __init__(
        self, optimizer: OptimWrapper, *, warmup_share: float, final_share: float, **kwargs: Any
    ) -> None:
        self.warmup_share = warmup_share
        self.final_share = final_share
        super().__init__(optimizer, param_name="lr", **kwargs)

    def _get_value(self) -> list[float]:
        steps = self.end - self.begin
        warmup = min(1.0, (self.last_step + 1) / max(1.0, self.warmup_share * steps))
        cosine = (1 + math.cos(math.pi * self.last_step / steps)) / 2
        return [
            base * warmup * (self.final_share + (1 - self.final_share) * cosine) for base in self.base_values
        ]

"""What a model costs: parameters, arithmetic and time."""

import statistics
import time
from typing import NamedTuple

import torch
from mmdet.structures import DetDataSample
from mmengine import Config
from mmengine.device import get_device
from mmengine.registry import DefaultScope
from mmyolo.registry import MODELS
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from tcsn_yolo.engine import hardware
from tcsn_yolo.models.layers import CrossAttention, TridentFusion

TOTAL = "total"

_TIMED_SECONDS = 2.0
_FEWEST_TIMINGS = 5


class Cost(NamedTuple):
    parameters: int
    gflops: float
    """Twice the multiply-accumulates of all convolutions and matrix products, attention's included."""


def build_model(cfg: Config) -> nn.Module:
    with DefaultScope.overwrite_default_scope(cfg.default_scope):
        return MODELS.build(cfg.model)


def _input(model: nn.Module, height: int, width: int) -> tuple[Tensor, list[DetDataSample]]:
    shapes = dict.fromkeys(("img_shape", "ori_shape", "batch_input_shape"), (height, width))
    return torch.rand(1, getattr(model.backbone, "input_channels", 3), height, width), [
        DetDataSample(metainfo={**shapes, "scale_factor": (1.0, 1.0)})
    ]


def count(model: nn.Module, height: int, width: int) -> dict[str, Cost]:
    """The cost of each part for one image. The paper's layers follow their part, indented."""
    parts: dict[str, nn.Module] = {}
    for name, part in model.named_children():
        if any(True for _ in part.parameters()):
            parts[name] = part
            for path, layer in part.named_modules():
                if isinstance(layer, (CrossAttention, TridentFusion)):
                    parts[f"  {path} ({type(layer).__name__})"] = layer
    flops = dict.fromkeys(parts, 0)
    counter = FlopCounterMode(display=False)

    def tally(name: str, sign: int) -> None:
        flops[name] += sign * counter.get_total_flops()

    # Detectors call a head's `forward` directly, past its hooks, so its children are metered.
    handles = []
    for name, part in parts.items():
        for module in part.children() if name == "bbox_head" else [part]:
            handles.append(module.register_forward_pre_hook(lambda *_, name=name: tally(name, -1)))
            handles.append(module.register_forward_hook(lambda *_, name=name: tally(name, 1)))
    with counter:
        model.eval()(*_input(model, height, width), mode="tensor")
    for handle in handles:
        handle.remove()
    parts[TOTAL], flops[TOTAL] = model, counter.get_total_flops()
    return {
        name: Cost(sum(p.numel() for p in part.parameters()), flops[name] / 1e9)
        for name, part in parts.items()
    }


@torch.no_grad()
def latency(model: nn.Module, height: int, width: int, precision: str) -> tuple[float, str]:
    """The median milliseconds of the network alone on one image, and a description of the hardware."""
    device, dtype = get_device(), hardware.choose_dtype(precision)
    model = hardware.prepare_model(model.eval().to(device), dtype)
    pixels, samples = _input(model, height, width)
    pixels = pixels.to(device)
    timings: list[float] = []
    with torch.autocast(device, dtype, enabled=dtype != torch.float32):
        while len(timings) <= _FEWEST_TIMINGS or sum(timings[1:]) < _TIMED_SECONDS:
            started = time.perf_counter()
            model(pixels, samples, mode="tensor")
            torch.get_device_module(device).synchronize()
            timings.append(time.perf_counter() - started)
    return 1000 * statistics.median(timings[1:]), hardware.describe(dtype)

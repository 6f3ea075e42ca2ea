"""Leaving mixed precision for sums that need more than bf16's 8 bits."""

import torch
from torch import Tensor


def at_least_fp32(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def no_autocast(tensor: Tensor) -> torch.autocast:
    """A context in which that device's operators keep their inputs' type."""
    return torch.autocast(tensor.device.type, enabled=False)

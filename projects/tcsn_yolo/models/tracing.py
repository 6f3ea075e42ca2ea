"""Whether the steps are being recorded, for an export or a compiler."""

import torch


def is_traced() -> bool:
    return torch.jit.is_tracing() or torch.compiler.is_compiling()

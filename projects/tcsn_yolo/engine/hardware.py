"""Settings that follow from the machine: number format, memory, loader workers and the process group."""

import ctypes
import os
import platform

import torch
from mmengine.device import get_device
from mmengine.dist import init_dist, is_distributed
from torch import nn

from tcsn_yolo import workers
from tcsn_yolo.errors import UserError
from tcsn_yolo.models import FramePreprocessor

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def choose_dtype(precision: str) -> torch.dtype:
    """The type that the network computes in. Weights, box decoding and the loss stay fp32."""
    device = get_device()
    if precision == "auto":
        if device == "cuda":
            return (
                torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
            )
        # Where bf16 is emulated it is slower than fp32.
        return torch.bfloat16 if device == "cpu" and _cpu_has_bf16() else torch.float32
    if precision not in PRECISIONS:
        raise UserError(f"precision must be auto, {', '.join(PRECISIONS)}, not {precision!r}.")
    if precision == "fp16" and device != "cuda":
        raise UserError("precision fp16 needs a CUDA GPU. Use auto, bf16 or fp32.")
    return PRECISIONS[precision]


def _cpu_has_bf16() -> bool:
    return torch.cpu._is_avx512_bf16_supported()


def describe(dtype: torch.dtype) -> str:
    name = next(name for name, candidate in PRECISIONS.items() if candidate == dtype)
    if get_device() == "cuda":
        return f"{torch.cuda.get_device_name()}, {name}"
    return f"{get_device().upper()}, {torch.get_num_threads()} threads, {name}"


def prepare_model(model: nn.Module, dtype: torch.dtype) -> nn.Module:
    """Lays the model out for `dtype`, which becomes autocast's default."""
    if get_device() == "cpu":
        _keep_freed_memory()
    for module in model.modules():
        if isinstance(module, nn.SiLU):
            # In place, autograd has to copy its input.
            module.inplace = False
    if dtype == torch.float32:
        # channels_last can halve the speed of fp32 on a CPU.
        return model
    torch.set_autocast_dtype(get_device(), dtype)
    for module in model.modules():
        if isinstance(module, FramePreprocessor):
            module.channels_last = True
    return model.to(memory_format=torch.channels_last)


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and faulting it in again is a third of a CPU step."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(m_mmap_max, 0)
        libc.mallopt(m_trim_threshold, -1)


def loader_workers() -> int:
    """On a small CPU a worker only takes a core from the network, whose threads then wait for it."""
    cores = workers.cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(0, min(6, cores - 1)) if get_device() == "cuda" else min(2, cores // 8)


def join_process_group(launcher: str, **options: object) -> None:
    """NCCL on GPUs and gloo on CPUs, where MMEngine's own start-up asks for a driver."""
    if launcher == "none" or is_distributed():
        return
    if launcher == "pytorch" and "RANK" not in os.environ:
        raise UserError(
            "--launcher pytorch must run under torchrun: use tools/dist_train.sh or dist_test.sh."
        )
    if torch.cuda.is_available():
        init_dist(launcher, **options)
    elif launcher == "pytorch":
        torch.distributed.init_process_group("gloo")
    else:
        raise UserError(f"--launcher {launcher} needs CUDA GPUs. On CPUs use tools/dist_train.sh.")

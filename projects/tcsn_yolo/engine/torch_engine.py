"""Running a checkpoint's network for a Detector, on the best device."""

import threading

import numpy as np
import torch
from mmengine.device import get_device
from torch import nn

from tcsn_yolo.engine import hardware
from tcsn_yolo.inference.history import Floats
from tcsn_yolo.media.images import Pixels


class TorchEngine:
    """An Engine. It takes over `graph`, which is an `export.graph.Graph`.

    Args:
        precision: The config's. Any but "fp32" means the fastest here, which need not be the training's.
    """

    def __init__(self, graph: nn.Module, precision: str) -> None:
        self.device = get_device()
        self.dtype = hardware.choose_dtype("fp32" if precision == "fp32" else "auto")
        self.graph = hardware.prepare_model(graph.to(self.device), self.dtype)

    @torch.no_grad()
    def __call__(
        self, pixels: Pixels, content: tuple[int, int], lowest: float = 0.0
    ) -> tuple[Floats, Floats]:
        if threading.current_thread() is not threading.main_thread() and torch.get_num_threads() > 1:
            # The workers of `predict` and `watch` already fill the cores.
            torch.set_num_threads(1)
        inputs = torch.from_numpy(np.ascontiguousarray(pixels))[None], torch.tensor(content)
        with torch.autocast(self.device, self.dtype, enabled=self.dtype != torch.float32):
            boxes, scores = self.graph(*(one.to(self.device) for one in inputs), lowest)
        return boxes.cpu().numpy(), scores.cpu().numpy()

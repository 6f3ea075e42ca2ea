"""Making the second look's encoder: the first blocks of DINOv2-small, unchanged, with 8-bit weights."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import timm
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from tcsn_yolo.files import atomic_path
from tcsn_yolo.inference.letterbox import GREY
from tcsn_yolo.inference.second_look import CROP

_SOURCE = "vit_small_patch14_dinov2.lvd142m"
_BLOCKS = 6
_DEVIATION = 58


class _Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        network: Any = timm.create_model(_SOURCE, pretrained=True, img_size=CROP)
        network.blocks = network.blocks[:_BLOCKS]
        self.network = network

    def forward(self, crops: Tensor) -> Tensor:
        """From (N, CROP, CROP, 3) of uint8 in BGR order."""
        rgb = crops.float()[..., [2, 1, 0]].permute(0, 3, 1, 2)
        tokens = self.network.forward_features((rgb - GREY) / _DEVIATION)
        side = self.network.patch_embed.grid_size[0]
        middle = slice(side // 3, side - side // 3)
        patches = tokens[:, 1:].reshape(-1, side, side, self.network.embed_dim)
        return torch.cat([tokens[:, 0], patches[:, middle, middle].mean((1, 2))], dim=1)


def write_encoder(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, atomic_path(path) as partial, warnings.catch_warnings():
        # Tracing warns of every Python condition, none of which depends on the batch.
        warnings.simplefilter("ignore")
        floats = Path(folder, "floats.onnx")
        torch.onnx.export(
            _Encoder().eval(),
            (torch.zeros(2, CROP, CROP, 3, dtype=torch.uint8),),
            floats,
            dynamo=False,
            opset_version=17,
            input_names=["crops"],
            output_names=["features"],
            dynamic_axes={"crops": {0: "count"}, "features": {0: "count"}},
        )
        # Without reduce_range, sums overflow on CPUs that lack VNNI.
        quantize_dynamic(floats, partial, ["MatMul"], per_channel=True, reduce_range=True)

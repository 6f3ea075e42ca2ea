"""Winograd's F(4 × 4, 3 × 3), after Lavin and Gray (2016), for inference.

A tile of 16 outputs takes 36 products for each pair of channels, not 144.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

_OUT, _IN = 4, 6
# A row for each point at which the polynomials are evaluated: 0, ±1, ±2, ∞.
_OF_MAP = torch.tensor(
    [
        [4.0, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_OF_FILTER = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_TO_MAP = torch.tensor([[1.0, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])


def transform_filters(weight: Tensor) -> Tensor:
    """From (D, C, 3, 3) to (36, C, D)."""
    return torch.einsum("ya,dcab,xb->xycd", _OF_FILTER, weight, _OF_FILTER).flatten(0, 1).contiguous()


def convolve(x: Tensor, filters: Tensor, bias: Tensor) -> Tensor:
    """From fp32 maps (N, C, H, W) on a CPU to (N, D, H, W), channels-last."""
    count, channels, height, width = x.shape
    rows, columns = -(-height // _OUT), -(-width // _OUT)
    margins = 0, 0, 1, _OUT * columns - width + 1, 1, _OUT * rows - height + 1
    result = x.new_empty(count, rows, _OUT, columns, _OUT, len(bias))
    # Map by map, which keeps the steps in the cache.
    for cells, out in zip(x.permute(0, 2, 3, 1), result, strict=True):
        bands = _OF_MAP @ pad(cells, margins).flatten(1).unfold(0, _IN, _OUT).mT
        tiles = bands.view(rows, _IN, -1, channels).unfold(2, _IN, _OUT).permute(4, 1, 0, 2, 3)
        products = (_OF_MAP @ tiles.reshape(_IN, -1)).view(_IN * _IN, -1, channels) @ filters
        tiles = _TO_MAP @ (_TO_MAP @ products.view(_IN, -1)).view(_OUT, _IN, -1)
        torch.add(tiles.view(_OUT, _OUT, rows, columns, -1).permute(2, 1, 3, 0, 4), bias, out=out)
    whole = result.view(count, _OUT * rows, _OUT * columns, -1)
    return whole[:, :height, :width].contiguous().permute(0, 3, 1, 2)

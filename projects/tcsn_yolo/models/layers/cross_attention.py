"""The paper's cross attention module (CAM)."""

from torch import Tensor, nn

from ..precision import at_least_fp32, no_autocast


class _ZeroConv2d(nn.Conv2d):
    """Starts at zero, also after a backbone resets its convolutions."""

    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            nn.init.zeros_(parameter)


class CrossAttention(nn.Module):
    """Attention along each row and each column of a map (N, C, H, W).

    Rows and columns have a softmax each, and both results are added to the
    map. As in the paper there is no gate and no division by √d. The values
    start at zero, so a new module is the identity and does not disturb
    pretrained weights.

    Args:
        channels: C. Queries and keys have an eighth as many.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query = nn.Conv2d(channels, channels // 8, 1)
        self.key = nn.Conv2d(channels, channels // 8, 1)
        self.value = _ZeroConv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = (conv(x).permute(0, 2, 3, 1) for conv in (self.query, self.key, self.value))
        rows = _attend(query, key, value)
        columns = _attend(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2)).transpose(1, 2)
        return x + (rows + columns).permute(0, 3, 1, 2)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention within each line of tensors (N, lines, cells, channels)."""
    with no_autocast(query):
        weights = (at_least_fp32(query) @ at_least_fp32(key).transpose(2, 3)).softmax(3)
    return weights.to(value.dtype) @ value

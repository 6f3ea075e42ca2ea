"""The first step of the temporal network. It has no parameters."""

import torch
from torch import Tensor, nn

_ZERO = 114.0
_THIRD = 1 / 3
# A row for each output: its mix of the inputs, then `knee`, `squash` and `caution` of ChangeEncoder.
_OUTPUTS = [
    ((1, 0, 0, 0, 0, 0, 0, 0), 64, 0, 0),  # blue
    ((0, 1, 0, 0, 0, 0, 0, 0), 64, 0, 0),  # green
    ((0, 0, 1, 0, 0, 0, 0, 0), 64, 0, 0),  # red
    ((0, 0, 0, _THIRD, _THIRD, _THIRD, 0, 0), 6, 0.3, 0),  # change of brightness
    ((0, 0, 0, _THIRD, _THIRD, _THIRD, 0, 0), 1.5, 0.4, 1.5),  # the same, beside what is usual
    ((0, 0, 0, 1, 0, -1, 0, 0), 6, 0.5, 0),  # change of hue
    ((0, 0, 0, 0, 0, 0, 1, 0), 4, 0.5, 0),  # motion
    ((0, 0, 0, 0, 0, 0, 0, 1 / 6), 1.5, 0.5, 0),  # usual change
]


class ChangeEncoder(nn.Module):
    """Scales a frame's planes (N, 8, H, W), from 0 to 255, so that both faint and glaring change count.

    Each output is y / (knee + squash × |y| + caution × usual change), for a fixed mix y of the planes.
    W must be even.
    """

    CHANNELS = len(_OUTPUTS)

    def __init__(self) -> None:
        super().__init__()
        for name, values in zip(
            ("mix", "knee", "squash", "caution"), zip(*_OUTPUTS, strict=True), strict=True
        ):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32)[..., None, None])

    def forward(self, planes: Tensor) -> Tensor:
        mix, knee, squash, caution = (buffer[..., 0, 0] for buffer in self.buffers())
        damping = squash * torch.eye(self.CHANNELS, device=mix.device)
        damping = torch.cat([damping[:-1], damping[-1:] + caution])
        # Frames arrive with their planes last, and OpenVINO would move them there and back.
        pixels = planes.permute(0, 2, 3, 1)
        mixed = (pixels.reshape(-1, 2 * self.CHANNELS) - _ZERO) @ _twice(mix.T)
        encoded = mixed / (mixed.abs() @ _twice(damping) + torch.cat([knee, knee]))
        return encoded.reshape(pixels.shape).permute(0, 3, 1, 2)


def _twice(matrix: Tensor) -> Tensor:
    """The matrix for two pixels at once, which fill a processor's vector of 16 numbers."""
    blank = torch.zeros_like(matrix)
    return torch.cat([torch.cat([matrix, blank], dim=1), torch.cat([blank, matrix], dim=1)])

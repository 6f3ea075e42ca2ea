"""Moving a batch to the device and normalising it."""

from typing import Any

import torch
from mmdet.models import DetDataPreprocessor
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from mmyolo.registry import MODELS
from torch import Tensor


@MODELS.register_module()
class FramePreprocessor(DetDataPreprocessor):
    """DetDataPreprocessor, which also takes a batch as stacked tensors.

    Such a batch crosses to a GPU in two copies. It has `inputs` (N, H, W, C)
    of uint8 and `boxes` (all boxes, [label, x1, y1, x2, y2]) in input pixels.
    Its `box_counts` and `metas` are lists of N. Either kind gives `inputs`
    (N, C, H, W) of fp32.

    Args:
        channels_last: Lay stacked batches out so, which is faster for narrow
            networks even in fp32.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, *, channels_last: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channels_last = channels_last
        if self._enable_normalize and len(self.mean.unique()) == len(self.std.unique()) == 1:
            # In channels-last, torch takes ten times as long with a number for
            # each channel.
            self.mean, self.std = self.mean[:1], self.std[:1]

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        if isinstance(data.get("data_samples"), dict):
            data = _from_yolov5_collate(data["inputs"], data["data_samples"]["bboxes_labels"])
        if "box_counts" not in data:
            frames = data["inputs"]
            if isinstance(frames, list) and len({frame.shape for frame in frames}) == 1:
                # Frame by frame, a GPU would be waited for once for each.
                data = {**data, "inputs": torch.stack(self.cast_data(frames))}
            return super().forward(data, training)
        pixels, boxes = self.cast_data([data["inputs"], data["boxes"]])
        inputs = self.normalise(pixels)
        counts = data["box_counts"]
        samples = [
            DetDataSample(
                gt_instances=InstanceData(bboxes=corners, labels=labels),
                metainfo={**meta, "batch_input_shape": tuple(inputs.shape[2:])},
            )
            for corners, labels, meta in zip(
                boxes[:, 1:].split(counts), boxes[:, 0].long().split(counts), data["metas"], strict=True
            )
        ]
        return {"inputs": inputs, "data_samples": samples}

    def normalise(self, pixels: Tensor) -> Tensor:
        """From (N, H, W, C) of uint8 to the network's input."""
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        planes = pixels.permute(0, 3, 1, 2)
        planes = planes[:, [2, 1, 0]] if self._channel_conversion else planes
        inputs = planes.to(torch.float32, memory_format=layout)
        return inputs.sub_(self.mean).div_(self.std) if self._enable_normalize else inputs


def _from_yolov5_collate(frames: Tensor, boxes: Tensor) -> dict[str, Any]:
    """From (N, C, H, W) and (all boxes, [frame, label, x1, y1, x2, y2])."""
    return {
        "inputs": frames.permute(0, 2, 3, 1),
        "boxes": boxes[:, 1:],
        "box_counts": boxes[:, 0].long().bincount(minlength=len(frames)).tolist(),
        "metas": [{"img_shape": tuple(frames.shape[2:])}] * len(frames),
    }

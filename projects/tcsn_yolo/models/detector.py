"""Detectors that take their depth and width from one key, `size`."""

from typing import Any, NamedTuple

import torch
from mmdet.utils import ConfigType
from mmengine import ConfigDict, DefaultScope
from mmyolo.models import YOLODetector
from mmyolo.models.layers import CSPLayerWithTwoConv
from mmyolo.registry import MODELS

from .layers import DenseCSPLayer, FoldedConvModule


class Size(NamedTuple):
    """Factors of YOLOv8-L's depth and width, and P5's width before that."""

    depth: float
    width: float
    yolov8_p5_channels: int


SIZES = {
    "n": Size(0.33, 0.25, 1024),
    "s": Size(0.33, 0.5, 1024),
    "m": Size(0.67, 0.75, 768),
    "l": Size(1.0, 1.0, 512),
}


class SizedYOLO(YOLODetector):
    """A YOLODetector on images (N, C, H, W) that sizes its own parts.

    Args:
        size: n, s, m or l. It fills in the keys that the configs of
            `backbone`, `neck` and `bbox_head` leave out.
        width_share: Narrows every part by this factor.
    """

    def __init__(
        self,
        *,
        size: str,
        backbone: ConfigType,
        neck: ConfigType,
        bbox_head: ConfigType,
        width_share: float = 1.0,
        **kwargs: Any,
    ) -> None:
        if size not in SIZES:
            raise ValueError(f"size must be one of {', '.join(SIZES)}, not {size!r}")
        depth, width = SIZES[size].depth, SIZES[size].width * width_share
        backbone_channels, neck_channels, head_channels = self.channels(SIZES[size])
        head_module = {"widen_factor": width, **head_channels, **bbox_head["head_module"]}
        # Parts are looked up in the current scope, which only a Runner sets.
        with DefaultScope.overwrite_default_scope("mmyolo"):
            super().__init__(
                backbone=ConfigDict(
                    {"deepen_factor": depth, "widen_factor": width, **backbone_channels, **backbone}
                ),
                neck=ConfigDict({"deepen_factor": depth, "widen_factor": width, **neck_channels, **neck}),
                bbox_head=ConfigDict({**bbox_head, "head_module": head_module}),
                # SyncBatchNorm runs on GPUs only.
                **{"use_syncbn": torch.cuda.is_available(), **kwargs},
            )
        # MMYOLO's parts build these for themselves.
        for module in self.modules():
            if FoldedConvModule.fits(module):
                module.__class__ = FoldedConvModule
            elif type(module) is CSPLayerWithTwoConv:
                module.__class__ = DenseCSPLayer

    def channels(self, size: Size) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        """Further keys for the backbone, the neck and the head module."""
        return {}, {}, {}


@MODELS.register_module()
class TCSNYOLO(SizedYOLO):
    """TCSN-YOLO at one of YOLOv8's sizes, with SizedYOLO's arguments.

    It takes images (N, 3, H, W) whose sides are multiples of 32 pixels. With
    the paper's four parts switched off, it is YOLOv8.
    """

    def channels(self, size: Size) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        levels = [256, 512, size.yolov8_p5_channels]
        return (
            {"last_stage_out_channels": size.yolov8_p5_channels},
            {"in_channels": [128, *levels], "out_channels": levels},
            {"in_channels": levels},
        )

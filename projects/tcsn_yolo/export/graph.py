"""A trained model as one function of uint8 pixels, which torch can run and trace."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import Config
from torch import Tensor, nn

from tcsn_yolo.engine import config, cost, recipe, weights
from tcsn_yolo.engine.checkpoints import SECOND_LOOK, checkpoint_classes, read_checkpoint
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.history import PLANES, Floats
from tcsn_yolo.inference.letterbox import GREY
from tcsn_yolo.inference.model_info import ModelInfo
from tcsn_yolo.inference.second_look import SecondLook
from tcsn_yolo.media.images import Pixels
from tcsn_yolo.models import TemporalBackbone

_UNKNOWN_LICENCE = "Not stated. Weights trained on AI For Mankind's or HPWREN's data are CC BY-NC-SA 4.0."


class Graph(nn.Module):
    """Normalisation, the network and box decoding. `run` is an Engine.

    Args:
        cfg: The checkpoint's classes and image size are written into it.
    """

    def __init__(self, cfg: Config, checkpoint: str | Path) -> None:
        super().__init__()
        stored = read_checkpoint(checkpoint)
        self.meta = stored["meta"]
        if not (classes := checkpoint_classes(stored)):
            raise UserError(f"{checkpoint} does not name its classes.")
        config.set_classes(cfg, classes)
        config.take_image_size(cfg, self.meta.get("image_size"))
        if not (size := config.image_size(cfg)):
            raise UserError("The config's test pipeline has no Letterbox step, so the image size is unknown.")
        recipe.check_same_network(self.meta.get("recipe", {}), cfg, str(checkpoint))
        self.detector: Any = cost.build_model(cfg)
        weights.load_all(self.detector, stored["state_dict"], str(checkpoint))
        self.takes_content = hasattr(self.detector, "candidates")
        if not (self.takes_content or hasattr(self.detector.bbox_head, "candidates")):
            raise UserError(f"{type(self.detector.bbox_head).__name__} has no `candidates` method to export.")
        self.eval().requires_grad_(False)
        settings = cfg.model.test_cfg
        is_temporal = isinstance(self.detector.backbone, TemporalBackbone)
        on_stills = recipe.was_trained_on_stills(self.meta.get("recipe", {}))
        self.blank_planes = PLANES - 3 if is_temporal and on_stills else 0
        self.info = ModelInfo(
            classes=classes,
            size=size,
            history=is_temporal and not on_stills,
            min_score=config.score_threshold(cfg),
            nms_iou=settings.get("nms", {}).get("iou_threshold"),
            most_detections=settings.max_per_img,
            licence=self.meta.get("licence", _UNKNOWN_LICENCE),
            second_look=SecondLook.from_data(self.meta.get(SECOND_LOOK)),
        )

    def forward(
        self, pixels: Tensor, content: Tensor | None = None, lowest: float = 0.0
    ) -> tuple[Tensor, Tensor]:
        if self.blank_planes:
            pixels = nn.functional.pad(pixels.float(), (0, self.blank_planes), value=GREY)
        inputs = self.detector.data_preprocessor.normalise(pixels)
        if self.takes_content:
            boxes, scores = self.detector.candidates(inputs, content)
        else:
            boxes, scores = self.detector.bbox_head.candidates(self.detector.extract_feat(inputs), lowest)
        return boxes[0], scores[0]

    def run(self, pixels: Pixels, content: tuple[int, int], lowest: float = 0.0) -> tuple[Floats, Floats]:
        boxes, scores = self(
            torch.from_numpy(np.ascontiguousarray(pixels))[None], torch.tensor(content), lowest
        )
        return boxes.numpy(), scores.numpy()

"""The COCO metrics as an MMEngine metric."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmdet.evaluation import DumpDetResults
from mmengine import dump
from mmengine.evaluator import BaseMetric
from mmyolo.registry import METRICS

from tcsn_yolo.data.prepared import UNLISTED, Box, LabelledImage
from tcsn_yolo.detections import Detections
from tcsn_yolo.evaluation.coco import ScoredFrame, evaluate
from tcsn_yolo.files import atomic_path


@METRICS.register_module()
class SmokeMetric(BaseMetric):
    """Scores exactly the images that were tested, from the boxes that came with them.

    After an evaluation, the main process has its `frames`, and the `unlisted` ones, which do not count.
    """

    default_prefix = "coco"

    def __init__(self, *, score_threshold: float = 0.25, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.score_threshold = score_threshold
        self.frames: list[ScoredFrame] = []
        self.unlisted: list[ScoredFrame] = []

    def names(self) -> list[str]:
        """The keys that an evaluation will give."""
        nothing = Detections(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))
        blank = ScoredFrame(Path(), LabelledImage("", 1, 1, ()), nothing)
        return [f"{self.prefix}/{name}" for name in evaluate([blank], ["any"], self.score_threshold)[0]]

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        classes = self.dataset_meta["classes"]
        for sample in data_samples:
            height, width = sample["ori_shape"]
            boxes = tuple(
                Box(classes[instance["bbox_label"]], *instance["bbox"], bool(instance["ignore_flag"]))  # type: ignore[call-arg]
                for instance in sample["instances"]
            )
            found = Detections(
                *(sample["pred_instances"][key].cpu().numpy() for key in ("bboxes", "scores", "labels"))
            )
            truth = LabelledImage(sample["file_name"], width, height, boxes)
            self.results.append((sample["img_id"], ScoredFrame(Path(sample["img_path"]), truth, found)))

    def compute_metrics(self, results: list[tuple[int, ScoredFrame]]) -> dict[str, float]:
        self.frames = [frame for number, frame in results if number != UNLISTED]
        self.unlisted = [frame for number, frame in results if number == UNLISTED]
        return evaluate(self.frames, self.dataset_meta["classes"], self.score_threshold)[0]


class DumpListed(DumpDetResults):
    """MMDetection's tools expect a result for each listed image, and no others."""

    def compute_metrics(self, results: list[dict[str, Any]]) -> dict[str, float]:
        with atomic_path(Path(self.out_file_path)) as partial:
            dump([result for result in results if result["img_id"] != UNLISTED], partial)
        return {}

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
from tcsn_yolo.errors import UserError
from tcsn_yolo.evaluation.coco import SCORE_THRESHOLD, ScoredFrame, coco_results, evaluate
from tcsn_yolo.files import atomic_path, write_json


@METRICS.register_module()
class SmokeMetric(BaseMetric):
    """Scores exactly the images that were tested, from the boxes that came with them.

    After an evaluation, the main process has its `frames`, and the `unlisted` ones, which do not count.

    Args:
        classwise: Give a single class an AP of its own too. Several classes always get theirs.
        outfile_prefix: As in CocoMetric, save the detections as PREFIX.bbox.json.
        format_only: As in CocoMetric, compute no metrics.
    """

    default_prefix = "coco"

    def __init__(
        self,
        *,
        score_threshold: float = SCORE_THRESHOLD,
        classwise: bool = False,
        outfile_prefix: str | None = None,
        format_only: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.score_threshold = score_threshold
        self.classwise = classwise
        self.outfile_prefix = outfile_prefix
        self.format_only = format_only
        self.frames: list[ScoredFrame] = []
        self.unlisted: list[ScoredFrame] = []

    def names(self) -> list[str]:
        """The keys that an evaluation will give."""
        nothing = Detections(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))
        blank = ScoredFrame(Path(), LabelledImage("", 1, 1, ()), nothing)
        return [f"{self.prefix}/{name}" for name in self._evaluate([blank])]

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        classes = self.dataset_meta["classes"]
        for sample in data_samples:
            (height, width), path = sample["ori_shape"], Path(sample["img_path"])
            boxes = tuple(
                Box(classes[label], x1, y1, x2, y2, crowd)
                for label, (x1, y1, x2, y2), crowd in _truth(sample)
            )
            found = Detections(
                *(sample["pred_instances"][key].cpu().numpy() for key in ("bboxes", "scores", "labels"))
            )
            truth = LabelledImage(sample.get("file_name", path.name), width, height, boxes)
            self.results.append((_is_listed(sample), ScoredFrame(path, truth, found)))

    def compute_metrics(self, results: list[tuple[bool, ScoredFrame]]) -> dict[str, float]:
        self.frames = [frame for is_listed, frame in results if is_listed]
        self.unlisted = [frame for is_listed, frame in results if not is_listed]
        if self.outfile_prefix:
            write_json(Path(f"{self.outfile_prefix}.bbox.json"), coco_results(self.frames))
        return {} if self.format_only else self._evaluate(self.frames)

    def _evaluate(self, frames: Sequence[ScoredFrame]) -> dict[str, float]:
        return evaluate(frames, self.dataset_meta["classes"], self.score_threshold, self.classwise)[0]


def _is_listed(sample: dict[str, Any]) -> bool:
    # Only our data sets give a file_name. To a stock one, that id is like any other.
    return "file_name" not in sample or sample["img_id"] != UNLISTED


def _truth(sample: dict[str, Any]) -> list[tuple[int, list[float], bool]]:
    """Each box's label, corners and whether it is a crowd, from our pipelines or from stock ones."""
    if "instances" in sample:
        return [(box["bbox_label"], box["bbox"], bool(box["ignore_flag"])) for box in sample["instances"]]
    if "bboxes" not in sample["gt_instances"]:
        raise UserError("SmokeMetric needs LoadAnnotations in the pipeline, or `instances` in its meta_keys.")
    return [
        (label, corners, crowd)
        for group, crowd in ((sample["gt_instances"], False), (sample["ignored_instances"], True))
        if group
        for label, corners in zip(group["labels"].tolist(), group["bboxes"].tolist(), strict=True)
    ]


class DumpListed(DumpDetResults):
    """MMDetection's tools expect a result for each listed image, and no others."""

    def compute_metrics(self, results: list[dict[str, Any]]) -> dict[str, float]:
        with atomic_path(Path(self.out_file_path)) as partial:
            dump(list(filter(_is_listed, results)), partial)
        return {}

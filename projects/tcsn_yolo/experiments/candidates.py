"""A network's boxes on one part of a set, with the second look's features, kept for tuning."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from mmengine import Config, DefaultScope
from mmyolo.registry import DATASETS

from tcsn_yolo.alarms.evidence import WEAKEST_SCORE
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.datasets.samplers import SeededIndex
from tcsn_yolo.detections import shared_areas
from tcsn_yolo.evaluation.alarm_replay import Seen
from tcsn_yolo.evaluation.fires import FireSequence, sequences_of
from tcsn_yolo.experiments.fitting import Example
from tcsn_yolo.export import formats
from tcsn_yolo.export.graph import Graph
from tcsn_yolo.files import atomic_path
from tcsn_yolo.inference.detector import Detector, Scaled
from tcsn_yolo.inference.engines import Engine, open_export
from tcsn_yolo.inference.history import Floats
from tcsn_yolo.inference.look import Look
from tcsn_yolo.inference.model_info import ModelInfo
from tcsn_yolo.inference.second_look import SecondLook, describe
from tcsn_yolo.workers import map_ahead

_MOST_DRAWN = 1500
_DRAWN_AN_IMAGE = 2
# The turn at which RandomView gives its wide shape.
_WIDE_TURN = 48
_ON_PLUME = 0.5


@dataclass(frozen=True)
class Candidates:
    sequences: list[FireSequence]
    looks: dict[str, tuple[Look, Floats]]
    """By file: the network's own scores, and the features of its best boxes."""
    drawn: list[Example]
    """From the training pipeline, whose pasted plumes, disturbances and still images add variety."""

    def seen(self, second_look: SecondLook | None) -> Seen:
        def rescored(look: Look, features: Floats) -> Look:
            return replace(look, found=second_look.rescore(look.found, features)) if second_look else look

        return [
            (fire, [rescored(*self.looks[row.file]) for _, row in fire.frames]) for fire in self.sequences
        ]

    def examples(self) -> Iterator[Example]:
        yield from self.drawn
        for fire in self.sequences:
            for seconds, row in fire.frames:
                look, features = self.looks[row.file]
                if (hits := fire.on_plume(seconds, row, look.found.boxes)) is not None:
                    yield from (
                        Example(x, bool(hit), fire.name) for x, hit in zip(features, hits, strict=False)
                    )

    def save(self, path: Path) -> None:
        index = {
            "looks": {file: look.to_json() for file, (look, _) in self.looks.items()},
            "drawn": [example[1:] for example in self.drawn],
        }
        arrays = [features for _, features in self.looks.values()] + [
            example.features for example in self.drawn
        ]
        with atomic_path(path) as partial:
            np.savez(partial, *arrays, index=json.dumps(index))

    @classmethod
    def load(cls, path: Path, prepared: PreparedSet, split: str) -> Candidates:
        with np.load(path) as stored:
            index = json.loads(stored["index"].item())
            arrays = (stored[f"arr_{number}"] for number in range(len(stored) - 1))
            looks = {file: (Look.from_json(look), next(arrays)) for file, look in index["looks"].items()}
            drawn = [Example(next(arrays), *rest) for rest in index["drawn"]]
        return cls(sequences_of(prepared, split), looks, drawn)


def open_network(cfg: Config, checkpoint: str | Path) -> tuple[ModelInfo, Engine]:
    """As an export, which runs several times as fast as torch."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        formats.save(formats.to_onnx(Graph(cfg, checkpoint)), path, as_openvino=False)
        return open_export(path)


def collect(cfg: Config, checkpoint: str | Path, prepared: PreparedSet, split: str) -> Candidates:
    info, engine = open_network(cfg, checkpoint)
    detector = Detector(replace(info, second_look=None), engine, min_score=WEAKEST_SCORE)

    def follow(fire: FireSequence) -> dict[str, tuple[Look, Floats]]:
        camera, looks = detector.camera(), {}
        for seconds, row in fire.frames:
            sighting = camera.remember(camera.detector.scale(prepared.image_dir / row.file), seconds)
            look = camera.find(sighting)
            looks[row.file] = look, sighting.frame.describe(look.found)
        return looks

    sequences = sequences_of(prepared, split)
    looks = {file: look for followed in map_ahead(follow, sequences) for file, look in followed.items()}
    return Candidates(sequences, looks, _draw_examples(cfg, detector, prepared, split))


def _draw_examples(cfg: Config, detector: Detector, prepared: PreparedSet, split: str) -> list[Example]:
    if not any(image.boxes for image in prepared.read(split).images):
        return []
    options = {"data_root": str(prepared.root), "split": split, "more_splits": ()}
    with DefaultScope.overwrite_default_scope("mmyolo"):
        dataset = DATASETS.build({**cfg.train_dataloader.dataset, **options})

    def judge(sample: dict[str, Any]) -> list[Example]:
        image = sample["img"]
        found = detector.find(Scaled([image], image.shape[1], image.shape[0]))
        shares = shared_areas(found.boxes, sample["gt_bboxes"]).max(1, initial=0)
        group = f"drawn from {Path(sample['file_name']).parent}"
        return [
            Example(features, bool(share), group)
            for features, share in zip(describe(image, found), shares, strict=False)
            if share == 0 or share > _ON_PLUME
        ]

    count = min(_MOST_DRAWN, _DRAWN_AN_IMAGE * len(dataset))
    samples = (dataset[SeededIndex(n * len(dataset) // count, n, _WIDE_TURN)] for n in range(count))
    return [example for judged in map_ahead(judge, samples) for example in judged]

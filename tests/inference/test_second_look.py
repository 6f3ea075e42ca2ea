import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tests.sequences import PATCH, red_detector, view

from tcsn_yolo.detections import Detections
from tcsn_yolo.errors import UserError
from tcsn_yolo.experiments.fitting import Example, fit_second_look
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.inference.model_info import ModelInfo
from tcsn_yolo.inference.second_look import FEATURES, MOST_BOXES, SecondLook, describe


def boxes(*scores, box=PATCH):
    count = len(scores)
    return Detections(np.tile(np.float32(box), (count, 1)), np.float32(scores), np.zeros(count, int))


def random_look(rng):
    return SecondLook(*(tuple(rng.normal(0, 0.03, size + 1).tolist()) for size in (2 * FEATURES, FEATURES)))


@pytest.mark.parametrize("crops", [1, 2])
def test_scores_match_a_naive_version(crops):
    rng = np.random.default_rng(0)
    look, features = random_look(rng), rng.normal(size=(2, crops * FEATURES))
    expected = []
    for row, score in zip(features, (0.9, 0.5), strict=True):
        heads = [look.still, look.with_history][:crops]
        logit = np.mean(
            [sum(w * x for w, x in zip(head[:-1], row, strict=False)) + head[-1] for head in heads]
        )
        expected.append(score / np.sqrt(1 + np.exp(-logit)))
    rescored = look.rescore(boxes(0.9, 0.5, 0.16), features.astype(np.float32))
    np.testing.assert_allclose(rescored.scores, sorted([*expected, 0.04], reverse=True), rtol=1e-4)


@pytest.mark.parametrize("box", [PATCH, (0, 0, 128, 96), (126, 94, 128, 96)])
def test_only_the_best_boxes_are_described_and_each_by_itself(box):
    assert describe(view(), boxes(0.19, box=box)).shape == (0, FEATURES)
    many = describe(view(), boxes(*[0.9] * 30, box=box))
    assert many.shape == (MOST_BOXES, FEATURES)
    np.testing.assert_array_equal(many[3], describe(view(), boxes(0.9, box=box))[0])


def test_a_box_at_the_frames_edge_is_in_the_middle_of_its_crop():
    frame = view(patch=(0, 40, 20, 56))
    mirrored = np.hstack([frame[:, 31::-1], frame[:, :96]])
    at_edge, within = (
        describe(frame, boxes(0.9, box=(0, 40, 20, 56))),
        describe(mirrored, boxes(0.9, box=(32, 40, 52, 56))),
    )
    np.testing.assert_array_equal(at_edge, within)


def test_a_fitted_second_look_silences_one_thing_and_not_another_with_or_without_history():
    smoke, windsock = PATCH, (90, 20, 94, 60)
    plain, examples = red_detector(history=True), []
    for scene in range(6):
        camera = plain.camera()
        for moment, patch in enumerate([None, smoke, windsock, smoke, windsock]):
            frame = camera.remember(plain.scale(view(scene, moment, patch)), 60 * moment).frame
            examples += [Example(x, patch == smoke, f"{scene}") for x in frame.describe(plain.find(frame))]
    info = replace(plain.info, second_look=fit_second_look(examples * 20))
    detector = Detector(ModelInfo.from_json(info.to_json(), Path()), plain.engine, min_score=0.64)
    camera = detector.camera()
    camera(view(9), 0)
    assert [len(camera(view(9, n, patch), 60 * n)) for n, patch in ((1, windsock), (2, smoke))] == [0, 1]
    assert [len(detector(view(9, 0, patch))) for patch in (windsock, smoke)] == [0, 1]


def test_exports_of_format_1_open_and_a_damaged_second_look_is_named():
    stored = json.loads(red_detector().info.to_json())
    del stored["second_look"]
    assert ModelInfo.from_json(json.dumps({**stored, "format": 1}), Path()) == red_detector().info
    with pytest.raises(UserError, match="damaged"):
        ModelInfo.from_json(json.dumps({**stored, "second_look": {"still": [1], "with_history": []}}), Path())

import numpy as np
import pytest

from tcsn_yolo.errors import UserError
from tcsn_yolo.experiments.fitting import Example, fit_second_look, logistic_regression
from tcsn_yolo.inference.second_look import FEATURES


def test_the_regression_matches_newtons_method():
    rng = np.random.default_rng(0)
    x, weights, offsets = rng.normal(size=(60, 4)), rng.uniform(0.5, 2, 60), rng.normal(size=60)
    y = x[:, 0] + rng.normal(size=60) > 0.3
    design, penalty, head = np.column_stack([x, np.ones(60)]), np.diag([3.0] * 4 + [0]), np.zeros(5)
    for _ in range(20):
        odds = 1 / (1 + np.exp(-design @ head - offsets))
        curvature = design.T @ np.diag(weights * odds * (1 - odds)) @ design + penalty
        head -= np.linalg.solve(curvature, design.T @ (weights * (odds - y)) + penalty @ head)
    np.testing.assert_allclose(logistic_regression(x, y, weights, offsets, 3), head, atol=1e-3)


def examples(count, sign=1):
    features = np.random.default_rng(count).normal(size=(count, 2 * FEATURES)).astype(np.float32)
    features[:, :20] += sign * np.where(np.arange(count) % 2, 1, -1)[:, None]
    return [Example(row, bool(n % 2), "") for n, row in enumerate(features)]


def test_a_few_contrary_examples_do_not_undo_a_second_look_and_one_kind_alone_changes_nothing():
    start = fit_second_look(examples(600))
    assert (
        np.mean(fit_second_look(examples(6, sign=-1), start).still[:20]) > 0.8 * np.mean(start.still[:20]) > 0
    )
    assert fit_second_look(examples(6)[::2], start) == start
    with pytest.raises(UserError, match="both true and false"):
        fit_second_look(examples(6)[::2])

"""Fitting the second look's heads to judged boxes."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.history import Floats
from tcsn_yolo.inference.second_look import FEATURES, SecondLook

# Against the sum of the examples' weights, on standardised features.
_PENALTY = 1000
_MOST_WEIGHT = 2000


class Example(NamedTuple):
    features: Floats
    is_smoke: bool
    group: str
    """Examples of one group are much alike, as those of one sequence are."""


def fit_second_look(examples: Sequence[Example], start: SecondLook | None = None) -> SecondLook:
    """With a `start`, few examples move it only a little, and a head without any stays as it is."""
    if start is None and len({example.is_smoke for example in examples}) < 2:
        raise UserError("The second look needs both true and false boxes to learn from. Train for longer.")
    still = _fit_head(examples, np.array(start.still) if start else np.zeros(FEATURES + 1))
    with_history = _fit_head(
        [example for example in examples if len(example.features) > FEATURES],
        np.array(start.with_history) if start else np.zeros(2 * FEATURES + 1),
    )
    return SecondLook(*(tuple(float(f"{x:.6g}") for x in head) for head in (with_history, still)))


def _fit_head(examples: Sequence[Example], start: NDArray[np.float64]) -> NDArray[np.float64]:
    is_smoke = np.array([example.is_smoke for example in examples], bool)
    if is_smoke.all() or not is_smoke.any():
        return start
    features = np.array([example.features[: len(start) - 1] for example in examples], np.float32)
    sizes = Counter((example.group, example.is_smoke) for example in examples)
    weights = np.array([sizes[example.group, example.is_smoke] ** -0.5 for example in examples])
    # Both kinds weigh the same in all, however many boxes of each the detector happens to draw.
    total = min(_MOST_WEIGHT, is_smoke.sum(), (~is_smoke).sum())
    for kind in (is_smoke, ~is_smoke):
        weights[kind] *= total / weights[kind].sum()
    mean, deviation = features.mean(0), features.std(0) + 1e-3
    offsets = features @ start[:-1] + start[-1]
    step = logistic_regression((features - mean) / deviation, is_smoke, weights, offsets, _PENALTY)
    slopes = step[:-1] / deviation
    return start + np.append(slopes, step[-1] - slopes @ mean)


def logistic_regression(
    x: Floats,
    y: NDArray[np.bool_],
    weights: NDArray[np.float64],
    offsets: NDArray[np.float64],
    penalty: float,
) -> NDArray[np.float64]:
    """The slopes and bias to add to the logits `offsets`. The loss is ½ × penalty × slopes² more."""

    def loss(head: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        slopes = head[:-1]
        logits = x @ slopes.astype(x.dtype) + head[-1] + offsets
        errors = weights * (expit(logits) - y)
        value = weights @ (np.logaddexp(0, logits) - y * logits) + penalty * slopes @ slopes / 2
        return value, np.append(errors.astype(x.dtype) @ x + penalty * slopes, errors.sum())

    return minimize(loss, np.zeros(x.shape[1] + 1), jac=True, method="L-BFGS-B", options={"maxiter": 200}).x

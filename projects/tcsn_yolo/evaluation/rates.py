"""How far a small count of events can be trusted."""

import math

_TAIL = 0.025


def poisson_interval(count: int) -> tuple[float, float]:
    """The exact 95% interval of the mean, if the events come independently. SciPy is not on the edge."""
    return _mean_for(count - 1, 1 - _TAIL) if count else 0.0, _mean_for(count, _TAIL)


def _mean_for(count: int, odds: float) -> float:
    """The mean at which `count` events or fewer have those odds."""
    low, high = 0.0, 2.0 * count + 10
    for _ in range(50):
        mean = (low + high) / 2
        at_most = sum(math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(count + 1))
        low, high = (mean, high) if at_most > odds else (low, mean)
    return mean

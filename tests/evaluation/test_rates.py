import pytest
from scipy.stats import chi2

from tcsn_yolo.evaluation.rates import poisson_interval


@pytest.mark.parametrize("count", [0, 1, 2, 12, 900])
def test_the_interval_is_garwoods(count):
    expected = chi2.ppf(0.025, 2 * count) / 2 if count else 0, chi2.ppf(0.975, 2 * count + 2) / 2
    assert poisson_interval(count) == pytest.approx(expected)

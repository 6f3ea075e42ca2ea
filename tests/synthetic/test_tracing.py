import numpy as np
from tests.sequences import view

from tcsn_yolo.inference.history import History
from tcsn_yolo.synthetic.tracing import trace_back


def test_a_young_plume_is_found_within_its_later_box_and_nothing_before_it():
    history, young = History(), (48, 50, 56, 58)
    *_, clear, empty, smoky = (
        history.add(view(0, n, young if n == 5 else None, colour=(230, 230, 230)), 60 * n) for n in range(6)
    )
    later = np.array([40, 35, 75, 60], np.float32)
    np.testing.assert_allclose(trace_back(smoky, clear, later), young, atol=2)
    assert trace_back(empty, clear, later) is None

"""How a plume's scores add up to an alarm."""

import math

THRESHOLD = 0.46
WEAKEST_SCORE = 0.1
"""Detections from this score up count as evidence."""

_MEMORY_SECONDS = 60
# However long a camera was silent, one frame is only a minute's evidence.
_LONGEST_STEP = 60


def add_frame(evidence: float, score: float, elapsed: float) -> float:
    """The evidence, from 0 to 1, after a frame that came `elapsed` seconds after the last.

    It is a running mean of the score: a clear plume needs two frames a minute or more apart, or as long in
    video, and a doubtful one needs more. A new track starts from 0, and a frame without the plume scores 0.
    """
    return evidence - math.expm1(-min(elapsed, _LONGEST_STEP) / _MEMORY_SECONDS) * (score - evidence)


def seconds_to_reach(threshold: float, evidence: float) -> float:
    """The least time in which a plume's evidence can get there."""
    return _MEMORY_SECONDS * math.log((1 - evidence) / (1 - threshold)) if threshold < 1 else math.inf

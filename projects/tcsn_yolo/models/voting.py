"""Box voting.

Smoke has no edge, so the cells on one plume disagree, and their mean beats the
surest one.
"""

from torch import Tensor

VOTERS = 32
# A vote grows from nothing to full between these IoUs. With a sharp cut,
# rounding could move a box.
_APART, _TOGETHER = 0.1, 0.3
_TINY = 1e-12


def vote(boxes: Tensor, scores: Tensor) -> Tensor:
    """Moves each box (N, cells, 4) towards the surest boxes that overlap it.

    The result is a weighted mean. A voter weighs its lead in `scores`
    (N, cells, classes) over the last voter, in the classes of the box that it
    votes on. That box weighs its own score, up to the last voter's.
    """
    own = scores.sum(-1, keepdim=True).clamp(min=_TINY)
    surest, cells = own.topk(min(VOTERS, int(own.shape[1])), dim=1)
    voters, last = boxes.gather(1, cells.expand(-1, -1, 4)), surest[:, -1:]
    leads = (scores.gather(1, cells.expand(-1, -1, scores.shape[2])) - last).clamp(min=0)
    agreement = ((_ious(voters, boxes) - _APART) / (_TOGETHER - _APART)).clamp(0, 1)
    weights = agreement * (leads @ (scores / own).transpose(1, 2))
    kept = own.minimum(last)
    return (kept * boxes + weights.transpose(1, 2) @ voters) / (kept + weights.sum(1)[..., None])


def _ious(few: Tensor, many: Tensor) -> Tensor:
    """(N, few, many).

    MMDetection's broadcasts over pairs of corners, which is slow in ONNX
    Runtime.
    """
    a, b = few.split(1, dim=2), many.transpose(1, 2).split(1, dim=1)
    width, height = ((a[i + 2].minimum(b[i + 2]) - a[i].maximum(b[i])).clamp(min=0) for i in (0, 1))
    first, second = ((x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in (a, b))
    shared = width * height
    return shared / (first + _TINY + second - shared)

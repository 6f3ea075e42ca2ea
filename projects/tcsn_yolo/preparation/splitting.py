"""Giving each sample its part, a camera at a time."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from tcsn_yolo.data.prepared import SPLITS, Box
from tcsn_yolo.preparation.cameras import Group
from tcsn_yolo.preparation.records import Findings, Sample

SHARES = {"train": 0.8, "val": 0.1, "test": 0.1}
SMALL_AREA = 32 * 32
"""COCO's bound on a small box, in square pixels."""

_TRIES = 2000
_CLOSE_ENOUGH = 0.06
_STRETCHES = 10


def is_small(box: Box) -> bool:
    return (box.x2 - box.x1) * (box.y2 - box.y1) < SMALL_AREA


def split_samples(groups: Sequence[Group], method: str, seed: int, findings: Findings) -> None:
    """Sets `split` on every sample. `method` is auto, camera, random, or the name of a part."""
    samples = list(chain.from_iterable(groups))
    brought = {sample.split for sample in _counted(samples) if sample.split}
    if method in SPLITS:
        _put(samples, method)
        findings.notes.append(f"Every image is in the {method} split.")
    elif method == "random":
        _share_out([[sample] for sample in samples if sample.labels], SPLITS, seed, balance_boxes=False)
        _share_out([[sample] for sample in samples if not sample.labels], SPLITS, seed, balance_boxes=False)
        findings.notes.append(f"Split at random with seed {seed}, so every split has the same cameras.")
    elif method == "auto" and len(brought) > 1:
        _complete(groups, brought, seed, findings)
    else:
        if brought:
            findings.notes.append(f"The source's own split ({', '.join(sorted(brought))}) is not kept.")
        _split_by_camera(groups, SPLITS, seed, findings)


def _complete(groups: Sequence[Group], brought: set[str], seed: int, findings: Findings) -> None:
    """Keeps the parts that the sources bring. Other images follow their camera."""
    findings.notes.append("The source's own split is kept; --split camera makes a new one.")
    free = []
    for group in groups:
        parts = Counter(sample.split for sample in group if sample.split)
        if parts:
            part = "train" if "train" in parts else parts.most_common(1)[0][0]
            _put([sample for sample in group if not sample.split], part)
        else:
            free.append(group)
    if len(_with_boxes(free)) >= len(SPLITS):
        _share_out(free, SPLITS, seed)
    else:
        _put(list(chain.from_iterable(free)), "train")
    if "train" in brought and not any(sample.split == "val" for group in groups for sample in group):
        findings.notes.append("It has no val split, so one is taken from its training split.")
        training = [[sample for sample in group if sample.split == "train"] for group in groups]
        _split_by_camera([group for group in training if group], ("train", "val"), seed, findings)


def _split_by_camera(groups: Sequence[Group], parts: Sequence[str], seed: int, findings: Findings) -> None:
    cameras = len(_with_boxes(groups))
    if cameras >= len(parts):
        findings.notes.append(f"Split by camera with seed {seed}; cameras found: {len(groups):,}.")
        _share_out(groups, parts, seed)
        return
    too_few = f"Too few cameras to split by: {len(parts)} are needed, and the labels cover {cameras}."
    for name, pieces in (("sequence", _sequences(groups)), ("stretches of frames", _stretches(groups))):
        if len(_with_boxes(pieces)) >= len(parts):
            findings.notes.append(f"{too_few} Split by {name} instead, with seed {seed}.")
            _share_out(pieces, parts, seed)
            return
    findings.notes.append(f"{too_few} There are too few images as well, so all are in the training split.")
    _put(list(chain.from_iterable(groups)), "train")


def _sequences(groups: Sequence[Group]) -> list[Group]:
    sequences: dict[tuple[int, str | None], Group] = {}
    for number, group in enumerate(groups):
        for sample in group:
            sequences.setdefault((number, sample.sequence), []).append(sample)
    return list(sequences.values())


def _stretches(groups: Sequence[Group]) -> list[Group]:
    """Each camera's frames, in order of time or else of name, cut into runs with equally many labels."""
    stretches: dict[tuple[int, int], Group] = {}
    for number, group in enumerate(groups):
        counted = {id(sample) for sample in _counted(group)}
        seen = 0
        for sample in sorted(
            group, key=lambda sample: (sample.unix_time or 0, len(sample.file), sample.file)
        ):
            stretch = min(seen, len(counted) - 1) * _STRETCHES // len(counted)
            stretches.setdefault((number, stretch), []).append(sample)
            seen += id(sample) in counted
    return list(stretches.values())


def _counted(samples: Sequence[Sample]) -> Sequence[Sample]:
    """The samples that the shares refer to: the annotated ones, if there are any."""
    return [sample for sample in samples if sample.labels] or samples


def _with_boxes(groups: Sequence[Group]) -> Sequence[Group]:
    return [group for group in groups if any(sample.boxes for sample in group)] or groups


def _put(samples: Sequence[Sample], part: str) -> None:
    for sample in samples:
        sample.split = part


def _share_out(groups: Sequence[Group], parts: Sequence[str], seed: int, balance_boxes: bool = True) -> None:
    """Shuffles the groups and cuts the row into parts, until the shares are close and every split has
    boxes and small boxes. Failing that, takes the best shuffle."""
    if len(groups) < len(parts):
        _put(list(chain.from_iterable(groups)), "train")
        return
    counted = {id(sample) for sample in _counted(list(chain.from_iterable(groups)))}
    sizes = np.array([sum(id(sample) in counted for sample in group) for group in groups])
    boxes = [[box for sample in group for box in sample.boxes] for group in groups]
    # Lacking boxes costs more than any imbalance; lacking small ones, as much as ten points misplaced.
    wishes = [(np.array([bool(found) for found in boxes]), 10.0)]
    if balance_boxes:
        wishes.append((np.array([any(map(is_small, found)) for found in boxes]), 0.2))
    targets = np.array([SHARES[part] for part in parts]) / sum(SHARES[part] for part in parts)
    random = np.random.default_rng(seed)
    best_cost, best = np.inf, []
    for _ in range(_TRIES if len(groups) < 1000 else _TRIES // 20):
        order = random.permutation(len(groups))
        pieces = np.split(order, _cuts(sizes[order], targets))
        cost = np.abs([sizes[piece].sum() / sizes.sum() for piece in pieces] - targets).sum()
        for has, penalty in wishes:
            parts_with_one = sum(bool(has[piece].any()) for piece in pieces)
            cost += penalty * max(0, min(int(has.sum()), len(parts)) - parts_with_one)
            cost += penalty * (has.any() and not has[pieces[0]].any())
        if cost < best_cost:
            best_cost, best = cost, pieces
        if cost <= _CLOSE_ENOUGH:
            break
    for part, piece in zip(parts, best, strict=True):
        for index in piece.tolist():
            _put(groups[index], part)


def _cuts(sizes: np.ndarray, targets: np.ndarray) -> list[int]:
    """Where to cut a row of groups so that the pieces come closest to their shares, none being empty."""
    filled = np.cumsum(sizes) / sizes.sum()
    cuts = [0]
    for number, target in enumerate(np.cumsum(targets)[:-1], 1):
        closest = int(np.abs(filled - target).argmin()) + 1
        cuts.append(min(max(closest, cuts[-1] + 1), len(sizes) - len(targets) + number))
    return cuts[1:]

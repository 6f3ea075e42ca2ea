"""Grouping samples by camera, from their names and their pixels together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from scipy.cluster.hierarchy import DisjointSet

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.media.names import roboflow_original
from tcsn_yolo.preparation import audit, views
from tcsn_yolo.preparation.records import Finding, Findings, Sample

Group = list[Sample]
"""Samples that belong in one part."""

# Trying shifts takes time in the square of the groups, and unrelated stills are a group each.
_MOST_SHIFTED_GROUPS = 500


def signatures(samples: Iterable[Sample]) -> views.Signatures:
    return views.stack([sample.signature for sample in samples if sample.signature is not None])


def group_by_camera(samples: Sequence[Sample]) -> list[Group]:
    """Joins samples that share a camera's name, a sequence, an original or a view."""
    joined = DisjointSet(range(len(samples)))
    first: dict[tuple[int, str], int] = {}
    named = [
        (first.setdefault((kind, name), index), index)
        for index, sample in enumerate(samples)
        for kind, name in enumerate(
            (sample.camera, sample.sequence, sample.sha256, roboflow_original(sample.path))
        )
        if name
    ]
    for one, other in chain(named, views.same_view_pairs(signatures(samples))):
        joined.merge(one, other)
    largest = sorted(map(sorted, joined.subsets()), key=len, reverse=True)[:_MOST_SHIFTED_GROUPS]
    group_views = [signatures(samples[index] for index in indices) for indices in largest]
    for one, other in views.shifted_view_pairs(group_views):
        joined.merge(largest[one][0], largest[other][0])
    groups: dict[int, Group] = {}
    for index, sample in enumerate(samples):
        groups.setdefault(joined[index], []).append(sample)
    return list(groups.values())


def name_cameras(groups: Sequence[Group]) -> None:
    """Gives each sample without a camera its group's. A made-up name comes from the images' bytes, so
    that two sets never share one by chance."""
    likely = [{sample.likely_camera for sample in group if sample.likely_camera} for group in groups]
    uses = Counter(chain.from_iterable(likely))
    for group, names in zip(groups, likely, strict=True):
        known = [
            name for name, _ in Counter(sample.camera for sample in group if sample.camera).most_common(1)
        ]
        known += sorted(name for name in names if uses[name] == 1)
        name = known[0] if known else f"view-{min(sample.sha256 for sample in group)[:12]}"
        for sample in group:
            sample.camera = sample.camera or name


def without_cameras_of(groups: Sequence[Group], other: PreparedSet, findings: Findings) -> list[Group]:
    """The groups that share neither a name nor a view with the other set's training split."""
    names = audit.cameras(other, "train")
    references = views.read_signatures(audit.training_images(other))
    similarity = iter(views.best_similarity(signatures(chain.from_iterable(groups)), references).tolist())
    kept = []
    for group in groups:
        closest = max(next(similarity) for _ in group)
        if closest >= views.SAME_VIEW or any(sample.camera in names for sample in group):
            for sample in group:
                findings.add(Finding.TRAINED_CAMERA, sample.shown)
        else:
            kept.append(group)
    return kept

"""Putting a checkpoint's weights into a model, or saying why they do not fit."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from torch import Tensor, nn

from tcsn_yolo.errors import UserError

_HEAD = "bbox_head."
# The last layers of YOLOv8's head, which have a row for each class.
_CLASS_OUTPUTS = re.compile(r"bbox_head\.head_module\.cls_preds\.\d+\.2\.(weight|bias)")


def load_all(model: nn.Module, weights: dict[str, Tensor], source: str) -> None:
    """Loads the weights of exactly this model."""
    missing, unused, misshapen = _compare(model, weights)
    faults = [
        f"{label}: {_summarise(names)}"
        for label, names in (
            ("it lacks", missing),
            ("the model lacks", unused),
            ("shapes differ in", misshapen),
        )
        if names
    ]
    if faults:
        raise UserError(f"{source} does not fit this config's model; " + "; ".join(faults) + ".")
    model.load_state_dict(weights)


def known_classes(stored: Sequence[str], classes: Sequence[str]) -> dict[int, int]:
    """For each of `classes` that is among the `stored` ones, in any letter case: its label, and theirs."""
    labels = {name.casefold(): label for label, name in enumerate(stored)}
    return {label: labels[name.casefold()] for label, name in enumerate(classes) if name.casefold() in labels}


def keep_class_outputs(
    model: nn.Module, weights: dict[str, Tensor], known: dict[int, int]
) -> dict[str, Tensor]:
    """The weights, with the outputs of the `known_classes` in the model's rows. Its other rows stay fresh."""
    weights = dict(weights)
    for name, fresh in model.state_dict().items():
        if (
            known
            and _CLASS_OUTPUTS.fullmatch(name)
            and name in weights
            and weights[name].shape[1:] == fresh.shape[1:]
        ):
            rows = fresh.clone()
            rows[list(known)] = weights[name][list(known.values())].to(rows)
            weights[name] = rows
    return weights


def load_starting_point(model: nn.Module, weights: dict[str, Tensor], source: str) -> str:
    """Loads a related model, which may have other classes or lack parts. Returns a short report."""
    weights = dict(weights)
    for name, module in model.named_modules():
        if hasattr(module, "adapt_weights"):
            module.adapt_weights(weights, f"{name}." if name else "")
    missing, unused, misshapen = _compare(model, weights)
    if outside_head := [name for name in misshapen if not name.startswith(_HEAD)]:
        raise UserError(
            f"{source} does not fit this config's model, which may be another size; "
            f"shapes differ in: {_summarise(outside_head)}."
        )
    backbone = [name for name in model.state_dict() if name.startswith("backbone.")]
    if 2 * sum(name in weights for name in backbone) < len(backbone):
        raise UserError(f"{source} is from another kind of model: it lacks most of this one's backbone.")
    fitting = {name: tensor for name, tensor in weights.items() if name not in {*unused, *misshapen}}
    model.load_state_dict(fitting, strict=False)
    lines = [f"Loaded {len(fitting)} tensors from {source}."]
    for label, names in (
        ("Not in it", missing),
        ("Other shape, not loaded", misshapen),
        ("Not used", unused),
    ):
        if names:
            lines.append(f"  {label}: {_summarise(names)}")
    return "\n".join(lines)


def _compare(model: nn.Module, weights: dict[str, Tensor]) -> tuple[list[str], list[str], list[str]]:
    """The names that the weights lack, that the model lacks, and whose shapes differ."""
    own = model.state_dict()
    return (
        [name for name in own if name not in weights and not name.endswith("num_batches_tracked")],
        [name for name in weights if name not in own],
        [name for name in own if name in weights and own[name].shape != weights[name].shape],
    )


def _summarise(names: Iterable[str], most: int = 5) -> str:
    counts = Counter(".".join(name.split(".")[:3]) for name in names)
    shown = [f"{module} ({count})" for module, count in list(counts.items())[:most]]
    return ", ".join(shown) + (f" and {len(counts) - most} more parts" if len(counts) > most else "")

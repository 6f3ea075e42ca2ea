"""What a checkpoint records about its run, and the checks of a later config against that."""

import hashlib
import json
from pathlib import Path

from mmengine import Config
from mmengine.dist import get_world_size

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine.config import flatten, sources
from tcsn_yolo.errors import UserError

Recipe = dict[str, str]

_ANNOTATIONS = "training annotations"
_HISTORY = "dataset.history"
_NETWORK = ("model.type", "model.size", "model.data_preprocessor.", "model.backbone.", "model.neck.")
_TRAINING_ONLY = ("init_cfg", "frozen_stages", "norm_eval", "non_blocking")


def describe_run(cfg: Config, prepared: PreparedSet | None, seed: int) -> Recipe:
    """Everything that the result depends on, and nothing that may differ between machines."""
    loader = cfg.train_dataloader
    dataset = sources(loader.dataset)[0]
    return {
        **flatten(cfg.train_cfg.get("max_epochs"), "epochs"),
        **flatten(loader.batch_size, "batch size"),
        **flatten(seed, "seed"),
        **flatten(get_world_size(), "processes"),
        **({_ANNOTATIONS: _digest(prepared.annotation_file(dataset.split))} if prepared else {}),
        **flatten(dataset.get("pipeline"), "pipeline"),
        **({} if dataset is loader.dataset else flatten(loader.dataset.get("pipeline"), "outer pipeline")),
        **flatten({key: dataset.get(key) for key in ("size", "zoom", "more_splits", "unlisted")}, "dataset"),
        **flatten(dataset.get("history", True), _HISTORY),
        **flatten(cfg.optim_wrapper.optimizer, "optimizer"),
        **flatten(cfg.get("param_scheduler"), "param_scheduler"),
        **flatten(cfg.model, "model"),
    }


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def was_trained_on(stored: Recipe, prepared: PreparedSet) -> bool:
    path = prepared.annotation_file("train")
    return path.is_file() and stored.get(_ANNOTATIONS) == _digest(path)


def was_trained_on_stills(stored: Recipe) -> bool:
    """Such a model has not learned to use history, so it is never given any."""
    return stored.get(_HISTORY) == "false"


def trained_splits(stored: Recipe) -> list[str]:
    return ["train", *(json.loads(stored.get("dataset.more_splits", "null")) or [])]


def check_same_run(stored: Recipe, current: Recipe, source: str) -> None:
    if changes := _changes(stored, current):
        raise UserError(
            f"Cannot resume {source} with other settings:\n{changes}\n"
            "Repeat the first command with --resume, or start from it with --cfg-options load_from=FILE."
        )


def check_same_network(stored: Recipe, cfg: Config, source: str) -> None:
    """Catches what the shapes of the weights cannot show, such as SoftPool in place of the maximum."""
    network = {
        key: value
        # Test-time augmentation wraps the detector.
        for key, value in flatten(cfg.model.get("module", cfg.model), "model").items()
        if key.startswith(_NETWORK) and not any(word in key for word in _TRAINING_ONLY)
    }
    if changes := _changes(stored, network):
        raise UserError(f"{source} does not fit this config's model:\n{changes}")


def _value(recipe: Recipe, key: str) -> str:
    """A part is the same with or without its scope or module."""
    return recipe[key].strip('"').rpartition(".")[2] if key.endswith(".type") else recipe[key]


def _changes(stored: Recipe, current: Recipe) -> str:
    # A key on one side only may come from another release, whose checkpoints must still open.
    changed = [key for key in current if key in stored and _value(stored, key) != _value(current, key)]
    return "\n".join(f"  {key} was {stored[key]}, and is now {current[key]}" for key in changed)

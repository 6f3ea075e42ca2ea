"""Finding a config, and the changes to it that must reach several keys at once."""

import copy
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine import Config, DictAction

from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.letterbox import check_size
from tcsn_yolo.passwords import hide_passwords

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs; a checkout has them at its top level.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIG_DIR.rglob("*.py")) if path.parent.name != "_base_"}


def load_config(name: str | Path, options: Sequence[str] = ()) -> Config:
    """Loads a file, or a shipped config by name, and applies `key=value` options."""
    path = Path(name) if Path(name).is_file() else shipped_configs().get(str(name))
    if path is None:
        raise UserError(f"There is no config {name}. Give a file, or one of: {', '.join(shipped_configs())}.")
    if path.suffix != ".py":
        raise UserError(f"{path} is not a config: those end in .py.")
    cfg = Config.fromfile(path)
    for option in options:
        key, separator, value = option.partition("=")
        if not separator:
            raise UserError(f"The config option {option!r} is not of the form key=value.")
        cfg.merge_from_dict({key: DictAction._parse_iterable(value)})
    return cfg


def datasets(cfg: Config) -> list[Any]:
    return [cfg[loader].dataset for loader in LOADERS if cfg.get(loader)]


def set_data(cfg: Config, root: Path) -> None:
    """Points every part at `root`, whose classes then replace any that the config names."""
    for dataset in datasets(cfg):
        dataset.data_root = str(root)
        dataset.pop("metainfo", None)


def set_classes(cfg: Config, classes: Sequence[str]) -> None:
    for dataset in datasets(cfg):
        dataset.metainfo = {"classes": tuple(classes)}
    for section in _sections(cfg.model):
        if "num_classes" in section:
            section["num_classes"] = len(classes)


def _sized(dataset: Any) -> list[dict[str, Any]]:
    """The sections whose `size` is the image size."""
    steps = [step for step in dataset.pipeline if step["type"] == "Letterbox"]
    if not (steps := steps + [dataset] * ("size" in dataset)):
        raise UserError(f"The pipeline of the {dataset.split} part has no Letterbox step.")
    return steps


def image_size(cfg: Config) -> int:
    """The long side that images are tested at."""
    return _sized(datasets(cfg)[-1])[0]["size"]


def set_image_size(cfg: Config, size: int) -> None:
    check_size(size)
    for dataset in datasets(cfg):
        for step in _sized(dataset):
            step["size"] = size


def _sections(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        for child in node.values():
            yield from _sections(child)


def without_passwords(cfg: Config) -> Config:
    """A copy that can be shown and saved: its addresses have no login or query."""

    def clean(node: Any) -> Any:
        if isinstance(node, Mapping):
            return {key: clean(child) for key, child in node.items()}
        if type(node) in (list, tuple):
            return type(node)(map(clean, node))
        return hide_passwords(node, keep_paths=True) if isinstance(node, str) and "://" in node else node

    cleaned = copy.deepcopy(cfg)
    for key in cfg:
        cleaned[key] = clean(cleaned[key])
    return cleaned


def flatten(node: Any, prefix: str) -> dict[str, str]:
    """Dotted keys and JSON values: a form that can be stored and compared, but not run."""
    if not isinstance(node, Mapping):
        return {prefix: json.dumps(node, default=str)}
    return {
        key: value
        for name, child in node.items()
        for key, value in flatten(child, f"{prefix}.{name}").items()
    }

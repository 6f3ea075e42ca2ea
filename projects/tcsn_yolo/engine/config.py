"""Finding a config, and the changes to it that must reach several keys at once."""

import copy
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine import Config, DefaultScope, DictAction
from mmyolo.registry import DATASETS

from tcsn_yolo.compat.inheritance import CONFIG_DIR
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.evaluation.coco import SCORE_THRESHOLD
from tcsn_yolo.inference.letterbox import check_size
from tcsn_yolo.passwords import hide_passwords

LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")
_PLUGIN = "tcsn_yolo.plugin"


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIG_DIR.rglob("*.py")) if path.parent.name != "_base_"}


def load_config(name: str | Path, options: Sequence[str] = ()) -> Config:
    """Loads a file, or a shipped config by name, and applies `key=value` options."""
    path = Path(name) if Path(name).is_file() else shipped_configs().get(str(name))
    if path is None:
        raise UserError(f"There is no config {name}. Give a file, or one of: {', '.join(shipped_configs())}.")
    if path.suffix != ".py":
        raise UserError(f"{path} is not a config: those end in .py.")
    return apply_options(self_contained(Config.fromfile(path)), options)


def self_contained(cfg: Config) -> Config:
    """A copy that works once it is saved: its parts are named by text, and it imports our plugin."""
    content = copy.deepcopy(cfg.to_dict())
    custom = content.get("custom_imports") or {}
    imports = custom.get("imports", [])
    imports = [imports] if isinstance(imports, str) else imports
    content["custom_imports"] = {**custom, "imports": list(dict.fromkeys([_PLUGIN, *imports]))}
    return Config(content, filename=cfg.filename, cfg_text=cfg.text)


def apply_options(cfg: Config, options: Sequence[str]) -> Config:
    for option in options:
        key, separator, value = option.partition("=")
        if not separator:
            raise UserError(f"The config option {option!r} is not of the form key=value.")
        cfg.merge_from_dict({key: DictAction._parse_iterable(value)})
    return cfg


def kind(section: Mapping[str, Any]) -> str:
    """The `type`, without a scope or module."""
    return str(section.get("type")).rpartition(".")[2]


def sources(dataset: Any) -> list[Any]:
    """The data set, or those inside a wrapper such as MultiImageMixDataset."""
    inner = [dataset["dataset"]] if "dataset" in dataset else dataset.get("datasets", [])
    return [source for child in inner for source in sources(child)] or [dataset]


def datasets(cfg: Config) -> list[Any]:
    return [source for loader in LOADERS if cfg.get(loader) for source in sources(cfg[loader].dataset)]


def is_prepared(dataset: Mapping[str, Any]) -> bool:
    """Whether it reads a prepared set, as SmokeDataset does."""
    return "split" in dataset and "ann_file" not in dataset


def set_data(cfg: Config, root: Path) -> None:
    """Points every part at `root`, whose classes then replace any that the config names."""
    for dataset in datasets(cfg):
        if not is_prepared(dataset):
            raise UserError(f"{dataset.type} does not read a prepared set. Give its paths in the config.")
        dataset.data_root = str(root)
        dataset.pop("metainfo", None)


def classes(cfg: Config) -> tuple[str, ...]:
    """Those that the config names, or else those of its prepared set, or else its data set's default."""
    for dataset in datasets(cfg):
        if named := (dataset.get("metainfo") or {}).get("classes"):
            return (named,) if isinstance(named, str) else tuple(named)
    for dataset in filter(is_prepared, datasets(cfg)):
        return PreparedSet(Path(dataset.data_root)).read(dataset.split).classes
    with DefaultScope.overwrite_default_scope(cfg.get("default_scope")):
        return tuple(
            DATASETS.build({**datasets(cfg)[0], "lazy_init": True, "pipeline": []}).metainfo["classes"]
        )


def set_classes(cfg: Config, classes: Sequence[str]) -> None:
    for dataset in datasets(cfg):
        dataset.metainfo = {**(dataset.get("metainfo") or {}), "classes": tuple(classes)}
    for section in sections(cfg.model):
        if "num_classes" in section:
            section["num_classes"] = len(classes)


def score_threshold(cfg: Config) -> float:
    """From which detections are reported."""
    return next(
        (
            metric["score_threshold"]
            for metric in sections(cfg.get("test_evaluator"))
            if "score_threshold" in metric
        ),
        SCORE_THRESHOLD,
    )


def _sized(node: Any) -> list[dict[str, Any]]:
    """The sections whose `size` is the image size."""
    return [
        part for part in sections(node) if kind(part) == "Letterbox" or (is_prepared(part) and "size" in part)
    ]


def image_size(cfg: Config) -> int | None:
    """The long side that images are tested at, by Letterbox or by a stock step with a `scale`."""
    pipeline = datasets(cfg)[-1].pipeline
    stock = (int(np.max(step["scale"])) for step in pipeline if "Resize" in kind(step) and step.get("scale"))
    return next((step["size"] for step in _sized(pipeline)), None) or next(stock, None)


def set_image_size(cfg: Config, size: int) -> None:
    check_size(size)
    for loader in LOADERS:
        if cfg.get(loader) and not _sized(cfg[loader]):
            raise UserError(f"The pipeline of {loader} has no Letterbox step. Give its size in the config.")
    take_image_size(cfg, size)


def take_image_size(cfg: Config, size: int | None) -> None:
    """A checkpoint's size, if it has one. Stock steps keep their own."""
    for section in _sized([cfg.get(key) for key in (*LOADERS, "tta_pipeline")]):
        section["size"] = size or section["size"]


def sections(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
    if isinstance(node, (dict, list, tuple)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from sections(child)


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

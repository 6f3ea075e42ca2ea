"""The config that a checkpoint carries: as much as running and testing its model takes, as plain data.

MMEngine imports any dotted `type`, and mmcv evaluates the `type` of NMS, so only known names pass.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine import Config
from mmengine.utils import get_object_from_string
from mmyolo.registry import DATASETS, MODELS, TASK_UTILS, TRANSFORMS

from tcsn_yolo.compat.inheritance import CONFIG_DIR
from tcsn_yolo.engine import config
from tcsn_yolo.engine.checkpoints import CARRIED, Checkpoint, read_checkpoint
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference import shipped

_SECTIONS = ("model", "precision", "tta_model", "tta_pipeline")
_DATASET_KEYS = ("type", "size", "zoom", "history", "pipeline")
_NOT_CARRIED = ("init_cfg", "pretrained", "backend_args", "file_client_args")
"""They name files and addresses, which a trained model no longer needs."""
_SCOPES = ("mmyolo", "mmdet")
_NMS = ("nms", "soft_nms")
# Elsewhere in MMDetection are parts that evaluate an argument, or run a teacher's config file.
_PLAIN_MMDET = (
    "mmdet.datasets.transforms.formatting",
    "mmdet.datasets.transforms.loading",
    "mmdet.datasets.transforms.transforms",
    "mmdet.models.backbones.",
    "mmdet.models.data_preprocessors.",
    "mmdet.models.dense_heads.detr_head",
    "mmdet.models.layers.",
    "mmdet.models.losses.",
    "mmdet.models.necks.",
    "mmdet.models.task_modules.assigners.",
    "mmdet.models.task_modules.coders.",
    "mmdet.models.task_modules.prior_generators.",
    "mmdet.models.test_time_augs.",
)


def to_data(cfg: Config) -> dict[str, Any]:
    dataset = config.datasets(cfg)[-1]
    keys = _DATASET_KEYS if config.is_prepared(dataset) else ["pipeline"]
    sections = {key: cfg[key] for key in _SECTIONS if key in cfg}
    sections["dataset"] = {key: dataset[key] for key in keys if key in dataset}
    # Another machine may lack the type that a config names.
    sections["precision"] = "fp32" if cfg.get("precision", "fp32") == "fp32" else "auto"
    sections["score_threshold"] = config.score_threshold(cfg)
    data = plain(sections)
    names = {part: name for name, part in _known_parts().items()}
    for section in config.sections(data):
        # A pure-Python config names its parts by their modules.
        if str(section.get("type")).rpartition(".")[0] not in ("", *_SCOPES):
            section["type"] = names.get(get_object_from_string(section["type"]), section["type"])
    return data


def plain(node: Any) -> Any:
    """In the types that `torch.load(weights_only=True)` takes."""
    if isinstance(node, Mapping):
        return {key: plain(child) for key, child in node.items() if key not in _NOT_CARRIED}
    if isinstance(node, (list, tuple)):
        return type(node)(map(plain, node))
    if hasattr(node, "tolist"):
        return node.tolist()
    return node if isinstance(node, (str, int, float, type(None))) else repr(node)


def _known_parts() -> dict[str, Any]:
    """By each name that finds them. The last name of a part finds it from MMYOLO's scope."""
    parts: dict[str, Any] = {}
    for own in (DATASETS, MODELS, TASK_UTILS, TRANSFORMS):
        mmdet = own.root.children["mmdet"]
        for registry, prefixes in (
            (mmdet, ["", "mmdet."]),
            (own.root, ["mmdet.", ""]),
            (own, ["mmyolo.", ""]),
        ):
            registry.import_from_location()
            for name, part in registry.module_dict.items():
                if not part.__module__.startswith("mmdet.") or part.__module__.startswith(_PLAIN_MMDET):
                    parts |= {prefix + name: part for prefix in prefixes}
    return parts


def _check_names(data: Any, source: str) -> None:
    allowed = {"type": [*_known_parts(), *_NMS], "_scope_": _SCOPES}
    for section in config.sections(data):
        for key in allowed.keys() & section.keys():
            if section[key] not in allowed[key]:
                raise UserError(
                    f"The config in {source} names {section[key]!r}, which is not a registered part that a "
                    "checkpoint may ask for. If you trust it, give its config file too."
                )


def from_data(checkpoint: Checkpoint, source: str) -> Config:
    """The carried sections, among the shipped settings for a prepared set."""
    if not (data := checkpoint["meta"].get(CARRIED)):
        raise UserError(
            f"{source} does not carry its config, so give that too: with --config, or before the checkpoint."
        )
    _check_names(data := plain(data), source)
    runtime, loaders = (Config.fromfile(CONFIG_DIR / "_base_" / name) for name in ("runtime.py", "data.py"))
    try:
        sections = {"model": data["model"], **{key: data[key] for key in _SECTIONS if key in data}}
        loaders.test_dataloader.dataset.update(
            {k: v for k, v in data["dataset"].items() if k in _DATASET_KEYS}
        )
        loaders.test_evaluator.score_threshold = float(data["score_threshold"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"The config in {source} is damaged: {error!r}.") from None
    testing = {key: loaders[key] for key in ("test_dataloader", "test_evaluator")}
    return Config({**runtime, **testing, "test_cfg": {"type": "TestLoop"}, **sections})


def config_for(checkpoint: str | Path, name: str | Path | None = None, options: Sequence[str] = ()) -> Config:
    """The config of that `name`, or else the checkpoint's own, with `key=value` options applied."""
    if name is None and checkpoint in shipped.MODELS:
        name = shipped.MODELS[str(checkpoint)].config
    if name is not None:
        return config.load_config(name, options)
    return config.apply_options(from_data(read_checkpoint(checkpoint), str(checkpoint)), options)

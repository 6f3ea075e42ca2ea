"""Checkpoint files: written atomically, as plain data, and read without running anything in them."""

import pickle
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file

from tcsn_yolo.errors import UserError
from tcsn_yolo.files import atomic_path
from tcsn_yolo.inference import shipped
from tcsn_yolo.preparation.downloads import save

FORMAT_VERSION = 2
BEST = "best.pth"
SECOND_LOOK = "second_look"
"""The key in `meta` of its weights, as plain numbers."""
CARRIED = "plain_config"
"""The key in `meta` of the config. MMEngine would execute one named cfg or config."""
_HUB = "hf://"

Checkpoint = dict[str, Any]

# MMEngine's own checkpoints hold these in their logs, which are of no use here.
_LOG_TYPES = [
    "builtins.getattr",
    "mmengine.logging.history_buffer.HistoryBuffer",
    "numpy.dtype",
    "numpy.ndarray",
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")),
]


class _Skipped:
    """Takes the place of a log entry."""

    def __init__(self, *args: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    checkpoint["meta"]["tcsn_yolo_format"] = FORMAT_VERSION
    with atomic_path(path) as partial:
        torch.save(checkpoint, partial)


def _download(source: str, fetch: Callable[[], Any]) -> Any:
    try:
        return fetch()
    except Exception as error:
        # Releases of huggingface_hub differ in their HTTP library, and pass its errors on.
        reason = str(error).strip().rstrip(".") or type(error).__name__
        raise UserError(
            f"Cannot download {source}: {reason}.\n"
            "Try again, or fetch the file some other way and name it with --cfg-options load_from=FILE."
        ) from None


def _load(source: str) -> Any:
    if source.lower().startswith(("http://", "https://")):
        # Nothing is cached: two runs name their files alike, and a run replaces its best.pth.
        with TemporaryDirectory() as folder:
            path = Path(folder, "download" + Path(urlsplit(source).path).suffix)
            _download(source, lambda: save(source, path))
            return _load(str(path))
    if source.startswith(_HUB):
        source = _download(source, lambda: hf_hub_download(source.removeprefix(_HUB), "model.safetensors"))
    path = shipped.MODELS[source].checkpoint if source in shipped.MODELS else Path(source).expanduser()
    if not path.is_file():
        raise UserError(f"The checkpoint {source} does not exist.")
    if path.suffix == ".safetensors":
        return load_file(path)
    return torch.load(path, map_location="cpu", weights_only=True)


def read_checkpoint(source: str | Path) -> Checkpoint:
    """Reads a file, a shipped model, http(s):// or hf://OWNER/MODEL: `state_dict` and a code-free `meta`."""
    try:
        with torch.serialization.safe_globals([(_Skipped, name) for name in _LOG_TYPES]):
            content = _load(str(source))
    except pickle.UnpicklingError as error:
        if named := re.search(r"GLOBAL (\S+)", str(error)):
            raise UserError(f"{source} is refused: loading it would run stored code ({named[1]}).") from None
        raise UserError(f"{source} is truncated, or not a PyTorch checkpoint of plain data.") from None
    except (RuntimeError, EOFError, OSError, LookupError, ValueError, SafetensorError) as error:
        raise UserError(f"The checkpoint {source} is truncated, damaged or unreadable: {error}") from None

    checkpoint = content if isinstance(content, dict) and "state_dict" in content else {"state_dict": content}
    weights = checkpoint["state_dict"]
    if not (isinstance(weights, dict) and weights and all(map(torch.is_tensor, weights.values()))):
        raise UserError(f"{source} holds no model weights.")
    checkpoint["state_dict"] = {name.removeprefix("module."): tensor for name, tensor in weights.items()}
    # MMEngine would execute these.
    meta = {key: value for key, value in checkpoint.get("meta", {}).items() if key not in ("cfg", "config")}
    if meta.get("tcsn_yolo_format", 0) > FORMAT_VERSION:
        raise UserError(f"{source} has format {meta['tcsn_yolo_format']}, so it needs a newer tcsn-yolo.")
    return {**checkpoint, "meta": meta}


def checkpoint_classes(checkpoint: Checkpoint) -> tuple[str, ...] | None:
    classes = checkpoint.get("meta", {}).get("dataset_meta", {}).get("classes")
    return None if classes is None else tuple(classes)


def epoch_checkpoints(work_dir: Path) -> list[Path]:
    """The checkpoints that training can resume from, oldest first."""
    numbered = [path for path in work_dir.glob("epoch_*.pth") if re.fullmatch(r"epoch_\d+", path.stem)]
    return sorted(numbered, key=lambda path: int(path.stem.removeprefix("epoch_")))

"""The weights that come with the package (docs/model_card.md)."""

from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).parents[1] / "weights"


class Model(NamedTuple):
    config: str
    """The one that trained it. The config with the model's own name fine-tunes it."""
    checkpoint: Path
    export: Path


MODELS = {
    name: Model(config, _FOLDER / f"{name}.pth", _FOLDER / f"{name}.onnx")
    for name, config in (("smoke_n", "tcsn_yolo_n_temporal"), ("tcsn_n", "tcsn_yolo_n_new_cameras"))
}
NAME = "smoke_n"
"""The default model."""
CONFIG, CHECKPOINT, EXPORT = MODELS[NAME]
ENCODER = _FOLDER / "second_look.onnx"

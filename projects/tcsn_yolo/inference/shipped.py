"""The weights that come with the package (docs/model_card.md)."""

from pathlib import Path

_FOLDER = Path(__file__).parents[1] / "weights"

NAME = "smoke_n"
CONFIG = "tcsn_yolo_n_temporal"
CHECKPOINT = _FOLDER / f"{NAME}.pth"
EXPORT = _FOLDER / f"{NAME}.onnx"
ENCODER = _FOLDER / "second_look.onnx"

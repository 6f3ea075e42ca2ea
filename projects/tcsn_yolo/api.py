"""Opening a model of any kind as a Detector. Only a checkpoint brings in torch."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from tcsn_yolo.errors import UserError
from tcsn_yolo.inference import shipped
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.inference.engines import is_export, open_export


def load(
    model: str | PathLike[str] = shipped.NAME,
    config: str | PathLike[str] | None = None,
    *,
    engine: str | None = None,
    min_score: float | None = None,
    sizes: Sequence[int] = (),
    thorough: bool = False,
) -> Detector:
    """Opens a shipped model by its name, an export, or a checkpoint.

    Args:
        config: For a checkpoint that does not carry its own, or whose model has parts of yours.
        engine: "onnxruntime", "openvino" or "openvino-bf16", for an export. The rest are Detector's.
    """
    path = shipped.MODELS[str(model)].export if model in shipped.MODELS else Path(model)
    if is_export(path):
        return Detector(*open_export(path, engine), min_score=min_score, sizes=sizes, thorough=thorough)
    if not path.exists():
        raise UserError(f"There is no model {model}. Give a file, {' or '.join(shipped.MODELS)}.")
    from tcsn_yolo.engine.carried import config_for
    from tcsn_yolo.engine.torch_engine import TorchEngine
    from tcsn_yolo.export.graph import Graph

    cfg = config_for(path, Path(config) if config else None)
    graph = Graph(cfg, path)
    run = TorchEngine(graph, cfg.get("precision", "fp32"))
    return Detector(graph.info, run, min_score=min_score, sizes=sizes, thorough=thorough)

"""Running an exported network. An engine serves several threads at once, and each call uses one core."""

import importlib.util
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.history import Floats
from tcsn_yolo.inference.model_info import KEY, ModelInfo
from tcsn_yolo.inference.sessions import open_session, stop_telemetry
from tcsn_yolo.media.images import Pixels
from tcsn_yolo.workers import cores

Engine = Callable[[Pixels, tuple[int, int], float], tuple[Floats, Floats]]
"""From padded pixels, their content's shape and the lowest score that needs a box, to boxes (n, 4) and
scores (n, classes)."""

# Each engine's package.
ENGINES = {"onnxruntime": "onnxruntime", "openvino": "openvino", "openvino-bf16": "openvino"}
OPENVINO_FILE = "model.xml"
_MOST_FIXED_SHAPES = 4


def is_export(path: Path) -> bool:
    return path.suffix.lower() in (".onnx", ".xml") or (path / OPENVINO_FILE).is_file()


def open_export(path: Path, engine: str | None = None) -> tuple[ModelInfo, Engine]:
    """Without a choice of `engine`, takes the first of ENGINES that is installed."""
    path = path / OPENVINO_FILE if path.is_dir() else path
    if not path.is_file():
        raise UserError(f"The model {path} does not exist.")
    able = [name for name in ENGINES if path.suffix.lower() == ".onnx" or ENGINES[name] == "openvino"]
    if engine and engine not in able:
        raise UserError(f"{path} runs on {' or '.join(able)}, not on {engine}.")
    wanted = [engine] if engine else able
    if not (name := next((name for name in wanted if importlib.util.find_spec(ENGINES[name])), None)):
        raise UserError(f"Running {path} needs an engine: pip install {ENGINES[wanted[0]]}")
    stop_telemetry()
    opened = _OnnxRuntime(path) if name == "onnxruntime" else _OpenVINO(path, name == "openvino-bf16")
    return ModelInfo.from_json(opened.description, path), opened


def feed(pixels: Pixels, content: tuple[int, int], count: int) -> dict[str, np.ndarray]:
    """The first `count` inputs of a graph: only DETR's needs to know where the padding begins."""
    return {"pixels": pixels[None], **({"content": np.array(content, np.int64)} if count > 1 else {})}


def has_bf16() -> bool:
    """Whether the engine openvino-bf16 runs here. Needs OpenVINO."""
    stop_telemetry()
    import openvino

    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def _damaged(path: Path) -> UserError:
    return UserError(f"{path} is truncated, damaged or not an exported model.")


class _OnnxRuntime:
    def __init__(self, path: Path) -> None:
        try:
            self.session = open_session(path)
        except Exception as error:  # Its errors have no common class.
            raise _damaged(path) from error
        self.description: str | None = self.session.get_modelmeta().custom_metadata_map.get(KEY)
        self.inputs = len(self.session.get_inputs())

    def __call__(
        self, pixels: Pixels, content: tuple[int, int], lowest: float = 0.0
    ) -> tuple[Floats, Floats]:
        boxes, scores = self.session.run(None, feed(pixels, content, self.inputs))
        return boxes, scores


class _OpenVINO:
    def __init__(self, path: Path, in_bf16: bool) -> None:
        import openvino

        if in_bf16 and not has_bf16():
            raise UserError("This CPU has no bf16 instructions. Use the engine openvino.")
        # Left to itself it would compute in bf16 or fp16 on some CPUs, unlike the checked export.
        self.precision = "bf16" if in_bf16 else "f32"
        self.core = openvino.Core()
        try:
            self.model = self.core.read_model(path)
        except RuntimeError as error:
            raise _damaged(path) from error
        # OpenVINO files ONNX's metadata under "framework".
        place = ["framework", KEY]
        self.description: str | None = (
            self.model.get_rt_info(place).astype(str) if self.model.has_rt_info(place) else None
        )
        self.inputs = len(self.model.inputs)
        self.compiled: dict[tuple[int, ...] | None, Any] = {}
        self.idle: dict[tuple[int, ...] | None, list[Any]] = {}
        self.lock = threading.Lock()

    def __call__(
        self, pixels: Pixels, content: tuple[int, int], lowest: float = 0.0
    ) -> tuple[Floats, Floats]:
        inputs = feed(pixels, content, self.inputs)
        with self.lock:
            # A fixed shape runs faster, but takes a while to compile.
            is_fixed = pixels.shape in self.compiled or len(self.compiled) < _MOST_FIXED_SHAPES
            shape = pixels.shape if is_fixed else None
            if shape not in self.compiled:
                self.compiled[shape], self.idle[shape] = self._compile(shape), []
                # Its Python bindings deadlock if two threads make the first call at once.
                self.compiled[shape].create_infer_request().infer(inputs, share_inputs=True)
            idle = self.idle[shape]
            request = idle.pop() if idle else self.compiled[shape].create_infer_request()
        outputs = request.infer(inputs, share_inputs=True)
        idle.append(request)
        return outputs[0], outputs[1]

    def _compile(self, shape: tuple[int, ...] | None) -> Any:
        model = self.model.clone()
        if shape:
            model.reshape({"pixels": [1, *shape]})
        settings = {"INFERENCE_PRECISION_HINT": self.precision, "ENABLE_CPU_PINNING": False}
        threads = {"NUM_STREAMS": cores(), "INFERENCE_NUM_THREADS": cores()}
        return self.core.compile_model(model, "CPU", settings | threads)

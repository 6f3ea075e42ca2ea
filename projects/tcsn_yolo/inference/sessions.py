"""Opening a model in ONNX Runtime."""

import os
from pathlib import Path
from typing import Any


def stop_telemetry() -> None:
    """Both engines report to their makers unless this comes before their import."""
    os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def open_session(path: Path) -> Any:
    """It serves several threads at once, and each call uses one core."""
    stop_telemetry()
    import onnxruntime

    # Older releases, which report only on Windows, do not read the variable.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

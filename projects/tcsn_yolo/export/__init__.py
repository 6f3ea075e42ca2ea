"""From a checkpoint to ONNX or OpenVINO, checked against torch."""

from tcsn_yolo.runtime.engines import stop_telemetry

stop_telemetry()

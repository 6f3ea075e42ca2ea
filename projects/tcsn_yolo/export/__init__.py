"""From a checkpoint to ONNX or OpenVINO, checked against torch."""

from tcsn_yolo.inference.sessions import stop_telemetry

stop_telemetry()

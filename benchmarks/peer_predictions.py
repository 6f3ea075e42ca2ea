"""The peers' programs that detect in a folder. Each prints a JSON line a frame, as `predict` writes one."""

import json
import shutil
from pathlib import Path
from typing import Any

from peers import open_yolo, untrained, write_yolo_set

from tcsn_yolo.data.prepared import PreparedSet


def export_int8(name: str, shape: list[int], batch: int, data: str, folder: str) -> str:
    """OpenVINO INT8 at one fixed shape, which is its fastest. Kept for later runs."""
    exported = Path(folder, f"{name}_{batch}x{shape[0]}x{shape[1]}_int8_openvino_model")
    if not exported.exists():
        prepared, calibration = PreparedSet(Path(data)), Path(folder, "calibration")
        shutil.rmtree(calibration, ignore_errors=True)
        description = write_yolo_set(prepared, prepared.read("train").images[:8], calibration)
        model = open_yolo(untrained(name, folder))
        made = model.export(format="openvino", quantize=8, imgsz=shape, batch=batch, data=description)
        Path(made).rename(exported)
    return str(exported)


def ultralytics(folder: str, model: str, **settings: Any) -> None:
    for result in open_yolo(model).predict(folder, stream=True, verbose=False, **settings):
        print(json.dumps({"source": result.path, "count": len(result)}), flush=True)


def sahi(folder: str, model: str, batch: int) -> None:
    """Slices of 640 with its usual overlap, and without its further pass over the whole frame."""
    yolo = open_yolo(model)
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    wrapped = AutoDetectionModel.from_pretrained(
        "ultralytics", model=yolo, category_mapping={"0": "smoke"}, device="cpu"
    )
    slices = {"slice_height": 640, "slice_width": 640, "batch_size": batch, "perform_standard_pred": False}
    for path in sorted(Path(folder).iterdir()):
        result = get_sliced_prediction(str(path), wrapped, verbose=0, **slices)
        print(json.dumps({"source": str(path), "count": len(result.object_prediction_list)}), flush=True)

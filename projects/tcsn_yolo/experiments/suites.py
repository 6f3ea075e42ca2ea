"""The rows of the paper's tables, and the figures that the paper prints in them."""

from pathlib import Path
from typing import NamedTuple

SUITES = ("ablation", "comparison", "generalisation")
SIZES = ("n", "s", "m", "l")

BASELINE, TCSN = "yolov8_l", "tcsn_yolo_l"
FOR_NEW_CAMERAS = {"yolov8_n_new_cameras": BASELINE, "tcsn_yolo_n_new_cameras": TCSN}
"""Configs that train one of the paper's rows by our recipe."""


class Paper(NamedTuple):
    """The paper's figures: size L, version 2 of the AI For Mankind set, split at random."""

    ap50: float
    ap: float
    ap_small: float
    ap_medium: float
    million_parameters: float | None = None
    gflops: float | None = None


_DETR = Paper(78.8, 30.0, 29.6, 55.4, 60.28, 253.6)
_ROWS = {
    BASELINE: ("YOLOv8", Paper(88.4, 37.8, 36.4, 56.8, 43.71, 165.2)),
    "yolov8_trident_l": ("+ Trident Fusion", Paper(89.5, 38.7, 36.9, 57.4, 43.76, 166.1)),
    "yolov8_cam_l": ("+ CAM", Paper(88.9, 38.2, 36.6, 58.2, 44.18, 167.4)),
    "yolov8_softpool_l": ("+ SoftPool", Paper(88.6, 38.1, 36.5, 57.1, 43.82, 165.9)),
    "yolov8_nwd_l": ("+ NWD loss", Paper(88.9, 38.5, 37.0, 56.9, 43.71, 165.4)),
    "tph_yolov5_l": ("TPH-YOLOv5", Paper(87.5, 37.5, 35.1, 58.0, 45.36, 260.1)),
    "tph_yolov5pp_l": ("TPH-YOLOv5++", Paper(87.7, 38.8, 36.1, 59.5, 41.49, 160.0)),
    "detr_r101": ("DETR-R101", _DETR),
    "detr_r50": ("DETR-R50 (paper: R101)", _DETR),
    TCSN: ("TCSN-YOLO", Paper(90.3, 40.4, 37.1, 61.6, 45.34, 170.5)),
}
# Table 5 heads the second figure AP75, but its first row repeats Table 3's AP50:95.
PAPER_ON_FIGLIB = Paper(88.0, 38.2, 35.8, 61.1)


class Row(NamedTuple):
    config: str
    """A shipped config's name, or a path."""
    label: str
    paper: Paper | None


def row(config: str) -> Row:
    return Row(config, *_ROWS.get(FOR_NEW_CAMERAS.get(config, config), (Path(config).stem, None)))


def default_rows(suite: str, size: str) -> list[Row]:
    configs = {
        "ablation": [BASELINE, "yolov8_trident_l", "yolov8_cam_l", "yolov8_softpool_l", "yolov8_nwd_l", TCSN],
        "comparison": [
            "tph_yolov5_l",
            "tph_yolov5pp_l",
            "detr_r101" if size == "l" else "detr_r50",
            BASELINE,
            TCSN,
        ],
        "generalisation": [TCSN],
    }
    return [row(config) for config in configs[suite]]

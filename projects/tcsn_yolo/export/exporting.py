"""Exporting a checkpoint. Nothing is saved unless it passes its checks."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
from mmengine import Config

from tcsn_yolo.data.frames import frames_of
from tcsn_yolo.data.histories import replay
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine import config
from tcsn_yolo.errors import UserError
from tcsn_yolo.evaluation.coco import AP
from tcsn_yolo.evaluation.scoring import score_detector
from tcsn_yolo.export import formats, parity
from tcsn_yolo.export.graph import Graph
from tcsn_yolo.files import atomic_path
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.inference.engines import open_export
from tcsn_yolo.inference.letterbox import resize
from tcsn_yolo.media.images import Pixels, read_image
from tcsn_yolo.synthetic.landscapes import make_landscape

_CHECKED_FRAMES = 2
_CALIBRATION_FRAMES = 200
_STILL_SHARE = 0.2
_HALF_LEEWAY = 5


def export(
    cfg: Config,
    checkpoint: str | Path,
    out: Path,
    *,
    data: Path | None = None,
    as_openvino: bool = False,
    int8: bool = False,
    half: bool = False,
    most_ap_lost: float = 1.5,
    min_score: float | None = None,
    licence: str | None = None,
) -> None:
    """Writes `out`, and prints what the checks found.

    Args:
        data: The prepared set to check and calibrate on; by default, the one that was trained on.
        half: Store the weights in 16 bits, at half the size. Engines still compute in 32.
        most_ap_lost: What INT8 may lose on the val split, in points of AP.
    """
    if as_openvino and out.exists():
        raise UserError(f"{out} exists. Remove it, or choose another --out.")
    if not as_openvino and out.suffix != ".onnx":
        raise UserError(f"--out must end in .onnx, not {out.name}.")
    if out.is_file() and b"tcsn_yolo" not in out.read_bytes():
        raise UserError(f"This would overwrite {out}, which is not an earlier export. Choose another --out.")
    graph = Graph(cfg, checkpoint)
    graph.info = replace(
        graph.info,
        min_score=graph.info.min_score if min_score is None else min_score,
        licence=licence or graph.info.licence,
    )
    prepared = PreparedSet(data) if data else _training_set(graph, cfg)
    if int8 and prepared is None:
        raise UserError("INT8 is calibrated and checked on your frames: give a prepared set with --data.")
    frames = _frames_to_check(prepared)

    model = formats.to_onnx(graph)
    if half:
        formats.halve_weights(model)
    with atomic_path(out) as partial:
        floats = partial.with_name(f"float_{partial.name}") if int8 else partial
        formats.save(model, floats, as_openvino)
        source = f"frames of {prepared.root}" if prepared else "generated frames (--data gives real ones)"
        gaps = parity.check(floats, graph, cfg, frames, _HALF_LEEWAY if half else 1)
        print(f"Checked against torch on {source}: {gaps}.", flush=True)
        if int8 and prepared:
            formats.save(formats.quantise(model, graph, _calibration(prepared, graph)), partial, as_openvino)
            before = _val_ap(floats, prepared)
            # Each engine has integer kernels of its own.
            engines = ["openvino"] if as_openvino else ["onnxruntime", "openvino"]
            after = min(_val_ap(partial, prepared, engine) for engine in engines)
            print(f"AP on the val split: {before:.1f} in floats, {after:.1f} in INT8.")
            if before - after > most_ap_lost:
                raise UserError(
                    f"INT8 loses over {most_ap_lost:g} AP, so it was not saved; see --most-ap-lost."
                )
    print(f"Saved {out}")


def _training_set(graph: Graph, cfg: Config) -> PreparedSet | None:
    roots = filter(None, [graph.meta.get("trained_on"), config.datasets(cfg)[0].get("data_root")])
    sets = (PreparedSet(Path(root)) for root in roots)
    return next((prepared for prepared in sets if prepared.annotation_file("val").is_file()), None)


def _frames_to_check(prepared: PreparedSet | None) -> list[Pixels]:
    if prepared is None:
        return [make_landscape(np.random.default_rng(0), 480, 640)[0]] * _CHECKED_FRAMES
    if not (images := prepared.read("val").images):
        raise UserError(f"{prepared.annotation_file('val')} lists no images.")
    return [read_image(prepared.image_dir / image.file) for image in images[:_CHECKED_FRAMES]]


def _calibration(prepared: PreparedSet, graph: Graph) -> list[Pixels]:
    """Training frames, mostly with their history if the model takes it."""
    files = [image.file for image in prepared.read("train").images]
    if not files:
        raise UserError(f"{prepared.annotation_file('train')} lists no images to calibrate on.")
    files = random.Random(0).sample(files, min(len(files), _CALIBRATION_FRAMES))
    frames, size = frames_of(prepared, "train") if graph.info.history else [], graph.info.size
    planes = replay(prepared.image_dir, frames, set(files[round(_STILL_SHARE * len(files)) :]), size)
    return [
        planes[file] if file in planes else resize(read_image(prepared.image_dir / file), size)
        for file in files
    ]


def _val_ap(path: Path, prepared: PreparedSet, engine: str | None = None) -> float:
    return (
        100 * score_detector(Detector(*open_export(path, engine)), prepared, "val", path.parent).metrics[AP]
    )

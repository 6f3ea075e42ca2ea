import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from tests.sequences import view
from tests.training import read_json

import tcsn_yolo
from tcsn_yolo.cli import main
from tcsn_yolo.engine import cost
from tcsn_yolo.engine.checkpoints import write_checkpoint
from tcsn_yolo.engine.config import load_config
from tcsn_yolo.errors import UserError
from tcsn_yolo.export import formats
from tcsn_yolo.export.graph import Graph
from tcsn_yolo.inference import engines, shipped
from tcsn_yolo.inference.history import PLANES
from tcsn_yolo.inference.letterbox import pad


def checkpoint_of(config, folder, *options):
    """Random weights, with batch statistics that let the picture reach the outputs."""
    torch.manual_seed(0)
    model = cost.build_model(load_config(config, options))
    channels = getattr(model.backbone, "input_channels", 3)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum, layer.training = None, True
    with torch.no_grad():
        model.extract_feat(model.data_preprocessor.normalise(torch.randint(256, (2, 96, 128, channels))))
    meta = {"dataset_meta": {"classes": ("smoke",)}, "image_size": 128}
    write_checkpoint(folder / "best.pth", {"meta": meta, "state_dict": model.state_dict()})
    return folder / "best.pth"


def export(config, checkpoint, *extra):
    return main(["export", config, str(checkpoint), *map(str, extra)])


SMALL_DETR = ["model.encoder.num_layers=1", "model.decoder.num_layers=1", "model.backbone.base_channels=8"]


@pytest.mark.parametrize(
    "config", ["tcsn_yolo_n", "tcsn_yolo_n_quick", "yolov8_n", "tph_yolov5_n", "tph_yolov5pp_n", "detr_r50"]
)
def test_every_family_exports_and_agrees_with_torch(config, sequence_set, tmp_path):
    options = [*SMALL_DETR, "model.neck.in_channels=[256]"] if config == "detr_r50" else ["seed=0"]
    checkpoint = checkpoint_of(config, tmp_path, *options)
    assert export(config, checkpoint, "--data", sequence_set, "--cfg-options", *options) == 0
    graph, pixels = Graph(load_config(config, options), checkpoint), view(size=(160, 64))
    for engine in ("onnxruntime", "openvino"):
        detector = tcsn_yolo.load(tmp_path / "best.onnx", engine=engine)
        assert detector.info == graph.info
        for actual, expected in zip(
            detector.engine(pixels, (50, 160)), graph.run(pixels, (50, 160)), strict=True
        ):
            np.testing.assert_allclose(actual, expected, rtol=2e-3, atol=2e-3 * np.abs(expected).max())


def test_an_export_that_disagrees_is_not_saved(sequence_set, tmp_path, monkeypatch, capsys):
    forward = Graph.forward
    monkeypatch.setattr(Graph, "forward", lambda self, pixels, *_: forward(self, pixels[..., [2, 1, 0]]))
    assert export("yolov8_n", checkpoint_of("yolov8_n", tmp_path), "--data", sequence_set) == 1
    assert "disagrees with torch" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["best.pth"]


def test_int8_for_openvino_is_smaller_and_can_be_scored(sequence_set, tmp_path):
    out = tmp_path / "model"
    options = ["--format", "openvino", "--int8", "--most-ap-lost", 100, "--licence", "mine", "--out", out]
    assert export(shipped.CONFIG, shipped.NAME, "--data", sequence_set, *options) == 0
    assert (out / "model.bin").stat().st_size < 0.75 * shipped.EXPORT.stat().st_size
    assert tcsn_yolo.load(out).info.licence == "mine"
    assert main(["test", str(out), "--data", str(sequence_set), "--work-dir", str(tmp_path / "test")]) == 0
    assert read_json(tmp_path / "test/metrics.json")["operator/fires"] == 1


def test_both_engines_agree_on_int8(tmp_path):
    graph = Graph(load_config(shipped.MODELS["tcsn_n"].config), shipped.MODELS["tcsn_n"].checkpoint)
    pixels = view(size=(160, 96))
    model = formats.quantise(formats.to_onnx(graph), graph, [pixels])
    formats.save(model, tmp_path / "int8.onnx", as_openvino=False)
    first, second = (
        np.log(tcsn_yolo.load(tmp_path / "int8.onnx", engine=engine).engine(pixels, (96, 160))[1])
        for engine in ("onnxruntime", "openvino")
    )
    assert np.abs(first - second).mean() < 0.1


@pytest.mark.parametrize(("name", "leeway"), [("smoke_n", 1), ("tcsn_n", 50)])
def test_a_shipped_export_is_its_shipped_checkpoint(monkeypatch, name, leeway):
    monkeypatch.setattr("tcsn_yolo.engine.hardware.choose_dtype", lambda _: torch.float32)
    model = shipped.MODELS[name]
    assert model.checkpoint.stat().st_size + model.export.stat().st_size <= 15e6
    exported, trained = (
        tcsn_yolo.load(*source, min_score=0).camera() for source in ([name], [model.checkpoint, model.config])
    )
    assert exported.detector.info == trained.detector.info
    assert "CC BY-NC-SA 4.0" in exported.detector.info.licence
    for moment, patch in enumerate([None, None, (200, 300, 260, 340)]):
        frame = view(0, moment, patch, size=(640, 480), colour=(180, 180, 180))
        first, second = (camera(frame, 60 * moment).best(1) for camera in (exported, trained))
        np.testing.assert_allclose(first.boxes, second.boxes, atol=0.1 * leeway)
        np.testing.assert_allclose(first.scores, second.scores, atol=1e-4 * leeway)


@pytest.mark.parametrize("engine", ["onnxruntime", "openvino"])
@pytest.mark.parametrize(
    ("text", "message"), [(None, "not made by"), ('{"format": 3}', "newer"), ("{", "damaged")]
)
def test_other_models_are_refused(tmp_path, engine, text, message):
    model = onnx.load(shipped.EXPORT)
    onnx.helper.set_model_props(model, {"tcsn_yolo": text} if text else {})
    onnx.save(model, tmp_path / "other.onnx")
    with pytest.raises(UserError, match=message):
        tcsn_yolo.load(tmp_path / "other.onnx", engine=engine)
    (tmp_path / "other.onnx").write_bytes(shipped.EXPORT.read_bytes()[:9000])
    with pytest.raises(UserError, match="truncated"):
        tcsn_yolo.load(tmp_path / "other.onnx", engine=engine)


@pytest.mark.skipif(not engines.has_bf16(), reason="needs a CPU with bf16")
def test_bf16_rounds_but_stays_near_the_checked_export():
    pixels = pad(view(size=(160, 96)), PLANES)
    detectors = [tcsn_yolo.load(engine=name) for name in ("openvino", "openvino-bf16")]
    exact, rounded = (detector.engine(pixels, (96, 160)) for detector in detectors)
    assert 0 < np.median(np.abs(exact[0] - rounded[0])) < 1
    np.testing.assert_allclose(rounded[1], exact[1], atol=0.05)


def test_bf16_is_refused_on_a_cpu_without_it(monkeypatch):
    monkeypatch.setattr(engines, "has_bf16", lambda: False)
    with pytest.raises(UserError, match="no bf16 instructions"):
        tcsn_yolo.load(engine="openvino-bf16")


def test_predict_and_watch_import_no_torch_and_turn_telemetry_off(sequence_set, tmp_path):
    script = (
        "import json, os, sys; from tcsn_yolo.cli import main; _, folder, out = sys.argv\n"
        "assert main(['predict', folder, '--out', out]) == 0\n"
        "assert main(['watch', folder, '--once', '--out', out]) == 0\n"
        "print(json.dumps([*sys.modules, *os.environ]))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, sequence_set / "images/val", tmp_path], text=True
    )
    names = set(json.loads(output.splitlines()[-1]))
    assert not names & {"torch", "mmengine", "mmdet", "mmyolo", "mmcv", "scipy", "matplotlib", "yaml"}
    assert names >= {"OPENVINO_TELEMETRY_OPTOUT", "ORT_DISABLE_TELEMETRY"}


def test_openvino_starts_on_several_threads_in_a_new_process(sequence_set, tmp_path):
    command = ["predict", sequence_set / "images/val", "--engine=openvino", "--no-draw", "--out", tmp_path]
    subprocess.run([sys.executable, "-m", "tcsn_yolo", *command], check=True, timeout=120)
    assert len((tmp_path / "detections.jsonl").read_text().splitlines()) == 12

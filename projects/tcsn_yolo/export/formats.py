"""Writing a Graph as ONNX or OpenVINO, in floats or INT8."""

import io
import logging
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from tcsn_yolo.export.graph import Graph
from tcsn_yolo.inference.engines import OPENVINO_FILE, feed
from tcsn_yolo.inference.history import PLANES
from tcsn_yolo.inference.letterbox import pad
from tcsn_yolo.inference.model_info import KEY
from tcsn_yolo.media.images import Pixels

_OPSET = 17
# Attention, SoftPool and box decoding span more than 8 bits can hold.
_QUANTISED = {"Conv", "Concat", "Relu", "Resize", "Split"}
# So do the temporal backbone's first stages and its gates, where faint change would be rounded away.
_FRAGILE = re.compile(r"/backbone/(encoder|conv_stem|blocks\.[012])/|/se/")


def _inputs(graph: Graph, image: Pixels) -> dict[str, np.ndarray]:
    return feed(pad(image, PLANES if graph.info.history else 3), image.shape[:2], 1 + graph.takes_content)


def to_onnx(graph: Graph) -> onnx.ModelProto:
    """A model that takes any height and width."""
    # No level of this shape is a whole number of attention windows, so the trace keeps their padding.
    example = _inputs(graph, np.zeros((288, 352, 3), np.uint8))
    stream = io.BytesIO()
    with warnings.catch_warnings():
        # Tracing warns of every Python condition. The export is checked on other shapes instead.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            graph,
            tuple(map(torch.from_numpy, example.values())),
            stream,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=_OPSET,
            input_names=list(example),
            output_names=["boxes", "scores"],
            dynamic_axes={"pixels": {1: "height", 2: "width"}, "boxes": {0: "cells"}, "scores": {0: "cells"}},
        )
    model = onnx.load_from_string(stream.getvalue())
    onnx.helper.set_model_props(model, {KEY: graph.info.to_json()})
    return model


def halve_weights(model: onnx.ModelProto) -> None:
    """Stores filters and matrices as fp16, behind casts that an engine folds away as it opens the model."""
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) > 1:
            name, halved = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(halved, f"{name}_fp16"))
            cast = onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)


def quantise(model: onnx.ModelProto, graph: Graph, images: Sequence[Pixels]) -> onnx.ModelProto:
    """INT8 for the convolutions, calibrated on `images`. Both engines run the result."""
    import nncf

    nncf.set_log_level(logging.ERROR)
    kept = [
        node.name for node in model.graph.node if node.op_type not in _QUANTISED or _FRAGILE.search(node.name)
    ]
    quantised = nncf.quantize(
        model,
        nncf.Dataset(images, lambda image: _inputs(graph, image)),
        subset_size=len(images),
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.Scope(names=kept, validate=False),
        # Weights of 7 bits, as the sums of 8 overflow on a CPU without VNNI.
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
    )
    _unsign_activations(quantised)
    return quantised


def _unsign_activations(model: onnx.ModelProto) -> None:
    """The same values in uint8. OpenVINO miscomputes a convolution of joined int8 maps with a zero point."""
    zero_points = {node.input[2] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    for tensor in model.graph.initializer:
        if tensor.name in zero_points and tensor.data_type == onnx.TensorProto.INT8:
            shifted = onnx.numpy_helper.to_array(tensor).astype(int) + 128
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.asarray(shifted, np.uint8), tensor.name))
    # These state the old types.
    del model.graph.value_info[:]


def save(model: onnx.ModelProto, path: Path, as_openvino: bool) -> None:
    """An ONNX file, or a folder in OpenVINO's format."""
    if not as_openvino:
        onnx.save(model, path)
        return
    import openvino

    converted: Any = openvino.Core().read_model(model.SerializeToString())
    path.mkdir()
    openvino.save_model(converted, path / OPENVINO_FILE, compress_to_fp16=False)

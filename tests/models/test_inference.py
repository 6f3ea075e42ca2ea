"""The steps that only inference takes give what the plain ones give, on a CPU and on a GPU."""

import copy

import numpy as np
import pytest
import torch
from mmcv.cnn import ConvModule
from mmdet.structures import DetDataSample
from mmengine import ConfigDict
from mmyolo.models import YOLOv8Head
from torch import nn

from tcsn_yolo.engine import cost, hardware
from tcsn_yolo.engine.config import load_config
from tcsn_yolo.engine.torch_engine import TorchEngine
from tcsn_yolo.export.graph import Graph
from tcsn_yolo.inference import shipped
from tcsn_yolo.models.layers import FoldedConvModule, folded_conv

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NO_GPU)]


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def folded_module(channels=8, **geometry):
    module = ConvModule(
        channels, 2 * channels, norm_cfg=dict(type="BN", eps=0.01), act_cfg=dict(type="SiLU"), **geometry
    )
    assert FoldedConvModule.fits(module)
    module.__class__ = FoldedConvModule
    for tensor in (*module.bn.parameters(), module.bn.running_mean, module.bn.running_var):
        nn.init.uniform_(tensor, 0.5, 1.5)
    return module.eval()


def assert_folds_rightly(module, x, tolerance=1e-5):
    plain = copy.deepcopy(module).cpu().double()
    expected = plain.activate(plain.bn(plain.conv(x.cpu().double())))
    with torch.no_grad():
        result = module(x)
    assert (result.cpu() - expected).abs().max() < tolerance * expected.abs().max()
    return result


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("is_x86", {False, folded_conv._IS_X86})
@pytest.mark.parametrize(
    "geometry", [dict(kernel_size=1, bias=True), dict(kernel_size=3, stride=2, padding=1, groups=8)]
)
def test_a_folded_convolution_is_the_plain_one(device, is_x86, geometry, monkeypatch):
    monkeypatch.setattr(folded_conv, "_IS_X86", is_x86)
    module = folded_module(**geometry).to(device)
    for shape in [(2, 8, 9, 12), (1, 8, 1, 30)]:
        x = torch.randn(shape, device=device)
        # A GPU multiplies fp32 with ten bits.
        assert_folds_rightly(module, x, 1e-5 if device == "cpu" else 3e-3)
        with torch.autocast(device, torch.bfloat16):
            assert assert_folds_rightly(module, x, 0.02).dtype == torch.bfloat16


@pytest.mark.parametrize("shape", [(2, 8, 12), (1, 1, 1), (3, 15, 5), (1, 6, 3)])
def test_winograds_convolution_is_the_plain_one(shape):
    module = folded_module(64, kernel_size=3, padding=1)
    x = torch.randn(shape[0], 64, *shape[1:])
    assert module._suits_winograd(x)
    assert_folds_rightly(module, x, 3e-5)
    with torch.autocast("cpu", torch.bfloat16):
        assert_folds_rightly(module, x, 0.02)


def test_the_folded_copy_follows_the_weights_and_stays_out_of_them():
    module, x = folded_module(kernel_size=3), torch.randn(2, 8, 5, 6)
    before = copy.deepcopy(module.state_dict())
    assert_folds_rightly(module, x)
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    module.load_state_dict(folded_module(kernel_size=3).state_dict())
    assert_folds_rightly(module, x)
    module.conv.weight.data.mul_(2)
    assert_folds_rightly(module.eval(), x)
    module.bn.train()(torch.randn(4, 16, 3, 3))
    assert_folds_rightly(module.eval(), x)
    module(x).sum().backward()
    assert module.bn.weight.grad.any()


@pytest.fixture(scope="module")
def detector():
    """With real batch statistics, so that its outputs depend on the frame."""
    torch.manual_seed(0)
    model = cost.build_model(load_config("tcsn_yolo_n", ["model.bbox_head.head_module.num_classes=3"]))
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    model.train()(torch.rand(4, 3, 128, 160), mode="tensor")
    return model.eval()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "options",
    [{}, dict(multi_label=False, nms_pre=40), dict(min_bbox_size=90, max_per_img=7), dict(score_thr=1.0)],
)
def test_detections_are_mmyolos(detector, device, options):
    head = copy.deepcopy(detector.bbox_head).to(device)
    cfg = ConfigDict({**head.test_cfg, "score_thr": 0.4, **options})
    logits, sides = (
        [3 * torch.randn(2, channels, 96 // s, 160 // s, device=device) for s in (8, 16, 32)]
        for channels in (3, 64)
    )
    metas = [
        dict(ori_shape=(192, 300), scale_factor=(0.5, 0.4)),
        dict(ori_shape=(80, 150), scale_factor=(1, 1), pad_param=np.array([8, 8, 5, 5], np.float32)),
    ]
    distances = [
        (level.unflatten(1, (4, 16)).softmax(2).movedim(2, -1) * head.head_module.proj).sum(-1)
        for level in sides
    ]
    expected = YOLOv8Head.predict_by_feat(head, logits, distances, batch_img_metas=metas, cfg=cfg)
    found = head.predict_by_feat(logits, sides, batch_img_metas=metas, cfg=cfg)
    for ours, stock in zip(found, expected, strict=True):
        assert bool(len(ours)) == (cfg.score_thr < 1)
        torch.testing.assert_close(dict(ours.items()), dict(stock.cpu().items()), rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_a_batch_gives_what_the_plain_network_gives_frame_by_frame(detector, device):
    frames = list(torch.randint(256, (2, 3, 128, 160), dtype=torch.uint8))
    samples = [DetDataSample(metainfo=dict(ori_shape=(128, 160), scale_factor=(1, 1))) for _ in frames]
    model = copy.deepcopy(detector).to(device)
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        results = model.test_step(dict(inputs=frames, data_samples=samples))
    for frame, result in zip(frames, results, strict=True):
        # With gradients on, nothing is folded.
        _, scores = detector.bbox_head.candidates(detector.extract_feat(frame.flip(0)[None] / 255))
        assert result.pred_instances.scores[0].item() == pytest.approx(scores.max().item(), abs=2e-3)


@pytest.mark.parametrize("wanted", [1, 3, 40])
@torch.no_grad()
def test_cells_that_score_enough_get_their_boxes(detector, wanted):
    features = detector.extract_feat(torch.rand(2, 3, 256, 96))
    boxes, scores = detector.bbox_head.candidates(features)
    best = scores.amax(-1)
    lowest = best.flatten().topk(wanted).values[-1].item()
    spared_boxes, spared_scores = detector.bbox_head.candidates(features, lowest)
    torch.testing.assert_close(spared_scores, scores)
    torch.testing.assert_close(spared_boxes[best >= lowest], boxes[best >= lowest], rtol=0, atol=0.01)
    assert wanted > 1 or not torch.allclose(spared_boxes, boxes, atol=1)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.03), ("auto", 0.4)])
def test_the_engine_gives_what_the_plain_graph_gives(precision, tolerance):
    graph = Graph(load_config(shipped.CONFIG), shipped.CHECKPOINT)
    pixels = np.full((96, 128, 8), 114, np.uint8)
    pixels[30:60, 50:70, :6] = np.random.default_rng(0).integers(130, 160, (30, 20, 6))
    boxes, scores = graph.run(pixels, (96, 128))
    engine = TorchEngine(graph, precision)
    assert engine.dtype == hardware.choose_dtype(precision)
    fast_boxes, fast_scores = engine(pixels, (96, 128))
    assert fast_scores.max() == pytest.approx(scores.max(), rel=tolerance)
    assert np.abs(np.log(fast_scores / scores)).mean() < tolerance / 2
    np.testing.assert_allclose(fast_boxes[scores.argmax()], boxes[scores.argmax()], atol=5 * tolerance)

import pytest
import torch
from mmyolo.models.layers import CSPLayerWithTwoConv
from mmyolo.registry import MODELS
from tests.models import naive

from tcsn_yolo.models import NWDLoss
from tcsn_yolo.models.baselines.ca_trans import CATrans
from tcsn_yolo.models.layers import CrossAttention, DenseCSPLayer, SoftPool2d, TridentFusion

SHAPES = [(1, 1), (2, 9), (7, 3), (6, 8)]


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("spread", "offset"), [(1, 0), (200, 0), (1, -1e4), (1e30, 0)])
def test_soft_pool_matches_the_equations(shape, spread, offset):
    naive.assert_matches(SoftPool2d(5), naive.soft_pool, [torch.randn(2, 3, *shape) * spread + offset])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_soft_pool_is_right_over_the_whole_range_of_a_type(dtype):
    x = torch.randn(1, 2, 9, 14).to(dtype)
    x[0, 0, 0, 0], x[0, 0, 0, 1] = torch.finfo(dtype).max, torch.finfo(dtype).min
    x[0, 1, :, :7] = torch.finfo(dtype).min
    tolerance = 4 * torch.finfo(dtype).eps
    # Cell by cell, so that the huge values cannot hide an error in the ordinary ones.
    torch.testing.assert_close(
        SoftPool2d(5)(x).double(), naive.soft_pool(x.double()), rtol=tolerance, atol=tolerance
    )
    naive.assert_matches(SoftPool2d(5), naive.soft_pool, [x], tolerance=tolerance)


def test_soft_sppf_chains_three_pools():
    sppf = MODELS.build(dict(type="TCSNBackbone", widen_factor=0.0625, deepen_factor=0.33)).stage4[2].eval()
    x = torch.randn(1, 64, 4, 7)
    pooled = [sppf.conv1(x).double()]
    for _ in range(3):
        pooled.append(naive.soft_pool(pooled[-1]))
    torch.testing.assert_close(sppf(x), sppf.conv2(torch.cat(pooled, 1).float()))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("spread", [1, 30])
def test_cross_attention_matches_the_equations(shape, spread):
    module = CrossAttention(16)
    for parameter in module.value.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    x = torch.randn(2, 16, *shape) * spread
    naive.assert_matches(
        module, lambda x: naive.cross_attention(module, x), [x], list(module.parameters()), 1e-3
    )


def test_cross_attention_logits_do_not_overflow_in_half_precision():
    module = CrossAttention(16)
    torch.nn.init.normal_(module.value.weight, std=0.1)
    with torch.autocast("cpu", torch.float16):
        assert module(torch.randn(1, 16, 3, 5) * 2000).isfinite().all()


def test_cross_attention_starts_as_the_identity_after_the_backbone_is_initialised():
    backbone = MODELS.build(dict(type="TCSNBackbone", widen_factor=0.0625, deepen_factor=0.33))
    backbone.init_weights()
    x = torch.randn(1, 64, 3, 5)
    assert [type(layer) for layer in backbone.stage4[3:]] == [CrossAttention, CrossAttention]
    assert torch.equal(backbone.stage4[3:](x), x)


@pytest.mark.parametrize("shape", [(1, 3), (3, 2)])
@pytest.mark.parametrize("spread", [1, 1e6])
def test_trident_fusion_matches_a_naive_version(shape, spread):
    module = TridentFusion(4, norm_cfg=dict(type="BN", eps=0.001), act_cfg=dict(type="SiLU"))
    maps = [torch.randn(2, 4, shape[0] * factor, shape[1] * factor) for factor in (1, 2, 4)]
    maps[2] *= spread
    naive.assert_matches(
        module, lambda *x: naive.trident_fusion(module, *x), maps, list(module.parameters()), 1e-3
    )


@pytest.mark.parametrize(("extent", "error"), [(10, 0.5), (640, 20), (4000, 3), (640, 600)])
def test_nwd_loss_matches_the_equations(extent, error):
    corner = torch.rand(20, 2) * extent
    target = torch.cat([corner, corner + torch.rand(20, 2) * extent / 4], 1)
    naive.assert_matches(
        NWDLoss(reduction="none"), naive.nwd_loss, [target + torch.randn(20, 4) * error, target]
    )


def test_nwd_loss_has_a_gradient_at_a_perfect_box_and_accepts_no_boxes():
    box = torch.tensor([[5.0, 6, 20, 30]], requires_grad=True)
    loss = NWDLoss()(box, box.detach())
    loss.backward()
    assert loss.item() == pytest.approx(0, abs=1e-4)
    assert torch.equal(box.grad, torch.zeros(1, 4))
    assert NWDLoss(reduction="sum")(box[:0], box[:0]).item() == 0


@pytest.mark.parametrize("shape", [(1, 1), (2, 5)])
@pytest.mark.parametrize("spread", [1, 20])
def test_ca_trans_matches_a_naive_version(shape, spread):
    module = CATrans(6, 10)
    maps = [torch.randn(2, 6, 2 * shape[0], 2 * shape[1]) * spread, torch.randn(2, 10, *shape) * spread]
    naive.assert_matches(module, lambda *x: naive.ca_trans(module, *x), maps, list(module.parameters()), 1e-3)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_dense_c2f_has_the_results_and_gradients_of_mmyolos(layout):
    module = DenseCSPLayer(6, 8, num_blocks=2).double().to(memory_format=layout)
    x = torch.randn(2, 6, 5, 7).to(torch.float64, memory_format=layout).requires_grad_()
    outputs = module(x), CSPLayerWithTwoConv.forward(module, x)
    torch.testing.assert_close(
        *((one, torch.autograd.grad(one.sin().sum(), (x, *module.parameters()))) for one in outputs)
    )

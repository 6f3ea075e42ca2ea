import pytest
import torch

from tcsn_yolo.models.layers import StridedDepthwise


@pytest.mark.parametrize(("kernel", "shape"), [(3, (8, 10)), (5, (7, 9)), (5, (2, 2))])
def test_outputs_and_gradients_are_those_of_torchs_convolution(kernel, shape):
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(4, 4, kernel, 2, kernel // 2, groups=4, bias=False).double()
    x = torch.randn(2, 4, *shape, dtype=torch.float64, requires_grad=True)
    results = []
    for kind in (torch.nn.Conv2d, StridedDepthwise):
        conv.__class__ = kind
        output = conv(x)
        results.append((output, *torch.autograd.grad(output.sin().sum(), (x, conv.weight))))
    torch.testing.assert_close(*results)

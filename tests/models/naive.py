"""The paper's equations, cell by cell, in float64. Nothing here comes from the package."""

import itertools

import torch


def soft_pool(x, kernel=5):
    """Equations 5 and 6."""
    radius, out = kernel // 2, torch.zeros_like(x)
    for row, column in itertools.product(range(x.shape[2]), range(x.shape[3])):
        window = x[
            :, :, max(0, row - radius) : row + radius + 1, max(0, column - radius) : column + radius + 1
        ]
        window = window.flatten(2)
        peak = window.max(2).values.detach()
        below = window - peak[..., None]
        out[:, :, row, column] = peak + (below.softmax(2) * below).sum(2)
    return out


def pointwise(conv, x):
    out = torch.einsum("oi,nihw->nohw", conv.weight[:, :, 0, 0].double(), x)
    return out if conv.bias is None else out + conv.bias.double()[:, None, None]


def cross_attention(module, x):
    """Equations 1 to 4."""
    query, key, value = (pointwise(conv, x) for conv in (module.query, module.key, module.value))
    out = x.clone()
    for n, row, column in itertools.product(range(len(x)), range(x.shape[2]), range(x.shape[3])):
        own = query[n, :, row, column]
        along_row = value[n, :, row] @ (own @ key[n, :, row]).softmax(0)
        along_column = value[n, :, :, column] @ (own @ key[n, :, :, column]).softmax(0)
        out[n, :, row, column] += along_row + along_column
    return out


def _norm_and_silu(norm, x):
    mean = x.mean((0, 2, 3), keepdim=True)
    variance = ((x - mean) ** 2).mean((0, 2, 3), keepdim=True)
    x = (x - mean) / (variance + norm.eps).sqrt() * norm.weight.double()[:, None, None]
    x = x + norm.bias.double()[:, None, None]
    return x * x.sigmoid()


def trident_fusion(module, deep, middle, shallow):
    depthwise, mixing = module.downsample.depthwise_conv, module.downsample.pointwise_conv
    padded = torch.nn.functional.pad(shallow, (1, 1, 1, 1))
    filtered = shallow.new_zeros(*shallow.shape[:2], *middle.shape[2:])
    enlarged = deep.new_zeros(*deep.shape[:2], *middle.shape[2:])
    for row, column in itertools.product(range(middle.shape[2]), range(middle.shape[3])):
        patch = padded[:, :, 2 * row : 2 * row + 3, 2 * column : 2 * column + 3]
        filtered[:, :, row, column] = (patch * depthwise.conv.weight[:, 0].double()).sum((2, 3))
        enlarged[:, :, row, column] = deep[:, :, row // 2, column // 2]
    mixed = _norm_and_silu(mixing.bn, pointwise(mixing.conv, _norm_and_silu(depthwise.bn, filtered)))
    return torch.cat([enlarged, middle, mixed], 1)


def nwd_loss(predicted, target, constant=18):
    """Equations 7 to 11, for each pair of boxes."""

    def gaussian(box):
        x1, y1, x2, y2 = box
        return torch.stack([(x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / 2, (y2 - y1) / 2])

    pairs = zip(predicted, target, strict=True)
    return torch.stack([1 - torch.exp(-(gaussian(a) - gaussian(b)).norm() / constant) for a, b in pairs])


def ca_trans(module, fine, coarse):
    """TPH-YOLOv5++'s sparse local attention, with the reflection that the package simplifies away."""
    f, g = pointwise(module.fine, fine), pointwise(module.coarse, coarse)
    query, key, value = pointwise(module.query, g), pointwise(module.key, f), pointwise(module.value, f)
    out = torch.zeros_like(g)
    for n, row, column in itertools.product(range(len(g)), range(g.shape[2]), range(g.shape[3])):
        cells = [(2 * row + i, 2 * column + j) for i in (0, 1) for j in (0, 1)]
        similarity = torch.stack([query[n, :, row, column] @ key[n, :, y, x] / 2 for y, x in cells])
        weights = (2 * similarity.mean() - similarity).softmax(0)
        taken = sum(weight * value[n, :, y, x] for weight, (y, x) in zip(weights, cells, strict=True))
        out[n, :, row, column] = (taken + g[n, :, row, column]) / 2
    return out


def assert_matches(fast, slow, inputs, parameters=(), tolerance=1e-4):
    """Compares values, and gradients to inputs and parameters, relative to each tensor's largest entry."""
    results = []
    for function, dtype in ((fast, None), (slow, torch.float64)):
        leaves = [tensor.detach().to(dtype or tensor.dtype).requires_grad_() for tensor in inputs]
        out = function(*leaves)
        direction = torch.randn(out.shape, generator=torch.Generator().manual_seed(1)).to(inputs[0].dtype)
        results.append([out, *torch.autograd.grad(out, [*leaves, *parameters], direction.to(out.dtype))])
    # A gradient that is zero in exact arithmetic has no scale of its own.
    floor = max(expected.abs().max().item() for expected in results[1][1:]) * 1e-2
    for actual, expected in zip(*results, strict=True):
        assert actual.isfinite().all()
        scale = max(expected.abs().max().item(), floor)
        torch.testing.assert_close(actual.double(), expected.double(), rtol=0, atol=tolerance * scale)


def iou(a, b):
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def vote(boxes, scores):
    """One image's boxes and scores, as lists."""
    voters = sorted(zip(boxes, scores, strict=True), key=lambda cell: -sum(cell[1]))[:32]
    last, moved = sum(voters[-1][1]), []
    for box, own in zip(boxes, scores, strict=True):
        votes = [(min(sum(own), last), box)]
        for other, theirs in voters:
            lead = sum(mine / sum(own) * max(0, one - last) for mine, one in zip(own, theirs, strict=True))
            votes.append((lead * min(1, max(0, (iou(box, other) - 0.1) / 0.2)), other))
        total = sum(weight for weight, _ in votes)
        moved.append([sum(weight * corners[i] for weight, corners in votes) / total for i in range(4)])
    return moved

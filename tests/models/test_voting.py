import pytest
import torch
from tests.models import naive

from tcsn_yolo.models.voting import vote


@pytest.mark.parametrize(("cells", "classes"), [(90, 1), (90, 3), (21, 1)])
def test_voting_matches_the_naive_version(cells, classes):
    torch.manual_seed(0)
    corners = 60 * torch.rand(2, cells, 2)
    boxes = torch.cat([corners, corners + 5 + 30 * torch.rand(2, cells, 2)], dim=-1)
    scores = torch.rand(2, cells, classes) ** 8 + 1e-6
    expected = torch.tensor(
        [naive.vote(*image) for image in zip(boxes.tolist(), scores.tolist(), strict=True)]
    )
    assert (expected - boxes).abs().max() > 5
    torch.testing.assert_close(vote(boxes, scores), expected)


def test_one_plumes_boxes_meet_while_other_plumes_and_classes_stay():
    boxes, scores = torch.zeros(1, 40, 4), torch.zeros(1, 40, 2)
    boxes[0, :4] = torch.tensor([[0, 0, 40, 20], [0, 0, 80, 20], [78, 0, 120, 20], [10, 0, 50, 20]])
    scores[0, :4] = torch.tensor([[0.6, 0], [0.2, 0], [0.1, 0], [0, 0.5]])
    expected = boxes.clone()
    expected[0, :2, 2] = 50
    torch.testing.assert_close(vote(boxes, scores), expected)

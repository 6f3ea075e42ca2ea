import dataclasses
import shutil

import pytest
from mmengine.dataset import DefaultSampler

from tcsn_yolo.data.prepared import Box, LabelledImage, Part, PreparedSet
from tcsn_yolo.datasets import SameSizeBatchSampler, SeededSampler, SmokeDataset
from tcsn_yolo.errors import UserError


def test_labels_follow_the_models_order_not_the_files(tmp_path):
    image = LabelledImage("a.jpg", 64, 64, (Box("smoke", 1, 1, 9, 9),))
    PreparedSet(tmp_path).write("val", Part(("smoke", "fire"), (image,)))
    dataset = SmokeDataset(data_root=str(tmp_path), split="val", metainfo=dict(classes=("fire", "smoke")))
    assert dataset.get_data_info(0)["instances"][0]["bbox_label"] == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (dict(width=64, height=96), "is 96 × 64, but is listed as 64 × 96"),
        (dict(file="gone.jpg"), "gone.jpg"),
        (dict(boxes=(Box("smoke", 100, 5, 120, 20),)), "outside"),
    ],
)
def test_annotations_that_disagree_with_the_image_are_named(tiny_set, tmp_path, change, cause):
    prepared = PreparedSet(shutil.copytree(tiny_set, tmp_path / "set"))
    prepared.write("val", Part(("smoke",), (dataclasses.replace(prepared.read("val").images[0], **change),)))
    with pytest.raises(UserError, match=cause):
        SmokeDataset(data_root=str(prepared.root), split="val", test_mode=True).check_images()


def test_every_image_draws_afresh_in_every_epoch():
    sampler, seeds = SeededSampler(range(50), seed=0), set()
    for epoch in range(4):
        sampler.set_epoch(epoch)
        assert sorted(sampler) == list(range(50))
        seeds |= {index.seed for index in sampler}
    assert len(seeds) == 200


def test_test_batches_hold_one_size(tmp_path):
    images = tuple(LabelledImage(f"{n}.jpg", width, 64) for n, width in enumerate([64, 64, 64, 96, 64]))
    PreparedSet(tmp_path).write("val", Part(("smoke",), images))
    sampler = DefaultSampler(
        SmokeDataset(data_root=str(tmp_path), split="val", test_mode=True), shuffle=False, seed=0
    )
    assert list(SameSizeBatchSampler(sampler, 2)) == [[0, 1], [2], [3], [4]]


def test_training_needs_a_box(tmp_path):
    PreparedSet(tmp_path).write("train", Part(("smoke",), (LabelledImage("a.jpg", 64, 64),)))
    with pytest.raises(UserError, match="no boxes"):
        SmokeDataset(data_root=str(tmp_path), split="train")

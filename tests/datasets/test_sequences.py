import itertools
import shutil

import numpy as np
import pytest
from mmengine.registry import DefaultScope
from mmyolo.registry import DATASETS
from tests.sequences import PATCH, jpeg, red_detector, view, write_sequence_set

from tcsn_yolo.data.frames import Frame, write_frames
from tcsn_yolo.data.prepared import Box, LabelledImage, Part, PreparedSet
from tcsn_yolo.datasets.samplers import SeededIndex
from tcsn_yolo.engine import config
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import write_image


def build(root, loader="train_dataloader", steps=None, **options):
    cfg = config.load_config("tcsn_yolo_n_temporal")
    config.set_data(cfg, root)
    config.set_image_size(cfg, 128)
    dataset = {**cfg[loader].dataset, **options}
    if steps:
        dataset["pipeline"] = [*dataset["pipeline"][:3], *steps]
    with DefaultScope.overwrite_default_scope("mmyolo"):
        return DATASETS.build(dataset)


def inputs(dataset):
    return [dataset[index]["inputs"].permute(1, 2, 0).numpy() for index in range(len(dataset))]


def test_no_later_frame_affects_an_earlier_one(sequence_set, tmp_path):
    changed = shutil.copytree(sequence_set, tmp_path / "changed")
    sorted((changed / "images/test").iterdir())[9].write_bytes(jpeg(view(2, 99, (10, 60, 50, 90))))
    before, after = (inputs(build(root, "test_dataloader")) for root in (sequence_set, changed))
    # The listed frames are the seventh to the twelfth.
    assert list(map(np.array_equal, before, after, strict=False)) == [True, True, True, False, False, False]


def test_testing_and_deployment_give_the_network_the_same_planes(sequence_set):
    detector = red_detector(history=True)
    camera, files = detector.camera(), sorted((sequence_set / "images/test").iterdir())
    deployed = [camera.remember(detector.scale(file), 60 * n).frame.images[0] for n, file in enumerate(files)]
    np.testing.assert_array_equal(inputs(build(sequence_set, "test_dataloader")), deployed[6:])


def test_clear_frames_are_negatives_and_unlabelled_ones_never(sequence_set):
    dataset = build(sequence_set, more_splits=["val"])
    names = [dataset.get_data_info(index)["file_name"] for index in range(len(dataset))]
    assert len(names) == 22
    assert not any("+00000" in name or name.startswith("test") for name in names)
    with pytest.raises(UserError, match="may hold smoke"):
        build(sequence_set, unlisted=["unlabelled"])


def test_pasted_smoke_lies_in_its_box_and_shows_in_the_history(tmp_path):
    root = write_sequence_set(tmp_path / "set", colour=(215, 215, 215))
    plain, smoky = (build(root, steps=[dict(type="PasteSmoke", mean=mean)]) for mean in (0, 1))
    shares = []
    for seed in range(25):
        before, after = (dataset[SeededIndex(len(plain) - 1, seed)] for dataset in (plain, smoky))
        added = after["img"] - before["img"]
        if not len(after["gt_bboxes"]):
            assert not added.any()
            continue
        x1, y1, x2, y2 = after["gt_bboxes"][0].round().astype(int)
        energy = np.square(added[..., :3]).sum(2)
        shares.append(energy[y1:y2, x1:x2].sum() / energy.sum())
        assert np.corrcoef(added[..., :3].ravel(), added[..., 3:6].ravel())[0, 1] > 0.8
    assert len(shares) > 8
    assert min(shares) > 0.9


def test_boxes_follow_the_view_and_samples_follow_their_seed(sequence_set):
    dataset = build(sequence_set, steps=[dict(type="RoundPlanes")])
    for seed in range(20):
        sample = dataset[SeededIndex(0, seed)]
        rows, columns = np.nonzero((sample["img"][..., 2] > 190) & (sample["img"][..., 0] < 80))
        for box in sample["gt_bboxes"]:
            np.testing.assert_allclose(
                box, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=2
            )
    whole = build(sequence_set)
    first, again, other = (whole[SeededIndex(0, seed)]["img"] for seed in (1, 1, 2))
    assert first.dtype == np.uint8 and np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_set_without_sequences_is_still_images(tiny_set):
    assert (build(tiny_set)[SeededIndex(0, 0)]["img"][..., 3:] == 114).all()


def test_real_plumes_are_cut_out_whole(sequence_set):
    cutouts, odds = build(sequence_set, zoom=1).footage.cutouts
    # Six are labelled, and one is traced back into the unlabelled frame.
    assert len(cutouts) == 7 and odds.sum() == pytest.approx(1)
    np.testing.assert_allclose(
        cutouts[1][1].box[2:] - cutouts[1][1].box[:2], np.subtract(PATCH[2:], PATCH[:2])
    )


def test_one_run_of_images_in_four_is_wide(sequence_set):
    dataset = build(sequence_set, size=384)
    shapes = [dataset[SeededIndex(0, 0, turn)]["img"].shape[:2] for turn in (0, 47, 48, 63, 64)]
    assert shapes == [(160, 256), (160, 256), (320, 416), (320, 416), (160, 256)]


@pytest.mark.parametrize("kind", ["shake", "noise", "shadows", "clouds", "puffs", "sun"])
def test_a_disturbance_shows_in_the_history_and_never_hides_smoke(sequence_set, kind):
    only = {**dict.fromkeys(["shake", "noise", "shadows", "clouds", "puffs", "sun"], 0), kind: 1}
    plain, disturbed = (
        build(sequence_set, steps=[step])
        for step in (dict(type="PasteSmoke", mean=0), dict(type="Disturb", **only))
    )
    changed = 0
    for position, seed in itertools.product((0, len(plain) - 1), range(8)):
        before, after = (dataset[SeededIndex(position, seed)] for dataset in (plain, disturbed))
        np.testing.assert_array_equal(before["gt_bboxes"], after["gt_bboxes"])
        assert np.isfinite(after["img"]).all()
        if len(before["gt_bboxes"]) and kind not in ("shake", "noise"):
            np.testing.assert_array_equal(before["img"], after["img"])
        changed += np.abs(after["img"] - before["img"])[..., 3:6].max() > 1
    assert changed


def test_masked_frames_without_times_get_a_history_and_give_plumes(sequence_set, tmp_path):
    prepared = PreparedSet(shutil.copytree(sequence_set, tmp_path / "set"))
    patches = {f"scene/{n}.jpg": (40, 50 - 6 * age, 56 + 6 * age, 60) for n, age in enumerate([2, 0, 3, 1])}
    for n, (file, (x1, y1, x2, y2)) in enumerate(patches.items()):
        mask = np.zeros((96, 128, 3), np.uint8)
        mask[y1:y2, x1:x2] = 255
        write_image(prepared.mask_file(file), mask)
        write_image(prepared.image_dir / file, view(5, n, patches[file]))
    images = tuple(LabelledImage(file, 128, 96, (Box("smoke", *patch),)) for file, patch in patches.items())
    prepared.write("train", Part(("smoke",), images))
    write_frames(
        prepared.frames_file,
        [Frame(file=file, sequence="scene", label="smoke", split="train") for file in patches],
    )
    dataset = build(prepared.root, zoom=1)
    for file, (x1, y1, x2, y2) in patches.items():
        red_change = dataset.planes[file][..., 5].astype(float) - 114
        assert red_change[y1:y2, x1:x2].mean() > 60
        assert np.abs(red_change[:, :30]).mean() < 5
    assert len(dataset.footage.cutouts.labelled) == 4

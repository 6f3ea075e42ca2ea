"""Our parts and OpenMMLab's, mixed: neither demands the other."""

import numpy as np
import pytest
import torch
from mmengine import Config, DefaultScope
from mmengine.dataset import pseudo_collate
from mmengine.runner import Runner
from mmyolo.datasets import yolov5_collate
from mmyolo.registry import DATASETS, MODELS
from tests.training import load, read_json, score

from tcsn_yolo.cli import main
from tcsn_yolo.data.prepared import Box, LabelledImage, Part, PreparedSet
from tcsn_yolo.datasets import SmokeDataset, stack_frames
from tcsn_yolo.datasets.samplers import SeededIndex
from tcsn_yolo.engine import config
from tcsn_yolo.media.images import write_image

OURS = [dict(type="LoadFrame"), dict(type="LoadBoxes")]
STOCK = [dict(type="LoadImageFromFile"), dict(type="LoadAnnotations", with_bbox=True)]
LETTERBOX = dict(type="Letterbox", size=96)
PACK = dict(type="mmdet.PackDetInputs")


def mosaic(loading):
    return [*loading, dict(type="Mosaic", img_scale=(96, 96), pre_transform=loading)]


def coco(root, split):
    places = dict(data_root=str(root), ann_file=f"annotations/{split}.json", data_prefix=dict(img="images"))
    return dict(_delete_=True, type="YOLOv5CocoDataset", metainfo=dict(classes=("smoke",)), **places)


def write_config(path, base, **sections):
    path.write_text("".join(f"{key} = {value!r}\n" for key, value in {"_base_": base, **sections}.items()))
    return str(path)


@pytest.mark.parametrize(
    ("steps", "outer"),
    [
        ([*mosaic(OURS), LETTERBOX], None),
        ([*mosaic(OURS), dict(type="PaperAugmentation", probability=1, degrees=0, brightness=0)], None),
        ([*mosaic(STOCK), LETTERBOX, dict(type="mmdet.RandomFlip", prob=1.0), PACK], None),
        ([*STOCK, dict(type="Letterbox", size=200), dict(type="PaperAugmentation", degrees=0)], None),
        (OURS, [dict(type="mmdet.Mosaic", img_scale=(96, 96)), PACK]),
    ],
)
def test_mixed_pipelines_keep_the_boxes_on_their_objects(tmp_path, steps, outer):
    prepared, pixels = PreparedSet(tmp_path), np.zeros((64, 96, 3), np.uint8)
    pixels[20:44, 30:70] = 255
    write_image(prepared.image_dir / "a.png", pixels)
    prepared.write(
        "train", Part(("smoke",), (LabelledImage("a.png", 96, 64, (Box("smoke", 30, 20, 70, 44),)),) * 2)
    )
    dataset = dict(type="SmokeDataset", data_root=str(tmp_path), split="train", pipeline=steps)
    if outer:
        dataset = dict(type="mmdet.MultiImageMixDataset", dataset=dataset, pipeline=outer)
    with DefaultScope.overwrite_default_scope("mmyolo"):
        batch = stack_frames([DATASETS.build(dataset)[SeededIndex(0, 1)]])
    bright, boxed = batch["inputs"][0, ..., 0].numpy() > 135, np.zeros(batch["inputs"].shape[1:3], bool)
    for x1, y1, x2, y2 in batch["boxes"][:, 1:].round().int().tolist():
        boxed[y1:y2, x1:x2] = True
    assert (bright & boxed).sum() > 0.85 * (bright | boxed).sum()


def test_our_runner_takes_stock_data_sets_hooks_and_metrics(tiny_set, tmp_path, capsys):
    def metric(split):
        return dict(_delete_=True, type="mmdet.CocoMetric", ann_file=f"{tiny_set}/annotations/{split}.json")

    wrapper = dict(type="mmdet.MultiImageMixDataset", dataset={**coco(tiny_set, "train"), "pipeline": STOCK})
    del wrapper["dataset"]["_delete_"]
    tested = [STOCK[0], LETTERBOX, STOCK[1], PACK]
    mixed = write_config(
        tmp_path / "mixed.py",
        "tcsn_yolo::tcsn_yolo_n.py",
        model=dict(test_cfg=dict(score_thr=0)),
        train_dataloader=dict(
            dataset=dict(_delete_=True, pipeline=[mosaic(STOCK)[-1], LETTERBOX, PACK], **wrapper)
        ),
        val_dataloader=dict(dataset=dict(test_mode=True, pipeline=tested, **coco(tiny_set, "val"))),
        test_dataloader=dict(dataset=dict(data_root=str(tiny_set))),
        test_evaluator=metric("test"),
        default_hooks=dict(checkpoint=dict(type="CheckpointHook", save_best="auto")),
        train_cfg=dict(max_epochs=2, val_interval=1),
    )
    run = tmp_path / "run"
    command = ["train", mixed, "--work-dir", str(run)]
    assert main(command) == 0
    best = capsys.readouterr().out.split("Best checkpoint: ")[1].strip()
    assert "best_coco_bbox_mAP_epoch_" in best and load(run / "epoch_1.pth")["meta"]["epoch"] == 1
    assert main([*command, "--resume", str(run / "epoch_1.pth")]) == 0
    assert "resuming after epoch 1" in capsys.readouterr().out

    assert (
        main(
            [
                "test",
                mixed,
                best,
                "--work-dir",
                str(tmp_path / "stock"),
                "--cfg-options",
                "test_dataloader.dataset.pipeline.1.size=96",
            ]
        )
        == 0
    )
    assert "coco/bbox_mAP_50" in capsys.readouterr().out
    assert main([*command, "--data", str(tiny_set)]) == 1
    assert "YOLOv5CocoDataset does not read a prepared set" in capsys.readouterr().err


def test_a_config_of_mmyolos_trains_with_our_backbone(tiny_set, tmp_path):
    def loader(split):
        dataset = coco(tiny_set, split)
        del dataset["_delete_"]
        return dict(num_workers=0, pin_memory=False, batch_size=6, dataset=dataset)

    train, val = loader("train"), loader("val")
    train["dataset"]["pipeline"] = [*mosaic(STOCK), LETTERBOX, PACK]
    val["dataset"]["pipeline"] = [STOCK[0], dict(type="LetterResize", scale=(96, 96)), STOCK[1], PACK]
    evaluator = dict(ann_file=f"{tiny_set}/annotations/val.json")
    child = write_config(
        tmp_path / "child.py",
        "mmyolo::yolov8/yolov8_n_syncbn_fast_8xb16-500e_coco.py",
        model=dict(backbone=dict(type="TCSNBackbone", out_indices=(2, 3, 4)), test_cfg=dict(score_thr=0)),
        train_dataloader=train,
        val_dataloader=val,
        test_dataloader=val,
        val_evaluator=evaluator,
        test_evaluator=evaluator,
    )
    assert main(["train", child, "--epochs", "1", "--work-dir", str(tmp_path / "run")]) == 0
    (best,) = (tmp_path / "run").glob("best_*.pth")
    assert len(load(best)["state_dict"]["bbox_head.head_module.cls_preds.0.2.bias"]) == 1
    assert score(best, tiny_set, tmp_path / "test", config=None) == 0
    assert read_json(tmp_path / "test/predictions.json")


def test_the_stock_runner_takes_our_config(tiny_set, tmp_path):
    options = [f"work_dir={tmp_path}", "train_cfg.max_epochs=1", "visualizer.name=stock"]
    cfg = config.load_config("tcsn_yolo_n", [*options, "train_dataloader.collate_fn.type=yolov5_collate"])
    config.set_data(cfg, tiny_set)
    config.set_image_size(cfg, 96)
    Runner.from_cfg(Config(cfg.to_dict(), format_python_code=False)).train()
    assert "coco/bbox_mAP" in read_json(tmp_path / "history.json")[-1] and (tmp_path / "best.pth").is_file()


def test_every_collate_function_gives_the_model_the_same_batch(tiny_set):
    cfg = config.load_config("tcsn_yolo_n")
    with DefaultScope.overwrite_default_scope("mmyolo"):
        dataset = SmokeDataset(data_root=str(tiny_set), split="train", pipeline=[*OURS, LETTERBOX, PACK])
        preprocessor = MODELS.build(cfg.model.data_preprocessor)
    ours, *stock = (
        preprocessor(collate(list(dataset)), True)
        for collate in (stack_frames, yolov5_collate, pseudo_collate)
    )
    for batch in stock:
        torch.testing.assert_close(batch["inputs"], ours["inputs"])
        for first, second in zip(batch["data_samples"], ours["data_samples"], strict=True):
            torch.testing.assert_close(first.gt_instances.to_dict(), second.gt_instances.to_dict())

"""MMYOLO's own YOLOv8 config for one class, on unpadded frames and without mosaic, which is its fastest."""

from pathlib import Path
from typing import Any

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.inference.letterbox import STRIDE


def _config(size: str, width: int, height: int) -> Any:
    import mmyolo
    from mmengine import Config

    name = f".mim/configs/yolov8/yolov8_{size}_syncbn_fast_8xb16-500e_coco.py"
    cfg = Config.fromfile(Path(mmyolo.__file__).parent / name)
    cfg.model.bbox_head.head_module.num_classes = cfg.model.train_cfg.assigner.num_classes = 1
    cfg.model.use_syncbn, cfg.log_level = False, "ERROR"
    scale = width + -width % STRIDE, height + -height % STRIDE
    load, fit = dict(type="LoadImageFromFile"), dict(type="LetterResize", scale=scale)
    pack = dict(type="mmdet.PackDetInputs", meta_keys=("ori_shape", "img_shape", "scale_factor", "pad_param"))
    boxes, flip = dict(type="LoadAnnotations", with_bbox=True), dict(type="mmdet.RandomFlip", prob=0.5)
    cfg.train_dataloader.dataset.pipeline = [load, boxes, fit, flip, pack]
    return cfg


def time_epoch(data: str, size: str, epochs: int, batch: int, work_dir: str) -> tuple[float, int]:
    """The seconds of the last epoch, and its images."""
    import torch
    from mmengine.runner import Runner
    from timing import seconds_of

    prepared = PreparedSet(Path(data))
    part = prepared.read("train")
    cfg, on_gpu = _config(size, part.images[0].width, part.images[0].height), torch.cuda.is_available()
    cfg.train_dataloader.update(
        batch_size=batch, num_workers=8 * on_gpu, persistent_workers=on_gpu, pin_memory=on_gpu
    )
    cfg.train_dataloader.dataset.update(
        data_root=data,
        ann_file="annotations/train.json",
        data_prefix=dict(img="images/"),
        metainfo=dict(classes=part.classes),
    )
    cfg.optim_wrapper.type = "AmpOptimWrapper" if on_gpu else "OptimWrapper"
    cfg.update(
        dict.fromkeys(["val_dataloader", "val_cfg", "val_evaluator", "custom_hooks"]), work_dir=work_dir
    )
    cfg.train_cfg, cfg.default_hooks.checkpoint = dict(type="EpochBasedTrainLoop", max_epochs=epochs), None
    runner, seconds = Runner.from_cfg(cfg), []
    epoch = runner.train_loop.run_epoch
    runner.train_loop.run_epoch = lambda: seconds.append(seconds_of(epoch))
    runner.train()
    return seconds[-1], len(runner.train_dataloader.dataset)

# The paper's recipe on a set in COCO's format, with MMYOLO's own parts.
_base_ = "../../../../configs/_base_/default_runtime.py"

custom_imports = dict(imports=["projects.tcsn_yolo.models"])

data_root = "data/smoke/"
metainfo = dict(classes=("smoke",))

load = dict(type="LoadImageFromFile")
boxes = dict(type="LoadAnnotations", with_bbox=True)
# Frames are padded to whole strides, not to squares.
resize = dict(type="mmdet.Resize", scale=(640, 640), keep_ratio=True, interpolation="area")
pad = dict(type="mmdet.Pad", size_divisor=32, pad_val=dict(img=(114, 114, 114)))
pack = dict(type="mmdet.PackDetInputs")
still = dict(
    type="YOLOv5RandomAffine",
    max_rotate_degree=0,
    max_translate_ratio=0,
    scaling_ratio_range=(1, 1),
    max_shear_degree=0,
)
augmentations = [
    dict(type="mmdet.RandomFlip", prob=0.2),
    dict(type="RandomApply", prob=0.2, transforms=dict(still, max_rotate_degree=10)),
    dict(type="RandomApply", prob=0.2, transforms=dict(still, scaling_ratio_range=(0.9, 0.9))),
    dict(type="mmdet.Brightness", prob=0.2, min_mag=0.6, max_mag=1.4),
    dict(type="RandomApply", prob=0.2, transforms=dict(still, max_translate_ratio=0.1)),
]
dataset = dict(
    type="YOLOv5CocoDataset", data_root=data_root, metainfo=metainfo, data_prefix=dict(img="images/")
)
testing = dict(dataset, test_mode=True, pipeline=[load, resize, pad, boxes, pack])

train_dataloader = dict(
    batch_size=16,
    num_workers=4,
    persistent_workers=True,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(
        dataset,
        ann_file="annotations/train.json",
        filter_cfg=dict(filter_empty_gt=False),
        pipeline=[load, boxes, resize, pad, *augmentations, pack],
    ),
)
val_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(testing, ann_file="annotations/val.json"),
)
test_dataloader = dict(val_dataloader, dataset=dict(testing, ann_file="annotations/test.json"))
val_evaluator = dict(type="mmdet.CocoMetric", ann_file=data_root + "annotations/val.json")
test_evaluator = dict(type="mmdet.CocoMetric", ann_file=data_root + "annotations/test.json")

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=100, val_interval=5)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="Adam", lr=0.001, weight_decay=0.0005),
    paramwise_cfg=dict(norm_decay_mult=0.0, bias_decay_mult=0.0),
)
# The cosine ends with `max_epochs`.
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, end=3, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", eta_min=1e-5, convert_to_iter_based=True),
]
default_hooks = dict(checkpoint=dict(interval=5, max_keep_ckpts=2, save_best="auto"))

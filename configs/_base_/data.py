# A prepared set (docs/data.md). `--data` replaces every data_root, and `--image-size` every size.
dataset_type = "SmokeDataset"

train_dataloader = dict(
    batch_size=16,
    collate_fn=dict(type="stack_frames"),
    sampler=dict(type="SeededSampler", shuffle=True),
    dataset=dict(
        type=dataset_type,
        data_root="data/smoke",
        split="train",
        pipeline=[
            dict(type="LoadFrame"),
            dict(type="LoadBoxes"),
            dict(type="Letterbox", size=640),
            dict(
                type="PaperAugmentation",
                probability=0.2,
                degrees=10,
                scale=0.9,
                brightness=0.4,
                translation=0.1,
            ),
        ],
    ),
)

test_keys = ("img_id", "img_path", "file_name", "instances", "ori_shape", "img_shape", "scale_factor")
test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="Letterbox", size=640),
    dict(type="LoadAnnotations", with_bbox=True, _scope_="mmdet"),
    dict(type="mmdet.PackDetInputs", meta_keys=test_keys),
]
val_dataloader, test_dataloader = (
    dict(
        batch_size=8,
        sampler=dict(type="DefaultSampler", shuffle=False),
        batch_sampler=dict(type="SameSizeBatchSampler"),
        dataset=dict(
            type=dataset_type, data_root="data/smoke", split=split, test_mode=True, pipeline=test_pipeline
        ),
    )
    for split in ("val", "test")
)

# Precision and recall count the detections that score at least score_threshold.
val_evaluator = dict(type="SmokeMetric", score_threshold=0.25)
test_evaluator = dict(type="SmokeMetric", score_threshold=0.25)

# `--tta` merges the boxes of each image and its mirror image.
tta_model = dict(
    type="mmdet.DetTTAModel", tta_cfg=dict(nms=dict(type="nms", iou_threshold=0.5), max_per_img=100)
)
tta_pipeline = [
    *test_pipeline[:-1],
    dict(
        type="TestTimeAug",
        transforms=[
            [dict(type="Mirror", flip=False), dict(type="Mirror", flip=True)],
            [dict(type="mmdet.PackDetInputs", meta_keys=(*test_keys, "flip", "flip_direction"))],
        ],
    ),
]
del test_keys

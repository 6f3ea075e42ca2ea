_base_ = "tcsn_yolo_n.py"

# For cameras that training never saw: each frame comes with its history (docs/temporal.md).
model = dict(
    type="TemporalYOLO",
    size="n",
    width_share=0.5,
    data_preprocessor=dict(mean=None, std=None, bgr_to_rgb=False, channels_last=True),
    backbone=dict(type="TemporalBackbone", act_cfg=dict(type="ReLU", inplace=True)),
    neck=dict(act_cfg=dict(type="ReLU", inplace=True)),
    bbox_head=dict(
        head_module=dict(reg_max=8, act_cfg=dict(type="ReLU", inplace=True)),
        loss_bbox=dict(type="CIoULoss"),
    ),
    train_cfg=dict(assigner=dict(beta=4.0)),
)

load_from = "imagenet"
train_cfg = dict(max_epochs=24, val_interval=6)
optim_wrapper = dict(
    optimizer=dict(type="MuonAdamW", lr=0.006, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys={"backbone.blocks": dict(lr_mult=0.15, decay_mult=0.2)}),
)

# Clear frames are negatives. Unlabelled ones are only history.
train_dataloader = dict(
    batch_size=16,
    dataset=dict(
        type="SequenceDataset",
        size=384,
        zoom=5 / 3,
        unlisted=["clear"],
        pipeline=[
            dict(type="LoadPlanes"),
            dict(type="LoadBoxes"),
            dict(type="RandomView"),
            dict(type="Disturb"),
            dict(type="PasteSmoke", mean=1.2),
            dict(type="Recolour"),
            dict(type="ForgetHistory", all_of_it=0.25),
            dict(type="RoundPlanes"),
        ],
    ),
)

test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="Letterbox", size=384),
    dict(type="AddHistory"),
    *_base_.test_pipeline[-2:],
]
val_dataloader = dict(dataset=dict(type="SequenceDataset", size=384, pipeline=test_pipeline))
test_dataloader = val_dataloader
tta_pipeline = [*test_pipeline[:-1], _base_.tta_pipeline[-1]]

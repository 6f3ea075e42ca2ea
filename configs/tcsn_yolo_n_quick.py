_base_ = "tcsn_yolo_n.py"

# Learns fixed views in minutes on a CPU. Not the paper's recipe, nor for new cameras (docs/training.md).
model = dict(
    backbone=dict(act_cfg=dict(type="ReLU", inplace=True)),
    neck=dict(act_cfg=dict(type="ReLU", inplace=True)),
    bbox_head=dict(
        box_voting=True,
        head_module=dict(reg_max=8, act_cfg=dict(type="ReLU", inplace=True)),
        loss_bbox=dict(type="CIoULoss"),
    ),
    train_cfg=dict(assigner=dict(topk=8, beta=1.0)),
)

train_cfg = dict(max_epochs=24, val_interval=24)
optim_wrapper = dict(optimizer=dict(type="MuonAdamW", lr=0.006, weight_decay=0.2))

train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        pipeline=[
            dict(type="LoadFrame"),
            dict(type="LoadBoxes"),
            dict(type="Letterbox", size=320),
            dict(type="PaperAugmentation", probability=0.3),
        ]
    ),
)

test_pipeline = [dict(type="LoadImageFromFile"), dict(type="Letterbox", size=320), *_base_.test_pipeline[-2:]]
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
tta_pipeline = [*test_pipeline[:-1], _base_.tta_pipeline[-1]]

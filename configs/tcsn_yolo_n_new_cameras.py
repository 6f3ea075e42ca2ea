_base_ = "tcsn_yolo_n.py"

# The paper's network on still images, with a recipe for cameras that training never saw (docs/training.md).
model = dict(
    data_preprocessor=dict(channels_last=True),
    train_cfg=dict(assigner=dict(beta=4.0)),
)

train_cfg = dict(max_epochs=24, val_interval=6)
optim_wrapper = dict(optimizer=dict(type="MuonAdamW", lr=0.006, weight_decay=0.1))
custom_hooks = [dict(type="TeacherHook", teacher="mobilenetv4_conv_small.e2400_r224_in1k", weight=8.0)]

train_dataloader = dict(
    dataset=dict(
        type="PlumeDataset",
        size=384,
        zoom=1.25,
        unlisted=["clear"],
        pipeline=[
            dict(type="LoadPlanes"),
            dict(type="LoadBoxes"),
            dict(
                type="RandomView",
                shape=(0.4, 0.27),
                wide_shape=(0.67, 0.47),
                scales=(0.55, 1.25),
                on_plume=0.7,
            ),
            dict(type="Disturb", shake=0, shadows=0.05),
            dict(type="PasteSmoke", mean=1.0, scales=(0.35, 1.2), faintest=30),
            dict(type="Recolour"),
            dict(type="KeepColours"),
            dict(type="RoundPlanes"),
        ],
    ),
)

test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="Letterbox", size=384),
    *_base_.test_pipeline[-2:],
]
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
tta_pipeline = [*test_pipeline[:-1], _base_.tta_pipeline[-1]]

_base_ = "tcsn_yolo_n_new_cameras.py"

# An epoch of mosaics for the result of that config (docs/training.md).
load_from = "work_dirs/tcsn_yolo_n_new_cameras/best.pth"
train_cfg = dict(max_epochs=1, val_interval=1)
optim_wrapper = dict(optimizer=dict(lr=0.0015))
# The gain is in the average, of which about half is the starting weights after hpwren's 180 steps.
custom_hooks = [*_base_.custom_hooks, dict(type="EMAHook", momentum=0.004, update_buffers=True, priority=49)]

load = [dict(type="LoadFrame"), dict(type="LoadBoxes")]
train_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="SmokeDataset",
        data_root="data/smoke",
        split="train",
        unlisted=["clear"],
        pipeline=[
            *load,
            dict(type="Mosaic", img_scale=(384, 384), pre_transform=load),
            dict(
                type="YOLOv5RandomAffine",
                max_rotate_degree=0,
                max_shear_degree=0,
                scaling_ratio_range=(0.6, 1.4),
                border=(-208, -208),
            ),
            dict(type="mmdet.RandomFlip", prob=0.5),
        ],
    )
)
del load

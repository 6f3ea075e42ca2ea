_base_ = "../tcsn_yolo_n_new_cameras.py"

# Adapts the shipped model to your cameras, gently (docs/training.md).
load_from = "tcsn_n"
train_cfg = dict(max_epochs=12, val_interval=1)
optim_wrapper = dict(optimizer=dict(lr=0.0006))
default_hooks = dict(checkpoint=dict(save_best="coco/bbox_mAP_50"))
custom_hooks = [dict(type="FrozenStatisticsHook")]

_base_ = "../tcsn_yolo_n_new_cameras.py"

model = dict(
    backbone=dict(soft_sppf=False, cross_attention=False),
    neck=dict(trident_fusion=False),
    bbox_head=dict(loss_bbox=dict(type="CIoULoss")),
)

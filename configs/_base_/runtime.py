default_scope = "mmyolo"
custom_imports = dict(imports=["tcsn_yolo.plugin"])
# A child config's custom_imports replaces that list.
__import__("tcsn_yolo.plugin")
runner_type = "SmokeRunner"

# "auto" is the fastest that the hardware has natively. Or "fp32", "bf16" or, on CUDA, "fp16".
precision = "auto"
randomness = dict(seed=0)
load_from = None
resume = False

default_hooks = dict(
    checkpoint=dict(type="SafeCheckpointHook", interval=1, save_best="coco/bbox_mAP"),
    history=dict(type="HistoryHook"),
    progress=dict(type="ProgressHook"),
    repeatable=dict(type="RepeatableHook"),
    cuda_graphs=dict(type="CudaGraphHook", enabled=True),
    logger=dict(type="LoggerHook", interval=50),
    visualization=dict(type="mmdet.DetVisualizationHook"),
)
env_cfg = dict(cudnn_benchmark=False, mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0))
visualizer = dict(
    type="mmdet.DetLocalVisualizer", name="visualizer", vis_backends=[dict(type="LocalVisBackend")]
)

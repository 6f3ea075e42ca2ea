Collections:
- Name: TCSN-YOLO
  Metadata:
    Architecture:
    - YOLOv8
    - Trident Fusion
    - Cross Attention
    - Soft-SPPF
    - NWD Loss
  Paper:
    URL: https://doi.org/10.3390/fire8120466
    Title: 'TCSN-YOLO: A Small-Target Object Detection Method for Fire Smoke'
  README: projects/tcsn_yolo/README.md
Models:
- Name: tcsn_n
  In Collection: TCSN-YOLO
  Config: configs/tcsn_yolo_n_new_cameras.py
  Metadata:
    Training Data: hpwren
    Epochs: 25
  Results:
  - Task: Object Detection
    Dataset: hpwren
    Metrics:
      box AP: 14.2
      box AP50: 49.6
  Weights: projects/tcsn_yolo/weights/tcsn_n.pth
- Name: smoke_n
  In Collection: TCSN-YOLO
  Config: configs/tcsn_yolo_n_temporal.py
  Metadata:
    Training Data: hpwren
    Epochs: 48
  Results:
  - Task: Object Detection
    Dataset: hpwren
    Metrics:
      box AP: 17.1
      box AP50: 56.0
  Weights: projects/tcsn_yolo/weights/smoke_n.pth
- Name: yolov8_l_30e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/baselines/yolov8_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 30
    Parameters: 43630595
    FLOPs: 164807680000
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 47.7
      box AP50: 87.3
- Name: yolov8_trident_l_30e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/ablations/yolov8_trident_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 30
    Parameters: 43681411
    FLOPs: 165451571200
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 49.7
      box AP50: 92.1
- Name: yolov8_cam_l_30e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/ablations/yolov8_cam_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 30
    Parameters: 44287235
    FLOPs: 165368832000
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 44.4
      box AP50: 85.0
- Name: yolov8_softpool_l_30e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/ablations/yolov8_softpool_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 30
    Parameters: 43630595
    FLOPs: 164807680000
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 46.9
      box AP50: 88.8
- Name: yolov8_nwd_l_30e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/ablations/yolov8_nwd_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 30
    Parameters: 43630595
    FLOPs: 164807680000
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 48.8
      box AP50: 87.4
- Name: tcsn_yolo_l_30e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/tcsn_yolo_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 30
    Parameters: 44338051
    FLOPs: 166012723200
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 50.6
      box AP50: 90.4
- Name: tph_yolov5_l_30e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/baselines/tph_yolov5_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 30
    Parameters: 45391260
    FLOPs: 125912219648
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 36.1
      box AP50: 80.2
- Name: tph_yolov5pp_l_30e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/baselines/tph_yolov5pp_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 30
    Parameters: 41518918
    FLOPs: 107420647424
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 47.1
      box AP50: 94.2
- Name: detr_r50_30e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/baselines/detr_r50.py
  Metadata:
    Training Data: afm-v1
    Epochs: 30
    Parameters: 41554758
    FLOPs: 77248307200
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 44.1
      box AP50: 83.1
- Name: yolov8_l_30e_hpwren-744
  In Collection: TCSN-YOLO
  Config: configs/baselines/yolov8_l.py
  Metadata:
    Training Data: hpwren-744
    Epochs: 30
    Parameters: 43630595
    FLOPs: 164807680000
  Results:
  - Task: Object Detection
    Dataset: hpwren-744
    Metrics:
      box AP: 0.5
      box AP50: 1.9
  - Task: Object Detection
    Dataset: figlib-smokeynet
    Metrics:
      box AP: 0.3
      box AP50: 1.0
- Name: tcsn_yolo_l_30e_hpwren-744
  In Collection: TCSN-YOLO
  Config: configs/tcsn_yolo_l.py
  Metadata:
    Training Data: hpwren-744
    Epochs: 30
    Parameters: 44338051
    FLOPs: 166012723200
  Results:
  - Task: Object Detection
    Dataset: hpwren-744
    Metrics:
      box AP: 1.2
      box AP50: 5.3
  - Task: Object Detection
    Dataset: figlib-smokeynet
    Metrics:
      box AP: 0.6
      box AP50: 3.0
- Name: yolov8_n_15e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/baselines/yolov8_n.py
  Metadata:
    Training Data: afm-v1
    Epochs: 15
    Parameters: 3011027
    FLOPs: 8081664000
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 42.8
      box AP50: 83.0
- Name: yolov8_trident_n_15e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/ablations/yolov8_trident_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 15
    Parameters: 3014515
    FLOPs: 8124672000
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 44.2
      box AP50: 84.2
- Name: yolov8_cam_n_15e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/ablations/yolov8_cam_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 15
    Parameters: 3175507
    FLOPs: 8231168000
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 44.1
      box AP50: 82.5
- Name: yolov8_softpool_n_15e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/ablations/yolov8_softpool_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 15
    Parameters: 3011027
    FLOPs: 8081664000
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 42.4
      box AP50: 86.9
- Name: yolov8_nwd_n_15e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/ablations/yolov8_nwd_l.py
  Metadata:
    Training Data: afm-v1
    Epochs: 15
    Parameters: 3011027
    FLOPs: 8081664000
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 41.1
      box AP50: 85.1
- Name: tcsn_yolo_n_15e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/tcsn_yolo_n.py
  Metadata:
    Training Data: afm-v1
    Epochs: 15
    Parameters: 3178995
    FLOPs: 8274176000
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 42.5
      box AP50: 86.3
- Name: tph_yolov5_n_15e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/baselines/tph_yolov5_n.py
  Metadata:
    Training Data: afm-v1
    Epochs: 15
    Parameters: 1872040
    FLOPs: 5279907840
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 37.7
      box AP50: 84.0
- Name: tph_yolov5pp_n_15e_afm-v1
  In Collection: TCSN-YOLO
  Config: configs/baselines/tph_yolov5pp_n.py
  Metadata:
    Training Data: afm-v1
    Epochs: 15
    Parameters: 1805434
    FLOPs: 4385751040
  Results:
  - Task: Object Detection
    Dataset: afm-v1
    Metrics:
      box AP: 33.7
      box AP50: 83.1
- Name: yolov8_n_new_cameras_6e_hpwren
  In Collection: TCSN-YOLO
  Config: configs/baselines/yolov8_n_new_cameras.py
  Metadata:
    Training Data: hpwren
    Epochs: 6
    Parameters: 3011027
    FLOPs: 8081664000
  Results:
  - Task: Object Detection
    Dataset: hpwren
    Metrics:
      box AP: 13.2
      box AP50: 44.3
- Name: tcsn_yolo_n_new_cameras_6e_hpwren
  In Collection: TCSN-YOLO
  Config: configs/tcsn_yolo_n_new_cameras.py
  Metadata:
    Training Data: hpwren
    Epochs: 6
    Parameters: 3178995
    FLOPs: 8289536000
  Results:
  - Task: Object Detection
    Dataset: hpwren
    Metrics:
      box AP: 8.1
      box AP50: 31.1

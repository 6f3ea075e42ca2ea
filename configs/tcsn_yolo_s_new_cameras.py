_base_ = "tcsn_yolo_n_new_cameras.py"

model = dict(size="s")

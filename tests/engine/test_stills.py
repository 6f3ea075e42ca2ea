from tests.sequences import view
from tests.training import train

import tcsn_yolo
from tcsn_yolo.cli import main

CONFIG = "tcsn_yolo_n_temporal"


def test_a_set_without_times_trains_a_temporal_model_only_as_one_of_stills(tiny_set, tmp_path, capsys):
    start = "--cfg-options=load_from=smoke_n"
    assert train(tiny_set, tmp_path, start, config=CONFIG) == 1
    message = capsys.readouterr().err
    assert "frames.csv" in message and "--no-history" in message
    assert not list(tmp_path.glob("*.pth"))

    assert train(tiny_set, tmp_path, start, "--no-history", config=CONFIG) == 0
    assert main(["export", CONFIG, str(tmp_path / "best.pth")]) == 0
    detector = tcsn_yolo.load(tmp_path / "best.onnx", min_score=0)
    assert not detector.info.history and len(detector(view()))

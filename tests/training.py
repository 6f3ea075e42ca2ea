"""Short runs, for the tests that need one."""

import json
from pathlib import Path

import torch

from tcsn_yolo.cli import main

REPOSITORY = Path(__file__).parents[1]
TINY = ["--image-size", "96", "--batch-size", "4"]


def train_arguments(data, work_dir, *extra, config="tcsn_yolo_n", epochs=1):
    places = ["--data", data, *(["--work-dir", work_dir] if work_dir else [])]
    return [str(argument) for argument in ("train", config, *places, "--epochs", epochs, *TINY, *extra)]


def train(*args, **kwargs):
    return main(train_arguments(*args, **kwargs))


def score(checkpoint, data, work_dir, *extra, config="tcsn_yolo_n"):
    """The exit status of `tcsn-yolo test`."""
    model = [config, checkpoint] if config else [checkpoint]
    return main([str(item) for item in ("test", *model, "--data", data, "--work-dir", work_dir, *extra)])


def load(path):
    return torch.load(path, weights_only=True, map_location="cpu")


def read_json(path):
    return json.loads(path.read_text())


def assert_same_weights(first, second):
    torch.testing.assert_close(load(first)["state_dict"], load(second)["state_dict"], rtol=0, atol=0)

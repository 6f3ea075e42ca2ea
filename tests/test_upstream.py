"""The folder for MMYOLO's projects/, beside a stock MMYOLO and without this package."""

import ast
import json
import os
import pickle
import subprocess
import sys
import sysconfig
from pathlib import Path

import mmyolo
import numpy as np
import pytest
import yaml
from mmdet.registry import MODELS, TASK_UTILS
from mmdet.utils import register_all_modules
from tools.make_upstream import make_upstream

from tcsn_yolo.compat import deprecations, mmcv_extension
from tcsn_yolo.engine.config import load_config
from tcsn_yolo.export.graph import Graph
from tcsn_yolo.inference import shipped
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.synthetic.generated import generate_set

STOCK = Path(mmyolo.__file__).parent / ".mim"
CONFIGS = "projects/tcsn_yolo/configs"
# Started with -S, Python reads no .pth file, so all it has of ours is what stock MMYOLO needs to start.
DRIVER = """
import json, runpy, sys
packages, stand_in, mending, commands = sys.argv[1:]
sys.path.append(packages)
import setuptools  # It supplies distutils.
sys.modules["tcsn_yolo"] = None
runpy.run_path(stand_in)["install"]()
runpy.run_path(mending)["restore"]()
for sys.argv in json.loads(commands):
    runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """As much of a checkout of MMYOLO as its wheel has."""
    root = tmp_path_factory.mktemp("mmyolo")
    for name in ("configs", "tools"):
        (root / name).symlink_to(STOCK / name)
    make_upstream(root / "projects/tcsn_yolo")
    return root


def test_it_trains_tests_and_finds_what_we_find_with_the_shipped_weights(root):
    data = generate_set(root / "data/smoke", {"train": 12, "val": 1, "test": 2}, width=640, height=480)
    nano, model = f"{CONFIGS}/tcsn-yolo_n_1xb16-100e_smoke.py", shipped.MODELS["tcsn_n"]
    options = ["--cfg-options", "model.test_cfg.score_thr=0", "randomness.seed=0"]
    options += [f"{split}_dataloader.num_workers=0" for split in ("train", "val", "test")]
    short = ["train_cfg.max_epochs=1", "train_dataloader.persistent_workers=False"]
    short += ["train_dataloader.dataset.pipeline.2.scale=(96,96)"]
    commands = [
        ["tools/train.py", nano, "--work-dir=run", *options, *short],
        [
            "tools/test.py",
            f"{CONFIGS}/tcsn-yolo_n_shipped_smoke.py",
            str(model.checkpoint),
            "--out=shipped.pkl",
            *options,
        ],
    ]
    arguments = [
        sysconfig.get_path("purelib"),
        mmcv_extension.__file__,
        deprecations.__file__,
        json.dumps(commands),
    ]
    environment = os.environ | {"PYTHONPATH": ".", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
    subprocess.run([sys.executable, "-S", "-c", DRIVER, *arguments], cwd=root, env=environment, check=True)

    (log,) = root.glob("run/*/vis_data/scalars.json")
    step, validation = map(json.loads, log.read_text().splitlines())
    assert 0 < step["loss_bbox"] < step["loss"] < np.inf
    assert "coco/bbox_mAP" in validation
    results = pickle.loads((root / "shipped.pkl").read_bytes())
    graph = Graph(load_config(model.config), model.checkpoint)
    for image, result in zip(data.read("test").images, results, strict=True):
        ours = Detector(graph.info, graph.run, min_score=0)(data.image_dir / image.file).best(1)
        np.testing.assert_allclose(result["pred_instances"]["scores"][:1], ours.scores, rtol=0.005)
        np.testing.assert_allclose(result["pred_instances"]["bboxes"][:1], ours.boxes, atol=0.5)


def test_it_passes_flake8_and_its_metafile_names_its_configs(root):
    subprocess.run(
        [sys.executable, "-m", "flake8", "--isolated", "--jobs=1", "projects"], cwd=root, check=True
    )
    models = yaml.safe_load((root / "projects/tcsn_yolo/metafile.yml").read_bytes())["Models"]
    assert {(root / model["Config"]).is_file() and "Weights" not in model for model in models} == {True}


def test_its_classes_have_docstrings_and_names_that_mmdetection_lacks(root):
    modules = [ast.parse(path.read_bytes()) for path in root.glob("projects/tcsn_yolo/models/**/*.py")]
    classes = [node for module in modules for node in module.body if isinstance(node, ast.ClassDef)]
    public = {node.name: ast.get_docstring(node) for node in classes if not node.name.startswith("_")}
    assert "TCSNYOLO" in public
    assert [name for name, text in public.items() if not text] == []
    register_all_modules(init_default_scope=False)
    parts = MODELS.module_dict | TASK_UTILS.module_dict
    assert not public.keys() & {name for name, part in parts.items() if part.__module__.startswith("mmdet")}


def test_a_folder_with_files_is_left_alone(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(SystemExit, match="not an empty folder"):
        make_upstream(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

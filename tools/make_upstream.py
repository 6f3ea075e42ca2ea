"""Writes the folder to offer as MMYOLO's projects/tcsn_yolo. It needs ruff, which `make setup` installs."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from tcsn_yolo.engine import config
from tcsn_yolo.experiments.model_zoo import results_table
from tcsn_yolo.experiments.suites import SIZES

TEMPLATES = Path(__file__).parent / "upstream"
PACKAGE = Path(__file__).parents[1] / "projects/tcsn_yolo"

_SHIPPED = "tcsn_yolo_n_new_cameras"
_NAMES = {f"tcsn_yolo_{size}": f"tcsn-yolo_{size}_1xb16-100e_smoke.py" for size in SIZES} | {
    _SHIPPED: "tcsn-yolo_n_shipped_smoke.py"
}
# The baselines and the temporal variant are not the paper's network.
_LEFT_OUT = ("baselines", "temporal.py", "change_encoder.py", "__pycache__")
_THEIR_EXPORTS = r'(?m)^from \.(temporal|change_encoder) .*\n|"(Temporal\w+|ChangeEncoder)",?'


def copy_models(folder: Path) -> None:
    shutil.copytree(PACKAGE / "models", folder, ignore=shutil.ignore_patterns(*_LEFT_OUT))
    for index in folder.rglob("__init__.py"):
        index.write_text(re.sub(_THEIR_EXPORTS, "", index.read_text("utf-8")), "utf-8")


def _source(value: Any) -> str:
    if isinstance(value, dict):
        return f"dict({', '.join(f'{key}={_source(one)}' for key, one in value.items())})"
    return repr(value)


def write_configs(folder: Path) -> None:
    (folder / "_base_").mkdir(parents=True)
    shutil.copy(TEMPLATES / "smoke_recipe.py", folder / "_base_")
    large, shipped = _NAMES["tcsn_yolo_l"], config.load_config(_SHIPPED)
    texts = {
        _NAMES[f"tcsn_yolo_{size}"]: f"_base_ = {large!r}\n\nmodel = dict(size={size!r})" for size in SIZES
    }
    for name, cfg in ((large, config.load_config("tcsn_yolo_l")), (_NAMES[_SHIPPED], shipped)):
        texts[name] = f"_base_ = '_base_/smoke_recipe.py'\n\nmodel = {_source(cfg.model)}\n"
    scale = (config.image_size(shipped),) * 2
    texts[_NAMES[_SHIPPED]] += f"\n_base_.test_dataloader.dataset.pipeline[1].scale = {scale}"
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")


def write_pages(folder: Path) -> None:
    """The README and the metafile, which have our results but no weights."""
    metafile = yaml.safe_load((PACKAGE / "metafile.yml").read_bytes())
    models = metafile["Models"] = [one for one in metafile["Models"] if Path(one["Config"]).stem in _NAMES]
    for model in models:
        model["Config"] = f"projects/tcsn_yolo/configs/{_NAMES[Path(model['Config']).stem]}"
        model.pop("Weights", None)
    (folder / "metafile.yml").write_text(yaml.safe_dump(metafile, sort_keys=False), "utf-8")
    start = (TEMPLATES / "README.md").read_text("utf-8")
    start = start.format(large=f"configs/{_NAMES['tcsn_yolo_l']}", results=results_table(models))
    _, heading, end = (PACKAGE / "README.md").read_text("utf-8").partition("## Citation")
    (folder / "README.md").write_text(start + heading + end, "utf-8")


def make_upstream(folder: Path) -> None:
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise SystemExit(f"{folder} exists and is not an empty folder. Remove it, or choose another.")
    copy_models(folder / "models")
    write_configs(folder / "configs")
    write_pages(folder)
    style = ["--isolated", "--line-length=79", "--config=format.quote-style='single'"]
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", "--no-cache", *style, folder], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    make_upstream(parser.parse_args().folder.resolve())

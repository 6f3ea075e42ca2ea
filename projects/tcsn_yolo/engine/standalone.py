"""A config as one file, for offering to OpenMMLab or keeping with a paper."""

import re
from pathlib import Path

from mmengine import Config

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine import config
from tcsn_yolo.errors import UserError
from tcsn_yolo.files import write_text


def standalone_name(cfg: Config, gpus: int) -> str:
    """OpenMMLab's {algorithm}_{size}_{GPUs}xb{batch}-{epochs}e_{data set}; "_" parts the fields."""
    algorithm, _, size = Path(cfg.filename).stem.rpartition("_")
    if not algorithm or ("size" in cfg.model and size not in ("n", "s", "m", "l")):
        algorithm, size = Path(cfg.filename).stem, ""
    training = f"{gpus}xb{cfg.train_dataloader.batch_size}-{cfg.train_cfg.max_epochs}e"
    fields = (
        algorithm,
        cfg.model.get("size", size),
        training,
        Path(config.datasets(cfg)[0].get("data_root") or "data").resolve().name,
    )
    return "_".join(re.sub(r"[\W_]+", "-", field.lower()) for field in fields if field)


def write_standalone(cfg: Config, folder: Path, gpus: int) -> Path:
    dataset = config.datasets(cfg)[0]
    # With the classes written in, MMDetection's init_detector builds the right head.
    if (
        config.is_prepared(dataset)
        and PreparedSet(Path(dataset.data_root)).annotation_file(dataset.split).is_file()
    ):
        config.set_classes(cfg, config.classes(cfg))
    path, text = folder / f"{standalone_name(cfg, gpus)}.py", config.without_passwords(cfg).pretty_text
    if path.exists() and path.read_text(encoding="utf-8") != text:
        raise UserError(f"{path} exists, with other settings. Remove it, or choose another --out.")
    write_text(path, text)
    return path

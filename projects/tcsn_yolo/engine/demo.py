"""A few minutes of training the nano model, on any set or none."""

import random
from pathlib import Path

from mmengine import Config

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine import config
from tcsn_yolo.engine.training import train
from tcsn_yolo.engine.work_dir import new_work_dir
from tcsn_yolo.synthetic.generated import generate_set

_IMAGE_SIZE = 320
_MOST_IMAGES = {"train": 520, "val": 64, "test": 100}
_IMAGES_TO_SHOW = 3200
_MOST_EPOCHS = 100


def train_briefly(data: Path | None, minutes: float) -> tuple[Config, Path, PreparedSet]:
    """Trains on `data`, or on generated smoke. Returns the config, the checkpoint and the set."""
    cfg = config.load_config("tcsn_yolo_n")
    counts = (
        {split: len(PreparedSet(data).read(split).images) for split in _MOST_IMAGES} if data else _MOST_IMAGES
    )
    work_dir = new_work_dir("demo")
    if data is None:
        print("Generating smoke on generated landscapes", flush=True)
        data = generate_set(work_dir / "data", counts).root
    config.set_data(cfg, data)
    config.set_image_size(cfg, _IMAGE_SIZE)
    for dataset in config.datasets(cfg):
        if counts[dataset.split] > _MOST_IMAGES[dataset.split]:
            dataset.indices = sorted(
                random.Random(0).sample(range(counts[dataset.split]), _MOST_IMAGES[dataset.split])
            )
    images = max(1, min(counts["train"], _MOST_IMAGES["train"]))
    epochs = min(_MOST_EPOCHS, round(_IMAGES_TO_SHOW / images))
    cfg.train_cfg.update(max_epochs=epochs, val_interval=max(1, epochs // 3))
    # More steps teach more, when there is time for only a few hundred.
    cfg.train_dataloader.batch_size = 8
    cfg.custom_hooks = [{"type": "TimeLimitHook", "minutes": minutes}]
    cfg.work_dir = str(work_dir)
    return cfg, train(cfg), PreparedSet(data)

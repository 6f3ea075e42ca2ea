"""Training a config."""

import shutil
from pathlib import Path

from mmengine import Config
from mmengine.dist import broadcast_object_list, is_main_process

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine import config, hardware
from tcsn_yolo.engine.checkpoints import BEST
from tcsn_yolo.engine.hooks.progress import report
from tcsn_yolo.engine.runner import SmokeRunner
from tcsn_yolo.engine.work_dir import latest_work_dir, new_work_dir
from tcsn_yolo.errors import UserError


def train(cfg: Config) -> Path:
    """Trains, or resumes if `cfg.resume`, and returns the path of the best checkpoint."""
    # Missing data is reported before any folder is made.
    if config.is_prepared(dataset := config.datasets(cfg)[0]):
        PreparedSet(Path(dataset.data_root)).read(dataset.split)
    hardware.join_process_group(cfg.get("launcher", "none"), **cfg.get("env_cfg", {}).get("dist_cfg", {}))
    makes_folder = is_main_process() and not cfg.get("work_dir") and not cfg.get("resume")
    if not cfg.get("work_dir"):
        chosen = [str(_default_work_dir(cfg)) if is_main_process() else None]
        broadcast_object_list(chosen)
        cfg.work_dir = chosen[0]
    try:
        runner = SmokeRunner.from_cfg(cfg)
        runner.train()
    except BaseException:
        # A run that never began does not use up its folder's name.
        if makes_folder and not any(Path(cfg.work_dir).glob("*.pth")):
            shutil.rmtree(cfg.work_dir, ignore_errors=True)
        raise
    # MMEngine's own CheckpointHook chooses other names.
    stock = runner.message_hub.get_info("best_ckpt") or runner.message_hub.get_info("last_ckpt")
    best = Path(stock or Path(cfg.work_dir, BEST))
    report(runner, f"Best checkpoint: {best}")
    return best


def include_val(cfg: Config) -> None:
    """For a final model. Validation can then choose nothing, so best.pth is the last epoch."""
    for dataset in config.sources(cfg.train_dataloader.dataset):
        if not config.is_prepared(dataset):
            raise UserError(f"--with-val needs a prepared set, which {dataset.type} does not read.")
        dataset.more_splits = ["val"]
    cfg.train_cfg.val_interval = cfg.train_cfg.max_epochs
    cfg.merge_from_dict({"default_hooks.checkpoint.save_best": None})


def _default_work_dir(cfg: Config) -> Path:
    name = Path(cfg.filename).stem
    if not cfg.get("resume") or "://" in str(cfg.get("load_from")):
        return new_work_dir(name)
    return Path(cfg.load_from).parent if cfg.get("load_from") else latest_work_dir(name)

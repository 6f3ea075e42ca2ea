"""MMEngine's Runner, fitted to the data and the machine, with safe checkpoints."""

import copy
import itertools
import logging
from contextlib import nullcontext
from numbers import Real
from pathlib import Path
from typing import Any

import torch
from mmengine import Config
from mmengine.device import get_device
from mmengine.dist import barrier, is_main_process, master_only
from mmengine.model import BaseTTAModel, MMDistributedDataParallel, is_model_wrapper
from mmengine.runner import Runner
from mmyolo.registry import RUNNERS
from torch import nn
from torch.utils.data import DataLoader

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.datasets import SmokeDataset
from tcsn_yolo.engine import carried, config, hardware, recipe, weights, work_dir
from tcsn_yolo.engine.checkpoints import (
    CARRIED,
    SECOND_LOOK,
    Checkpoint,
    checkpoint_classes,
    epoch_checkpoints,
    read_checkpoint,
    write_checkpoint,
)
from tcsn_yolo.engine.hooks.history import CURVES_FILE, HISTORY, HISTORY_FILE
from tcsn_yolo.engine.hooks.progress import report
from tcsn_yolo.engine.stills import check_times
from tcsn_yolo.errors import UserError
from tcsn_yolo.files import write_text
from tcsn_yolo.passwords import hide_in_record

# MMEngine's own CheckpointHook keeps the rest.
_RESUMED = (HISTORY, "best_score", "best_ckpt", "keep_ckpt_ids")


@RUNNERS.register_module()
class SmokeRunner(Runner):
    """Configs select it with `runner_type`, so OpenMMLab's own scripts get the same behaviour as ours."""

    _built = itertools.count()

    def __init__(self, *, experiment_name: str | None = None, **kwargs: Any) -> None:
        # What the starting weights hand on to the checkpoints.
        self._inherited: dict[str, Any] = {}
        # The config is logged and saved. The parts are built from the other arguments.
        cfg = config.without_passwords(kwargs["cfg"])
        # Laying out each of the log's three copies would take half a second.
        kwargs["cfg"] = Config(cfg.to_dict(), cfg.text, cfg.filename, format_python_code=False)
        # MMEngine shares one log and history between the Runners of a name, and names them by the second.
        super().__init__(experiment_name=f"{experiment_name or 'run'}-{next(self._built)}", **kwargs)

    @classmethod
    def from_cfg(cls, cfg: Config) -> SmokeRunner:
        cfg = config.self_contained(cfg)
        config.set_classes(cfg, config.classes(cfg))
        return super().from_cfg(cfg)

    @property
    def detector(self) -> nn.Module:
        model = self.model.module if is_model_wrapper(self.model) else self.model
        return model.module if isinstance(model, BaseTTAModel) else model

    @property
    def classes(self) -> tuple[str, ...]:
        return config.classes(self.cfg)

    @property
    def has_quiet_log(self) -> bool:
        """Whether ProgressHook speaks on the terminal, in place of MMEngine's log."""
        return "progress" in (self.cfg.get("default_hooks") or {})

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        hardware.join_process_group(self.launcher, **env_cfg.get("dist_cfg", {}))
        super().setup_env(env_cfg)
        # A stock config has no `precision`, and its head may decode boxes in the network's.
        wants_amp = config.kind(self.cfg.get("optim_wrapper") or {}) == "AmpOptimWrapper"
        self.dtype = hardware.choose_dtype(self.cfg.get("precision", "auto" if wants_amp else "fp32"))
        self.is_training = False

    def build_logger(self, *args: Any, **kwargs: Any) -> logging.Logger:
        logger = super().build_logger(*args, **kwargs)
        # MMEngine's hundreds of start-up lines go to the log file alone.
        for handler in logger.handlers:
            handler.addFilter(hide_in_record)
            if self.has_quiet_log and not isinstance(handler, logging.FileHandler):
                handler.setLevel(max(handler.level, logging.WARNING))
                # It also warns of each parameter that a config freezes on purpose.
                handler.addFilter(lambda record: "requires_grad=False" not in record.getMessage())
        return logger

    def build_visualizer(self, visualizer: Any = None) -> Any:
        if isinstance(visualizer, dict):
            visualizer = {**visualizer, "name": self.experiment_name}
        return super().build_visualizer(visualizer)

    @master_only
    def dump_config(self) -> None:
        # A run that is resumed here keeps its first config, which may be the file that was given.
        if self.is_training and not self._saved_config.exists():
            write_text(self._saved_config, Config(self.cfg.to_dict()).pretty_text)

    @property
    def _saved_config(self) -> Path:
        return Path(self.work_dir, Path(self.cfg.filename or f"{self.timestamp}.py").name)

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: nn.Module) -> nn.Module:
        model = hardware.prepare_model(model, self.dtype)
        if self.distributed and get_device() == "cpu":
            unused = self.cfg.get("find_unused_parameters", False)
            return MMDistributedDataParallel(model, broadcast_buffers=False, find_unused_parameters=unused)
        return super().wrap_model(model_wrapper_cfg, model)

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        if isinstance(optim_wrapper, dict):
            optim_wrapper = copy.deepcopy(optim_wrapper)
            if config.kind(optim_wrapper["optimizer"]) in ("Adam", "AdamW", "MuonAdamW"):
                optim_wrapper["optimizer"].setdefault("fused", True)
            # MMYOLO's --amp asks for its fp16 wrapper; `precision` has already decided.
            if config.kind({"type": "OptimWrapper", **optim_wrapper}) in ("OptimWrapper", "AmpOptimWrapper"):
                wrappers = {torch.bfloat16: "BF16OptimWrapper", torch.float16: "AmpOptimWrapper"}
                optim_wrapper["type"] = wrappers.get(self.dtype, "OptimWrapper")
                if self.dtype != torch.float16:
                    optim_wrapper.pop("loss_scale", None)
        return super().build_optim_wrapper(optim_wrapper)

    def build_val_loop(self, loop: Any) -> Any:
        return super().build_val_loop(self._with_precision(loop))

    def build_test_loop(self, loop: Any) -> Any:
        return super().build_test_loop(self._with_precision(loop))

    def _with_precision(self, loop: Any) -> Any:
        # MMEngine's `fp16` means autocast, to the type that wrap_model set.
        return {**loop, "fp16": self.dtype != torch.float32} if isinstance(loop, dict) else loop

    @staticmethod
    def build_dataloader(
        dataloader: Any, seed: int | None = None, diff_rank_seed: bool = False
    ) -> DataLoader:
        if isinstance(dataloader, dict):
            workers = dataloader.get("num_workers", hardware.loader_workers())
            keeps_workers = workers > 0 and dataloader.get("persistent_workers", True)
            dataloader = {**dataloader, "num_workers": workers, "persistent_workers": keeps_workers}
        loader = Runner.build_dataloader(dataloader, seed, diff_rank_seed)
        for dataset in _prepared_sources(loader.dataset):
            dataset.check_images()
        return loader

    def train(self) -> nn.Module:
        folder = Path(self.work_dir)
        for dataset in config.sources(self.cfg.train_dataloader.dataset):
            check_times(dataset)
        if self._resume and self._load_from is None:
            if not (checkpoints := epoch_checkpoints(folder)):
                raise work_dir.nothing_to_resume(folder)
            self._load_from: str | None = str(checkpoints[-1])
        resumed_from = Path(str(self._load_from)) if self._resume else None
        # No process may write before all have chosen their checkpoint.
        barrier()
        written = [self._saved_config.name, HISTORY_FILE, CURVES_FILE]
        with work_dir.hold(folder, written, resumed_from) if is_main_process() else nullcontext():
            self.is_training = True
            try:
                return super().train()
            finally:
                self.is_training = False

    def test(self) -> dict[str, float]:
        metrics = super().test()
        if self.has_quiet_log and self.cfg.get("print_metrics", True):
            numbers = {name: value for name, value in metrics.items() if isinstance(value, Real)}
            report(self, "  ".join(f"{name}: {value:.3f}" for name, value in numbers.items()))
        return metrics

    def resume(self, filename: str, *args: Any, **kwargs: Any) -> None:
        super().resume(filename, *args, **kwargs)
        # Fused optimisers take the state to be laid out like its parameter, which differs between machines.
        for parameter, state in self.optim_wrapper.optimizer.state.items():
            for name, value in state.items():
                if torch.is_tensor(value) and value.shape == parameter.shape:
                    state[name] = torch.empty_like(parameter).copy_(value)

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> Checkpoint:
        if filename == "imagenet":
            filename = getattr(self.detector.backbone, "imagenet_weights", filename)
        checkpoint = read_checkpoint(filename)
        stored = checkpoint["meta"].get("recipe", {})
        is_starting_point = self.is_training and not self._resume
        if self.is_training and self._resume:
            if not (stored and "optimizer" in checkpoint):
                raise UserError(f"{filename} cannot be resumed: that takes an epoch_*.pth from this program.")
            recipe.check_same_run(stored, self._describe_run(), filename)
        elif not is_starting_point:
            recipe.check_same_network(stored, self.cfg, filename)
            if (classes := checkpoint_classes(checkpoint)) not in (None, self.classes):
                raise UserError(
                    f"Class names do not match: {filename} has {classes}, the data {self.classes}."
                )
        if is_starting_point:
            known = weights.known_classes(checkpoint_classes(checkpoint) or (), self.classes)
            start = weights.keep_class_outputs(self.detector, checkpoint["state_dict"], known)
            report(self, weights.load_starting_point(self.detector, start, filename))
            # Hooks that keep a copy of the model, as EMAHook does, need weights that fit it.
            fitted = {**checkpoint, "state_dict": self.detector.state_dict()}
            self.call_hook("after_load_checkpoint", checkpoint=fitted)
        else:
            self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
            weights.load_all(self.detector, checkpoint["state_dict"], filename)
        self._inherited = {key: checkpoint["meta"].get(key) for key in ("licence", SECOND_LOOK)}
        if self._inherited[SECOND_LOOK] and checkpoint_classes(checkpoint) != self.classes:
            report(
                self, "  Its second look knows other classes, and is left out. `second-look` fits a new one."
            )
            del self._inherited[SECOND_LOOK]
        self._has_loaded = True
        return checkpoint

    @master_only
    def save_checkpoint(
        self,
        out_dir: str,
        filename: str,
        file_client_args: None = None,
        save_optimizer: bool = True,
        meta: dict[str, int] | None = None,
        **_: Any,
    ) -> None:
        """Saves plain data: the state after `self.epoch` whole epochs, or after those that `meta` counts."""
        prepared = self._training_set()
        checkpoint: Checkpoint = {
            "meta": {
                "epoch": self.epoch,
                "iter": self.iter,
                **(meta or {}),
                "seed": self.seed,
                "dataset_meta": self.train_dataloader.dataset.metainfo,
                "image_size": config.image_size(self.cfg),
                **({"trained_on": str(prepared.root.resolve())} if prepared else {}),
                "recipe": self._describe_run(),
                CARRIED: carried.to_data(self.cfg),
                **{key: value for key, value in self._inherited.items() if value},
            },
            "state_dict": self.detector.state_dict(),
        }
        if save_optimizer:
            info = self.message_hub.runtime_info
            resumed = carried.plain({key: info[key] for key in _RESUMED if key in info})
            checkpoint["optimizer"] = self.optim_wrapper.state_dict()
            checkpoint["param_schedulers"] = [
                scheduler.state_dict() for scheduler in self.param_schedulers or []
            ]
            checkpoint["message_hub"] = {"log_scalars": {}, "runtime_info": resumed, "resumed_keys": {}}
        self.call_hook("before_save_checkpoint", checkpoint=checkpoint)
        checkpoint["state_dict"] = {name: tensor.cpu() for name, tensor in checkpoint["state_dict"].items()}
        if not save_optimizer:
            # EMAHook has put its average in state_dict. The rest only serves to resume.
            checkpoint.pop("ema_state_dict", None)
        write_checkpoint(Path(out_dir, filename), checkpoint)
        # Not sooner, or a start that fails would leave a file that keeps the next one out.
        self.dump_config()

    def _describe_run(self) -> recipe.Recipe:
        return recipe.describe_run(self.cfg, self._training_set(), self.seed)

    def _training_set(self) -> PreparedSet | None:
        dataset = config.datasets(self.cfg)[0]
        return PreparedSet(Path(dataset.data_root)) if config.is_prepared(dataset) else None


def _prepared_sources(dataset: Any) -> list[SmokeDataset]:
    if isinstance(dataset, SmokeDataset):
        return [dataset]
    inner = [dataset.dataset] if hasattr(dataset, "dataset") else getattr(dataset, "datasets", [])
    return [source for child in inner for source in _prepared_sources(child)]

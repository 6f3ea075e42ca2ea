"""Judging a recipe's alarms on cameras that it never saw, without the test split. It resumes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mmengine import Config

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine import config, recipe
from tcsn_yolo.engine.checkpoints import BEST
from tcsn_yolo.errors import UserError
from tcsn_yolo.evaluation import alarm_replay
from tcsn_yolo.evaluation.folds import assign_folds, write_fold
from tcsn_yolo.experiments.candidates import Candidates, collect
from tcsn_yolo.experiments.fitting import fit_second_look
from tcsn_yolo.experiments.runs import Run, finish_runs, make_slots
from tcsn_yolo.inference.second_look import SecondLook


@dataclass(frozen=True)
class CrossValidation:
    config: str
    data: PreparedSet
    folder: Path
    options: Sequence[str] = ()
    """Changes to the config, as KEY=VALUE."""

    def training(self, name: str, data: PreparedSet, *arguments: str) -> Run:
        """A run that keeps its last epoch, as choosing one would use the held-out cameras."""
        cfg = self._config()
        options = [
            *self.options,
            f"train_cfg.val_interval={10**6}",
            "default_hooks.checkpoint.save_best=None",
        ]
        identity = recipe.describe_run(config.without_passwords(cfg), data, cfg.randomness.seed)
        return Run(
            self.folder / name,
            (self.config, "--cfg-options", *options),
            (f"--data={data.root}", *arguments),
            {**identity, "flags": list(arguments)},
        )

    def run(self, threshold: float, jobs: int | None = None, also: Sequence[Run] = ()) -> SecondLook:
        """Prints the results, and returns the second look fitted to every fold. `also` trains alongside."""
        self._config()
        folds = [self._fold(number, names) for number, names in enumerate(assign_folds(self.data), 1)]
        runs = [self.training(f"fold{number}", fold) for number, fold in enumerate(folds, 1)]
        if failures := finish_runs([*also, *runs], self.data.root, [], make_slots(jobs)):
            raise UserError("\n".join(failures))
        found = [self._candidates(run, fold) for run, fold in zip(runs, folds, strict=True)]
        examples = [list(own.examples()) for own in found]
        alone, seen = [], []
        for own, held_out in zip(found, examples, strict=True):
            others = [example for fold in examples if fold is not held_out for example in fold]
            alone += own.seen(None)
            seen += own.seen(fit_second_look(others))
        for title, looks, name in (("Without", alone, "network_alone"), ("With", seen, "second_look")):
            print(f"\n{title} the second look:")
            alarm_replay.report(looks, threshold, self.folder / name)
        return fit_second_look([example for fold in examples for example in fold])

    def _config(self) -> Config:
        return config.load_config(self.config, self.options)

    def _fold(self, number: int, mountains: list[str]) -> PreparedSet:
        print(f"Fold {number} holds out {', '.join(mountains)}", flush=True)
        # Named by the set's content, so that a changed set cannot pass for the old one.
        sources = (self.data.frames_file, *map(self.data.annotation_file, ("train", "val")))
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]
        root = self.folder / "sets" / f"fold{number}_{digest}"
        return PreparedSet(root) if root.is_dir() else write_fold(self.data, mountains, root)

    def _candidates(self, run: Run, fold: PreparedSet) -> Candidates:
        if not (path := run.folder / f"candidates_{fold.root.name}.npz").is_file():
            print(f"Running {run.folder} on its held-out cameras", flush=True)
            collect(self._config(), run.folder / BEST, fold, "val").save(path)
        return Candidates.load(path, fold, "val")

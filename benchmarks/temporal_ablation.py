"""Trains the temporal recipe briefly with one thing changed at a time, and scores each on the val part.

python benchmarks/temporal_ablation.py hpwren-rotated [--only NAME...]
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from mmengine import Config

from tcsn_yolo.engine import config
from tcsn_yolo.engine.checkpoints import BEST, epoch_checkpoints
from tcsn_yolo.engine.testing import test
from tcsn_yolo.engine.training import train
from tcsn_yolo.evaluation.coco import AP, AP50
from tcsn_yolo.evaluation.operators import RECALL

Change = Callable[[Config], None]


def setting(options: dict[str, object]) -> Change:
    return lambda cfg: cfg.merge_from_dict(options)


def steps(**options: dict[str, float]) -> Change:
    def change(cfg: Config) -> None:
        for step in cfg.train_dataloader.dataset.pipeline:
            step.update(options.get(step["type"], {}))

    return change


ROWS: dict[str, Change] = {
    "recipe": setting({}),
    "no_history": steps(ForgetHistory={"all_of_it": 1.0}),
    "no_imagenet": setting(
        {"load_from": None, "optim_wrapper.paramwise_cfg.custom_keys": {"_delete_": True}}
    ),
    "no_pasting": steps(PasteSmoke={"mean": 0.0}),
    "adamw": setting({"optim_wrapper.optimizer.type": "AdamW", "optim_wrapper.optimizer.lr": 0.003}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/temporal_ablation"))
    args = parser.parse_args()
    for name in args.only:
        folder = args.work_dir / f"{name}_{args.epochs}e_seed{args.seed}"
        cfg = config.load_config("tcsn_yolo_n_temporal")
        config.set_data(cfg, args.data)
        ROWS[name](cfg)
        # The last epoch counts, as the val part is what gets reported.
        cfg.train_cfg.update(max_epochs=args.epochs, val_interval=args.epochs)
        cfg.randomness.seed, cfg.work_dir = args.seed, str(folder)
        if not (folder / BEST).exists():
            if epoch_checkpoints(folder):
                cfg.resume, cfg.load_from = True, None
            train(cfg)
        cfg.test_dataloader.dataset.split = "val"
        row = {"row": name}
        for label, history in (("history", True), ("still", False))[name == "no_history" :]:
            metrics = test(cfg, folder / BEST, history=history).metrics
            row[label] = [round(100 * metrics[key], 1) for key in (AP50, AP, RECALL)]
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()

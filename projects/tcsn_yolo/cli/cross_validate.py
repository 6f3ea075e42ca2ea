"""Train a config on three folds of a set's cameras, and judge its alarms on those that each left out."""

import argparse
from pathlib import Path

from tcsn_yolo.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_config(parser)
    options.add_data(parser, options.DEFAULT_DATA)
    options.add_threshold(parser)
    parser.add_argument("--epochs", type=options.positive, metavar="N", help="default: the config's")
    parser.add_argument(
        "--jobs", type=options.positive, metavar="N", help="runs at once (default: one a GPU)"
    )
    parser.add_argument("--work-dir", type=Path, metavar="DIR", help="default: work_dirs/folds/CONFIG")


def run(args: argparse.Namespace) -> None:
    from tcsn_yolo.alarms.evidence import THRESHOLD
    from tcsn_yolo.data.prepared import PreparedSet
    from tcsn_yolo.experiments.cross_validation import CrossValidation
    from tcsn_yolo.files import WORK_ROOT

    folder = args.work_dir or WORK_ROOT / "folds" / Path(args.config).stem
    changes = [*args.cfg_options, *([f"train_cfg.max_epochs={args.epochs}"] if args.epochs else [])]
    validation = CrossValidation(args.config, PreparedSet(args.data), folder, changes)
    validation.run(THRESHOLD if args.threshold is None else args.threshold, args.jobs)

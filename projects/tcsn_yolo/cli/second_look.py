"""Fit a checkpoint's second look to a prepared set."""

import argparse
from pathlib import Path

from tcsn_yolo.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_config(parser)
    parser.add_argument("checkpoint")
    options.add_data(parser, options.DEFAULT_DATA)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.pth", help="the new checkpoint")


def run(args: argparse.Namespace) -> None:
    from tcsn_yolo.data.prepared import PreparedSet
    from tcsn_yolo.engine.config import load_config
    from tcsn_yolo.experiments.second_look import retrain

    retrain(load_config(args.config, args.cfg_options), args.checkpoint, PreparedSet(args.data), args.out)

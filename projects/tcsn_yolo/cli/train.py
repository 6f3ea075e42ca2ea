"""Train a model on a prepared data set."""

import argparse

from tcsn_yolo.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_config(parser)
    options.add_run_options(parser)
    options.add_recipe(parser)
    parser.add_argument(
        "--with-val", action="store_true", help="train on the val split too, and keep the last epoch"
    )
    parser.add_argument(
        "--no-history", action="store_true", help="train a temporal model on still images, without times"
    )
    parser.add_argument(
        "--resume",
        nargs="?",
        const="auto",
        metavar="CHECKPOINT",
        help="continue the latest run, or that file",
    )


def run(args: argparse.Namespace) -> None:
    from tcsn_yolo.engine.config import load_config
    from tcsn_yolo.engine.stills import use_stills
    from tcsn_yolo.engine.training import include_val, train

    cfg = options.configure_run(load_config(args.config, args.cfg_options), args)
    options.apply_recipe(cfg, args)
    if args.with_val:
        include_val(cfg)
    if args.no_history:
        use_stills(cfg)
    if args.resume:
        cfg.resume, cfg.load_from = True, None if args.resume == "auto" else args.resume
    train(cfg)

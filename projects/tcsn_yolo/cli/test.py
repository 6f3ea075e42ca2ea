"""Score a checkpoint or an export on a prepared data set."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from tcsn_yolo.cli import options
from tcsn_yolo.data.prepared import SPLITS, PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference import shipped

if TYPE_CHECKING:
    from tcsn_yolo.evaluation.report import TestReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_config(parser)
    parser.add_argument("checkpoint", nargs="?", help="an export needs no config, and may take its place")
    options.add_run_options(parser)
    options.add_batch_shape(parser)
    parser.add_argument("--split", choices=SPLITS, help="the part to test on (default: test)")
    parser.add_argument("--no-history", action="store_true", help="treat every frame as a still image")
    parser.add_argument("--show-dir", type=Path, metavar="DIR", help="draw every image into this folder")
    parser.add_argument("--out", type=Path, metavar="FILE.pkl", help="save predictions in MMDetection's form")


def run(args: argparse.Namespace) -> None:
    from tcsn_yolo.inference.engines import is_export

    if is_export(Path(args.checkpoint or args.config)) or (
        not args.checkpoint and args.config == shipped.NAME
    ):
        report: TestReport | None = _test_export(args, args.checkpoint or args.config)
    elif args.checkpoint:
        report = _test_checkpoint(args)
    else:
        raise UserError("Give a config and its checkpoint, or an export.")
    if report:
        report.show()
        if args.show_dir:
            report.save_pictures(args.show_dir)


def _test_checkpoint(args: argparse.Namespace) -> "TestReport | None":
    from tcsn_yolo.engine.testing import test

    cfg = options.configure_run(args)
    if args.batch_size:
        cfg.test_dataloader.batch_size = args.batch_size
    if args.split:
        cfg.test_dataloader.dataset.split = args.split
    return test(
        cfg,
        args.checkpoint,
        work_dir=args.work_dir,
        image_size=args.image_size,
        out=args.out,
        history=not args.no_history,
    )


def _test_export(args: argparse.Namespace, model: str) -> "TestReport":
    from tcsn_yolo.api import load
    from tcsn_yolo.evaluation.places import TEST_FILES, results_folder
    from tcsn_yolo.evaluation.scoring import score_detector

    if args.out or args.launcher != "none":
        raise UserError(
            "--out and --launcher are for checkpoints. An export's results are in predictions.json."
        )
    root, split = args.data or options.DEFAULT_DATA, "test"
    if args.checkpoint:
        dataset = options.configure_run(args).test_dataloader.dataset
        root, split = Path(dataset.data_root), dataset.split
    prepared, split, history = PreparedSet(root), args.split or split, not args.no_history
    folder = results_folder(args.work_dir, TEST_FILES, Path(model), prepared, split, history)
    report = score_detector(load(model), prepared, split, folder, history=history, size=args.image_size)
    report.save()
    return report

"""Score a checkpoint or an export on a prepared data set."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from tcsn_yolo.cli import options
from tcsn_yolo.data.prepared import SPLITS, PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference import shipped

if TYPE_CHECKING:
    from mmengine import Config

    from tcsn_yolo.evaluation.report import TestReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_checkpoint(parser, "a checkpoint, an export")
    options.add_run_options(parser)
    options.add_batch_shape(parser)
    parser.add_argument("--split", choices=SPLITS, help="the split to test on (default: test)")
    parser.add_argument("--no-history", action="store_true", help="treat every frame as a still image")
    parser.add_argument(
        "--tta", action="store_true", help="merge the boxes of each image and its mirror image"
    )
    parser.add_argument("--show-dir", type=Path, metavar="DIR", help="draw every image into this folder")
    parser.add_argument("--out", type=Path, metavar="FILE.pkl", help="save predictions in MMDetection's form")


def run(args: argparse.Namespace) -> None:
    from tcsn_yolo.inference.engines import is_export

    # Only a checkpoint can be augmented, and a shipped model has both forms.
    is_shipped_export = args.checkpoint in shipped.MODELS and not (args.config or args.tta)
    if is_shipped_export or is_export(Path(args.checkpoint)):
        report: TestReport | None = _test_export(args, args.checkpoint)
    else:
        report = _test_checkpoint(args)
    if report:
        report.show()
        if args.show_dir:
            report.save_pictures(args.show_dir)


def _configure(args: argparse.Namespace) -> Config:
    from tcsn_yolo.engine.carried import config_for

    return options.configure_run(config_for(args.checkpoint, args.config, args.cfg_options), args)


def _test_checkpoint(args: argparse.Namespace) -> TestReport | None:
    from tcsn_yolo.engine.config import datasets, is_prepared
    from tcsn_yolo.engine.testing import has_report, test

    cfg = _configure(args)
    if args.show_dir and not has_report(cfg):
        raise UserError("--show-dir needs a prepared set and SmokeMetric. MMYOLO's own test.py draws any.")
    if args.batch_size:
        cfg.test_dataloader.batch_size = args.batch_size
    if args.split:
        if not is_prepared(dataset := datasets(cfg)[-1]):
            raise UserError(f"--split needs a prepared set, which {dataset.type} does not read.")
        dataset.split = args.split
    return test(
        cfg,
        args.checkpoint,
        work_dir=args.work_dir,
        image_size=args.image_size,
        out=args.out,
        history=not args.no_history,
        tta=args.tta,
    )


def _test_export(args: argparse.Namespace, model: str) -> TestReport:
    from tcsn_yolo.api import load
    from tcsn_yolo.evaluation.places import TEST_FILES, results_folder
    from tcsn_yolo.evaluation.scoring import score_detector

    if args.out or args.tta or args.launcher != "none":
        raise UserError(
            "--out, --tta and --launcher are for checkpoints. An export's results are in predictions.json."
        )
    root, split = args.data or options.DEFAULT_DATA, "test"
    if args.config:
        dataset = _configure(args).test_dataloader.dataset
        root, split = Path(dataset.data_root), dataset.split
    prepared, split, history = PreparedSet(root), args.split or split, not args.no_history
    folder = results_folder(args.work_dir, TEST_FILES, Path(model), prepared, split, history)
    report = score_detector(load(model), prepared, split, folder, history=history, size=args.image_size)
    report.save()
    return report

"""Judge watch's alarms on a prepared set's sequences: fires found, how soon, and false alarms."""

import argparse
from pathlib import Path

from tcsn_yolo.cli import options
from tcsn_yolo.data.prepared import SPLITS, PreparedSet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_data(parser, options.DEFAULT_DATA)
    parser.add_argument("--split", choices=SPLITS, default="test", help="default: test")
    options.add_model(parser)
    options.add_threshold(parser)
    parser.add_argument("--work-dir", type=Path, metavar="DIR", help="where results go")


def run(args: argparse.Namespace) -> None:
    from tcsn_yolo.alarms.evidence import THRESHOLD, WEAKEST_SCORE
    from tcsn_yolo.evaluation.alarm_replay import look, report
    from tcsn_yolo.evaluation.places import REPLAY_FILES, results_folder

    prepared = PreparedSet(args.data)
    folder = results_folder(args.work_dir, REPLAY_FILES, Path(args.model), prepared, args.split)
    seen = look(options.load_model(args, WEAKEST_SCORE), prepared, args.split)
    report(seen, THRESHOLD if args.threshold is None else args.threshold, folder)

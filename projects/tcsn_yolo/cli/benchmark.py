"""Train and test several models over several seeds, and make the paper's tables and figures."""

import argparse
from pathlib import Path

from tcsn_yolo.cli import options
from tcsn_yolo.errors import UserError
from tcsn_yolo.experiments import suites


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", choices=suites.SUITES)
    options.add_data(parser, default=options.DEFAULT_DATA)
    parser.add_argument(
        "--other", type=Path, metavar="DIR", help="for generalisation: the second set to test on"
    )
    parser.add_argument(
        "--size", choices=suites.SIZES, default="l", help="the size of the YOLO rows (default: l)"
    )
    parser.add_argument(
        "--configs", nargs="+", metavar="CONFIG", help="your own rows, in place of the suite's"
    )
    parser.add_argument(
        "--seeds", type=options.positive, default=3, metavar="N", help="seeds a row (default: 3)"
    )
    parser.add_argument(
        "--jobs", type=options.positive, metavar="N", help="runs at once (default: one a GPU)"
    )
    parser.add_argument("--work-dir", type=Path, metavar="DIR", help="default: work_dirs/benchmark/DATA_NAME")
    options.add_recipe(parser)
    options.add_cfg_options(parser)


def run(args: argparse.Namespace) -> None:
    if (args.suite == "generalisation") != bool(args.other):
        raise UserError("The generalisation suite, and no other, takes a second data set: --other DIR.")

    from tcsn_yolo.engine.config import load_config
    from tcsn_yolo.experiments.benchmark import Benchmark
    from tcsn_yolo.experiments.tables import to_markdown
    from tcsn_yolo.files import WORK_ROOT

    flags = {"batch-size": args.batch_size, "image-size": args.image_size}
    benchmark = Benchmark(
        suite=args.suite,
        rows=[*map(suites.row, args.configs)] if args.configs else suites.default_rows(args.suite, args.size),
        data=args.data,
        other=args.other,
        folder=args.work_dir or WORK_ROOT / "benchmark" / args.data.resolve().name,
        size=args.size,
        epochs=args.epochs or load_config(f"tcsn_yolo_{args.size}", args.cfg_options).train_cfg.max_epochs,
        training_arguments=[f"--{flag}={value}" for flag, value in flags.items() if value],
        cfg_options=args.cfg_options,
    )
    print(to_markdown(benchmark.run(args.seeds, args.jobs)))
    print(f"Tables and figures: {benchmark.folder / f'{args.suite}_{args.size}'}*")

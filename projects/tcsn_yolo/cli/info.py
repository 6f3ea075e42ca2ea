"""Print a model's parameters and GFLOPs, part by part."""

import argparse

from tcsn_yolo.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_config(parser)
    parser.add_argument(
        "--shape",
        nargs=2,
        type=options.positive,
        default=(640, 640),
        metavar=("WIDTH", "HEIGHT"),
        help="the input (default: 640 640, as in the paper)",
    )


def run(args: argparse.Namespace) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from tcsn_yolo.engine import config, cost
    from tcsn_yolo.inference.letterbox import STRIDE, check_size

    check_size(max(args.shape))
    width, height = (side + -side % STRIDE for side in args.shape)
    model = cost.build_model(config.load_config(args.config, args.cfg_options))
    columns = (Column(name, justify="right") for name in ("parameters", "GFLOPs"))
    table = Table("part", *columns, caption=f"at {width} × {height}, 2 FLOPs a MAC")
    for name, part in cost.count(model, height, width).items():
        table.add_row(name, f"{part.parameters:,}", f"{part.gflops:.2f}")
    Console().print(table)

"""Turn a checkpoint into an ONNX or OpenVINO model, checked against torch."""

import argparse
from pathlib import Path

from tcsn_yolo.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_checkpoint(parser, "a checkpoint")
    parser.add_argument("--out", type=Path, metavar="PATH", help="default: beside the checkpoint")
    parser.add_argument("--format", choices=["onnx", "openvino"], default="onnx")
    parser.add_argument("--int8", action="store_true", help="quantise, calibrated on the train split")
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="a prepared set to check on (default: the one trained on)"
    )
    parser.add_argument(
        "--most-ap-lost",
        type=float,
        default=1.5,
        metavar="POINTS",
        help="for INT8, on the val split (default: 1.5)",
    )
    parser.add_argument(
        "--min-score", type=options.share, help="the threshold to store (default: the config's)"
    )
    parser.add_argument("--licence", metavar="TEXT", help="the licence to store")


def run(args: argparse.Namespace) -> None:
    from tcsn_yolo.engine.carried import config_for
    from tcsn_yolo.export.exporting import export

    as_openvino, source = args.format == "openvino", Path(args.checkpoint.partition("?")[0])
    name = source.stem + "_int8" * args.int8 + ("_openvino" if as_openvino else ".onnx")
    export(
        config_for(args.checkpoint, args.config, args.cfg_options),
        args.checkpoint,
        args.out or (source.with_name(name) if source.is_file() else Path(name)),
        data=args.data,
        as_openvino=as_openvino,
        int8=args.int8,
        most_ap_lost=args.most_ap_lost,
        min_score=args.min_score,
        licence=args.licence,
    )

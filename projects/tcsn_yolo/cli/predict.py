"""Find smoke in images, folders and videos."""

import argparse
from pathlib import Path

from tcsn_yolo.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE", help="an image, folder or video")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for detections.jsonl and pictures"
    )
    options.add_model(parser)
    parser.add_argument(
        "--min-score", type=options.share, help="leave out weaker detections (default: the model's)"
    )
    parser.add_argument(
        "--sequence", action="store_true", help="the images are cameras' frames: take them in time order"
    )
    parser.add_argument(
        "--interval",
        type=options.seconds,
        metavar="SECONDS",
        help="the time between frames, if the files or a time-lapse do not say; implies --sequence",
    )
    options.add_timezone(parser)
    parser.add_argument("--no-draw", action="store_true", help="write only detections.jsonl")


def run(args: argparse.Namespace) -> int:
    from tcsn_yolo.inference.predict import predict
    from tcsn_yolo.inference.predict_files import RESULTS

    summary = predict(
        options.load_model(args, args.min_score),
        args.sources,
        args.out,
        sequence=args.sequence or bool(args.interval),
        interval=args.interval,
        zone=args.timezone,
        draw=not args.no_draw,
    )
    skipped = f"; {summary.bad_files} files could not be read" if summary.bad_files else ""
    print(
        f"Detections in {summary.with_detections} of {summary.frames} frames{skipped}: {args.out / RESULTS}"
    )
    return int(summary.bad_files > 0)

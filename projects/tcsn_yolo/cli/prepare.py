"""Check annotated images, split them by camera, and write a data set for training."""

import argparse
from pathlib import Path

from tcsn_yolo.cli.options import add_timezone


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a folder, an archive, a JSON, CSV or YAML file beside its images, watch's --out, "
        "or hpwren or afm-v1",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder for the set")
    parser.add_argument(
        "--labels", type=Path, metavar="PATH", help="a label file or folder, if not in SOURCE"
    )
    parser.add_argument(
        "--format", choices=("coco", "voc", "yolo", "csv", "masks"), help="if SOURCE holds several"
    )
    parser.add_argument(
        "--classes",
        nargs="+",
        default=(),
        metavar="NAME[=NEW]",
        help="keep only these, as in: asap=smoke fire",
    )
    parser.add_argument(
        "--missing-labels",
        choices=("clear", "unlabelled"),
        help="what an image without labels is (default: clear in YOLO text, otherwise unlabelled)",
    )
    parser.add_argument(
        "--split",
        choices=("auto", "camera", "random", "train", "val", "test"),
        default="auto",
        help="auto (default) keeps the source's split, else splits by camera; a split's name takes all",
    )
    add_timezone(parser)
    parser.add_argument("--seed", type=int, default=0, help="of the split (default: 0)")
    parser.add_argument(
        "--exclude-cameras-of", type=Path, metavar="DIR", help="leave out the cameras that this set trains on"
    )
    parser.add_argument(
        "--copies",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="take a download's files from this folder, where it has them; may be repeated",
    )


def run(args: argparse.Namespace) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from tcsn_yolo.preparation.pipeline import Options, prepare

    options = Options(
        labels=args.labels,
        label_format=args.format,
        classes=args.classes,
        missing_labels=args.missing_labels,
        split=args.split,
        seed=args.seed,
        exclude_cameras_of=args.exclude_cameras_of,
        timezone=args.timezone,
        copies=args.copies,
    )
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Preparing", total=None)
        report = prepare(
            args.sources,
            args.out,
            options,
            lambda done, total: progress.update(task, completed=done, total=total),
        )
    print(report.text())
    print(f"\nWrote {args.out}. Every name, and pictures of the boxes, are in {args.out / 'report'}.")

"""Arguments that several commands share."""

import argparse
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from tcsn_yolo.inference import shipped

if TYPE_CHECKING:
    from mmengine import Config

    from tcsn_yolo.inference.detector import Detector

DEFAULT_DATA = Path("data/smoke")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**32 - 1}")
    return int(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
    return float(text)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 10**6:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0 and up to a million")
    return float(text)


def zone(text: str) -> tzinfo:
    from tcsn_yolo.media.times import read_zone

    try:
        return read_zone(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error}, not {text!r}") from None


def add_timezone(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timezone",
        type=zone,
        metavar="ZONE",
        help="of file names and EXIF dates that state none, such as Europe/Paris (default: this machine's)",
    )


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        default=shipped.NAME,
        help=f"an export, a checkpoint, or the shipped {' or '.join(shipped.MODELS)} (default: %(default)s)",
    )
    parser.add_argument("--config", help="for a checkpoint that does not carry its own")
    parser.add_argument(
        "--engine", help="onnxruntime, openvino or openvino-bf16 (default: the first installed)"
    )
    parser.add_argument(
        "--image-size",
        type=positive,
        action="append",
        default=[],
        metavar="PIXELS",
        help="a long side to search at; repeatable (default: the model's, and more for large frames)",
    )


def load_model(args: argparse.Namespace, min_score: float | None, thorough: bool = False) -> Detector:
    from tcsn_yolo.api import load

    return load(
        args.model,
        args.config,
        engine=args.engine,
        min_score=min_score,
        sizes=args.image_size,
        thorough=thorough,
    )


def add_threshold(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threshold", type=share, help="the evidence for an alarm; lower is sooner and less sure"
    )


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a shipped one, such as tcsn_yolo_n")
    add_cfg_options(parser)


def add_checkpoint(parser: argparse.ArgumentParser, kinds: str) -> None:
    parser.add_argument(
        "config", nargs="?", help="a file or a shipped config (default: the checkpoint's own)"
    )
    parser.add_argument("checkpoint", help=f"{kinds}, or a shipped model: {' or '.join(shipped.MODELS)}")
    add_cfg_options(parser)


def add_cfg_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="change config keys",
    )


def add_data(parser: argparse.ArgumentParser, default: Path | None = None) -> None:
    parser.add_argument(
        "--data", type=Path, default=default, metavar="DIR", help="a prepared set (default: data/smoke)"
    )


def add_batch_shape(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--batch-size", type=positive, metavar="N", help="images a step, for each process")
    parser.add_argument("--image-size", type=positive, metavar="PIXELS", help="the long side of the input")


def add_recipe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--epochs", type=positive, metavar="N", help="moves the whole schedule")
    add_batch_shape(parser)


def apply_recipe(cfg: Config, args: argparse.Namespace) -> None:
    from tcsn_yolo.engine.config import set_image_size

    if args.epochs:
        cfg.train_cfg.max_epochs = args.epochs
    if args.batch_size:
        cfg.train_dataloader.batch_size = args.batch_size
    if args.image_size:
        set_image_size(cfg, args.image_size)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--work-dir", type=Path, metavar="DIR", help="where results go")
    parser.add_argument("--seed", type=seed, help="the random seed (default: 0)")
    parser.add_argument(
        "--amp", action="store_true", help="mixed precision where the hardware has it, as shipped configs do"
    )
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")


def configure_run(cfg: Config, args: argparse.Namespace) -> Config:
    """Applies `add_run_options`."""
    from tcsn_yolo.engine.config import set_data

    cfg.launcher = args.launcher
    if args.data:
        set_data(cfg, args.data)
    if args.work_dir:
        cfg.work_dir = str(args.work_dir)
    if args.seed is not None:
        cfg.merge_from_dict({"randomness.seed": args.seed})
    if args.amp and cfg.get("precision", "fp32") == "fp32":
        cfg.precision = "auto"
    return cfg

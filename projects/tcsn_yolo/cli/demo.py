"""Train the nano model for a few minutes, test it and draw what it finds."""

import argparse
from pathlib import Path

from tcsn_yolo.cli import options

_PREDICTED = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="a prepared set (default: generated smoke)")
    parser.add_argument(
        "--minutes", type=options.positive, default=5, help="the limit for training (default: 5)"
    )


def run(args: argparse.Namespace) -> None:
    from tcsn_yolo.engine.demo import train_briefly
    from tcsn_yolo.engine.testing import test
    from tcsn_yolo.export.graph import Graph
    from tcsn_yolo.inference.detector import Detector
    from tcsn_yolo.inference.predict import predict

    cfg, checkpoint, prepared = train_briefly(args.data, args.minutes)
    if report := test(cfg, checkpoint):
        report.show()
    graph, out = Graph(cfg, checkpoint), checkpoint.parent / "predicted"
    images = [prepared.image_dir / image.file for image in prepared.read("test").images[:_PREDICTED]]
    predict(Detector(graph.info, graph.run), images, out)
    print(f"What `tcsn-yolo predict` makes of {len(images)} test images is in {out}")

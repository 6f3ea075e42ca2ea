"""Train the nano model for a few minutes, test it and draw what it finds; or watch generated cameras."""

import argparse
import tempfile
from pathlib import Path

from tcsn_yolo.cli import options, watch
from tcsn_yolo.errors import UserError

_PREDICTED = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="a prepared set (default: generated smoke)")
    parser.add_argument(
        "--minutes", type=options.positive, default=5, help="the limit for training (default: 5)"
    )
    about = "Watch generated cameras, with the page on port 8080, until Ctrl-C. It takes watch's options."
    watching = parser.add_subparsers(dest="demo", metavar="[watch]").add_parser(
        "watch", help=about, description=about
    )
    watch.add_arguments(watching)


def run(args: argparse.Namespace) -> int:
    if args.demo:
        return _watch(args)
    _train(args)
    return 0


def _watch(args: argparse.Namespace) -> int:
    from tcsn_yolo.service.demo import generated_site

    if args.site:
        raise UserError("The demo has a site file of its own. Leave out --site.")
    with tempfile.TemporaryDirectory() as folder, generated_site(Path(folder)) as site:
        return watch.run(argparse.Namespace(**{**vars(args), "site": site}))


def _train(args: argparse.Namespace) -> None:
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

"""Follow cameras, and print a JSON line for each alarm."""

import argparse
import contextlib
import signal
import threading
from pathlib import Path

from tcsn_yolo.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="[NAME=]SOURCE",
        help="an rtsp:// stream, an http:// snapshot address, or a folder that fills up",
    )
    parser.add_argument(
        "--once", action="store_true", help="replay folders or videos by their own times, and exit"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("alarms"),
        metavar="DIR",
        help="for pictures and unsent events (default: alarms)",
    )
    options.add_model(parser)
    options.add_threshold(parser)
    parser.add_argument("--webhook", metavar="URL", help="also POST each event here")
    parser.add_argument(
        "--mask",
        action="append",
        default=[],
        metavar="[NAME=]X1,Y1,X2,Y2",
        help="ignore this region; repeatable",
    )
    parser.add_argument(
        "--interval",
        type=options.seconds,
        metavar="SECONDS",
        help="between looks at a live address (default: 10); with --once, between frames that have no times",
    )
    parser.add_argument(
        "--down-after", type=options.seconds, metavar="SECONDS", help="without a new picture (default: 300)"
    )


def run(args: argparse.Namespace) -> int:
    from tcsn_yolo.alarms.evidence import WEAKEST_SCORE
    from tcsn_yolo.service.addresses import Address
    from tcsn_yolo.service.cameras import read_cameras
    from tcsn_yolo.service.watch import Settings, Watcher
    from tcsn_yolo.service.webhook import Webhook

    cameras = read_cameras(args.sources, args.mask, args.once)
    address = Address(args.webhook, ("http", "https")) if args.webhook else None
    given = {name: getattr(args, name) for name in ("interval", "threshold", "down_after")}
    settings = Settings(
        args.out, args.once, **{name: value for name, value in given.items() if value is not None}
    )
    detector = options.load_model(args, WEAKEST_SCORE, thorough=True)
    with contextlib.ExitStack() as stack:
        webhook = stack.enter_context(Webhook(address, args.out / "outbox")) if address else None
        watcher = Watcher(detector, settings, webhook)
        if threading.current_thread() is threading.main_thread():
            stack.callback(
                signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: watcher.stop.set())
            )
        watcher.run(cameras)
    return int(args.once and watcher.bad_frames > 0)

"""Follow cameras, and print a JSON line for each alarm."""

import argparse
import contextlib
import signal
import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tcsn_yolo.cli import options
from tcsn_yolo.errors import UserError

if TYPE_CHECKING:
    from tcsn_yolo.service.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="[NAME=]SOURCE",
        help="an rtsp:// stream, an http:// snapshot or MJPEG address, or a folder that fills up",
    )
    parser.add_argument("--site", type=Path, metavar="FILE", help="cameras and receivers, in YAML")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--once", action="store_true", help="replay folders or videos by their own times, and exit"
    )
    mode.add_argument("--check", action="store_true", help="try every camera and receiver once, and exit")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for pictures and the store (default: alarms)"
    )
    parser.add_argument(
        "--web",
        metavar="[HOST:]PORT",
        help="serve a page to review alarms on; beyond 127.0.0.1 it needs $TCSN_YOLO_WEB_PASSWORD",
    )
    options.add_model(parser)
    options.add_threshold(parser)
    options.add_timezone(parser)
    parser.add_argument(
        "--notify",
        action="append",
        default=[],
        metavar="URL",
        help="send words and a picture to an Apprise address, such as ntfys://HOST/TOPIC, "
        "or events to mqtt[s]://[USER:PASSWORD@]HOST[/TOPIC]; repeatable",
    )
    parser.add_argument(
        "--webhook", action="append", default=[], metavar="URL", help="also POST each event here; repeatable"
    )
    parser.add_argument("--heartbeat", metavar="URL", help="GET this every minute while all is well")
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
        "--down-after",
        type=options.seconds,
        metavar="SECONDS",
        help="without a new picture (default: by the camera's pace, and at least 300)",
    )


def read_settings(args: argparse.Namespace) -> Settings:
    from tcsn_yolo.service.addresses import WEB_SCHEMES, Address, read_receiver
    from tcsn_yolo.service.settings import Settings, add_masks, add_sources
    from tcsn_yolo.service.web.address import PageAddress

    if not (args.sources or args.site):
        raise UserError("Give a source to watch, or --site FILE.")
    if args.web and args.once:
        raise UserError("--once ends with its frames, so it serves no page. Leave out --web.")
    given = {name: getattr(args, name) for name in ("interval", "threshold", "down_after", "timezone")}
    settings, defaults = Settings(), {name: value for name, value in given.items() if value is not None}
    if args.site:
        from tcsn_yolo.service.site import read_site

        settings, defaults = read_site(args.site, defaults, args.once)
    return replace(
        settings,
        sources=add_masks(add_sources(settings.sources, args.sources, defaults, args.once), args.mask),
        webhooks=[*settings.webhooks, *(Address(url, WEB_SCHEMES) for url in args.webhook)],
        notify=[*settings.notify, *map(read_receiver, args.notify)],
        heartbeat=Address(args.heartbeat, WEB_SCHEMES) if args.heartbeat else settings.heartbeat,
        out=args.out or settings.out,
        web=PageAddress.read(args.web) if args.web else settings.web,
        once=args.once,
        timezone=defaults.get("timezone"),
    )


def run(args: argparse.Namespace) -> int:
    from tcsn_yolo.alarms.evidence import WEAKEST_SCORE
    from tcsn_yolo.service.check import check, table
    from tcsn_yolo.service.watch import Watcher

    settings = read_settings(args)
    detector = options.load_model(args, WEAKEST_SCORE, thorough=True)
    if args.check:
        print(table(rows := check(settings)))
        return int(not all(row.works for row in rows))
    watcher = Watcher(detector, settings)
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(
                signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: watcher.stop.set())
            )
        return int(not watcher.run())

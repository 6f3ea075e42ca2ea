"""Serving the page beside the watch, on threads of its own."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from tcsn_yolo.errors import UserError
from tcsn_yolo.service.vitals import Vitals
from tcsn_yolo.service.web.address import PageAddress

# However many people look, the page takes no more cores than this.
_THREADS = 2
_LARGEST_FORM = 4096

log = logging.getLogger(__name__)


@contextmanager
def serving(app: Flask, address: PageAddress, vitals: Vitals) -> Iterator[str]:
    """Gives the page's URL."""
    family, host = (
        (socket.AF_INET6, f"[{address.host}]") if ":" in address.host else (socket.AF_INET, address.host)
    )
    try:
        listener = socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        raise UserError(f"The page cannot listen on {host}:{address.port}: {error.strerror}.") from None
    # It warns whenever a request waits for a thread, as the pictures of a page do.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    channels: dict[int, Any] = {}
    server: Any = create_server(
        app,
        channels,
        sockets=[listener],
        threads=_THREADS,
        max_request_body_size=_LARGEST_FORM,
        asyncore_use_poll=True,
    )
    thread = vitals.start(server.run)
    url = f"http://{host}:{listener.getsockname()[1]}/"
    log.info("The page is at %s", url)
    try:
        yield url
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(1)

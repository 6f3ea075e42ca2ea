"""A local HTTP server that plays a camera or a webhook, and a Watcher in the background."""

import json
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.sequences import red_detector

from tcsn_yolo.service.addresses import Address
from tcsn_yolo.service.cameras import read_cameras
from tcsn_yolo.service.watch import Settings, Watcher
from tcsn_yolo.service.webhook import Webhook


@contextmanager
def serve(answer):
    """Yields host:port. `answer(request)` returns a status, a body and perhaps headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, *headers = answer(self)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


@contextmanager
def watching(out, *sources, masks=(), webhook=None, **settings):
    """Runs to its end with `once`, and otherwise until the block ends."""
    cameras = read_cameras(list(map(str, sources)), masks, settings.get("once", False))
    with ExitStack() as stack:
        hook = webhook and stack.enter_context(Webhook(Address(webhook, ("http",)), out / "outbox"))
        watcher = Watcher(red_detector(), Settings(out, **{"threshold": 0.35, **settings}), hook)
        thread = threading.Thread(target=watcher.run, args=(cameras,))
        thread.start()
        try:
            yield watcher
        finally:
            if not settings.get("once"):
                watcher.stop.set()
            thread.join()


class Output:
    """All that has been printed so far."""

    def __init__(self, capture):
        self.capture, self.out, self.err = capture, "", ""

    def events(self):
        out, err = self.capture.readouterr()
        self.out, self.err = self.out + out, self.err + err
        return [json.loads(line) for line in self.out.split("\n")[:-1]]

    def kinds(self, camera=None):
        return [event["event"] for event in self.events() if camera in (None, event["camera"])]

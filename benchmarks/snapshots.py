"""What snapshot cameras of 640 × 480 cost `watch`."""

import tempfile
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from time import monotonic, sleep

from timing import Verdict, ours, run
from watch_load import LOOKS, alarms_alone, burns, scripts_of, show, watch

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.service.settings import LIVE_INTERVAL

CAMERAS, _MEGABYTES_EACH = 400, 6
_START_SECONDS = 60


def measure(prepared: PreparedSet, cameras: int = CAMERAS) -> list[Verdict]:
    fires = scripts_of(prepared)
    # A camera's number, by tens, so that each fire gets its turn.
    views = [fires[number // 10 % len(fires)] for number in range(cameras)]
    scripts = [tuple(view.fire if burns(number) else view.calm) for number, view in enumerate(views)]
    due, read = list(map(cache(alarms_alone), scripts)), cache(Path.read_bytes)
    starts: dict[int, float] = {}

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            number = int(self.path[1:])
            look = round((monotonic() - starts.setdefault(number, monotonic())) / LIVE_INTERVAL)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(read(scripts[number][min(look, LOOKS - 1)]))

        def log_message(self, *_: object) -> None:
            pass

    def began(number: int) -> float:
        deadline = monotonic() + _START_SECONDS
        while number not in starts:
            if monotonic() > deadline:
                raise SystemExit(f"watch did not ask camera {number} for a picture.")
            sleep(0.1)
        return starts[number]

    ThreadingHTTPServer.request_queue_size = cameras
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        outcome = watch([f"http://127.0.0.1:{server.server_port}/{n}" for n in range(cameras)], due, began)
        server.shutdown()
    show("Snapshots of 640 × 480", {"`watch`": outcome.cost})
    with tempfile.TemporaryDirectory() as out:
        alone = run(ours("watch", scripts[0][0].parent, "--once", f"--out={out}")).megabytes
    each = (outcome.cost.megabytes - alone) / (cameras - 1)
    return [
        outcome.verdict("Snapshot cameras on two cores", CAMERAS),
        Verdict(
            f"MB for each, beyond {alone:.0f} for the first",
            f"≤ {_MEGABYTES_EACH}",
            f"{each:.1f}",
            each <= _MEGABYTES_EACH,
        ),
    ]

"""Watches many local snapshot cameras as fast as possible, and prints the rate and the memory.

python benchmarks/watch_load.py hpwren/images/SEQUENCE --cameras 16 --frames 20000
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
from timing import print_table, spread

from tcsn_yolo.service.settings import LIVE_INTERVAL

_STRETCHES = 3


def load(folder: Path, cameras: int, frames: int, options: Sequence[str] = ()) -> list[tuple[float, float]]:
    """The frames a second, and the megabytes at its end, of each stretch after the start-up."""
    pictures = [path.read_bytes() for path in sorted(folder.glob("*.jpg"))]
    served: Counter[str] = Counter({f"/{number}": 0 for number in range(cameras)})

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            served[self.path] += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(pictures[served[self.path] % len(pictures)])

        def log_message(self, *_: object) -> None:
            pass

    def wait_for(count: float) -> tuple[float, int]:
        while served.total() < count:
            if watch.poll() is not None:
                raise SystemExit("watch ended early")
            time.sleep(0.02)
        return time.perf_counter(), served.total()

    ThreadingHTTPServer.request_queue_size = 2 * cameras
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server, tempfile.TemporaryDirectory() as out:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sources = [f"http://127.0.0.1:{server.server_port}{path}" for path in served]
        command = [sys.executable, "-m", "tcsn_yolo", "watch", *sources, "--interval=0.001", f"--out={out}"]
        with psutil.Popen([*command, *options], stdout=subprocess.DEVNULL) as watch:
            # Every camera's first picture is fetched at once, before any is looked at.
            last, stretches = wait_for(2 * cameras), []
            for _ in range(_STRETCHES):
                now = wait_for(last[1] + frames / _STRETCHES)
                stretches.append(((now[1] - last[1]) / (now[0] - last[0]), watch.memory_info().rss / 1e6))
                last = now
            watch.terminate()
        server.shutdown()
    return stretches


def measure(folder: Path, cameras: Sequence[int], frames: int, options: Sequence[str] = ()) -> None:
    rows = []
    for count in cameras:
        rates, megabytes = zip(*load(folder, count, frames, options), strict=True)
        rows.append((count, spread(rates), f"{min(rates) * LIVE_INTERVAL:.0f}", spread(megabytes, 0)))
    heading = ["Frames a second", f"Cameras at one in {LIVE_INTERVAL:g} s", "MB"]
    print_table(" ".join(["Cameras watched", *options]), heading, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Further options are those of `watch`.")
    parser.add_argument("folder", type=Path, help="JPEGs that every camera shows in a loop")
    parser.add_argument("--cameras", type=int, nargs="+", default=[16])
    parser.add_argument("--frames", type=int, default=20_000)
    args, watch_options = parser.parse_known_args()
    measure(args.folder, args.cameras, args.frames, watch_options)

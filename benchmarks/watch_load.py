"""Watches many local snapshot cameras as fast as possible, and prints the rate and the memory as it goes.

python benchmarks/watch_load.py hpwren/images/SEQUENCE --cameras 16 --frames 20000
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

REPORTS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="JPEGs that every camera shows in a loop")
    parser.add_argument("--cameras", type=int, default=16)
    parser.add_argument("--frames", type=int, default=20_000)
    args, watch_options = parser.parse_known_args()
    frames = [path.read_bytes() for path in sorted(args.folder.glob("*.jpg"))]
    served: Counter[str] = Counter({f"/{number}": 0 for number in range(args.cameras)})

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            served[self.path] += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(frames[served[self.path] % len(frames)])

        def log_message(self, *_: object) -> None:
            pass

    ThreadingHTTPServer.request_queue_size = 2 * args.cameras
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server, tempfile.TemporaryDirectory() as out:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sources = [f"http://127.0.0.1:{server.server_port}{path}" for path in served]
        command = [sys.executable, "-m", "tcsn_yolo", "watch", *sources, "--interval=0.001", f"--out={out}"]
        with psutil.Popen([*command, *watch_options], stdout=subprocess.DEVNULL) as watch:
            last = time.perf_counter(), 0
            for report in range(1, REPORTS + 1):
                while served.total() < report * args.frames / REPORTS and watch.poll() is None:
                    time.sleep(0.05)
                now = time.perf_counter(), served.total()
                rate = (now[1] - last[1]) / (now[0] - last[0])
                print(
                    f"{now[1]} frames: {rate:.0f} a second, {watch.memory_info().rss / 1e6:.0f} MB",
                    flush=True,
                )
                last = now
            watch.terminate()


if __name__ == "__main__":
    main()

"""The page of a busy watch in Chromium: how soon it opens, and what it costs the watching.

python benchmarks/page_speed.py data/hpwren/images/20170625_BBM_bm-n-mobo
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright
from timing import ours, print_table, spread

from tcsn_yolo.alarms.events import Alarm, make_id
from tcsn_yolo.data.alarms import picture_file
from tcsn_yolo.media.images import read_image
from tcsn_yolo.service.picture import alarm_picture
from tcsn_yolo.service.settings import LIVE_INTERVAL, Settings
from tcsn_yolo.service.sources.frames import to_jpeg
from tcsn_yolo.service.store.alarms import file_name
from tcsn_yolo.service.store.store import Store
from tcsn_yolo.service.vitals import Vitals

CAMERAS, ALARMS, ROUNDS = 100, 10_000, 3
_STRETCH_SECONDS = 2 * LIVE_INTERVAL
_BOX = (300, 200, 340, 230)
_TIMES = "performance.getEntriesByType('navigation').map(t => [t.responseEnd, t.loadEventEnd])[0]"


def fill_store(out: Path, frame: Path) -> None:
    store, picture = Store(out, Settings.keep_mb, Vitals()), out / "picture"
    picture.write_bytes(to_jpeg(alarm_picture(read_image(frame), _BOX)))
    for number in range(ALARMS):
        facts = {"camera": f"camera{number % CAMERAS}", "time": time.time() - 600 * number, "box": _BOX}
        alarm = Alarm(**facts, id=make_id(number), view=None, source="", score=0.5, label="smoke")
        store.database.write(store.alarms.row(alarm.to_json()))
        picture_file(out, file_name(alarm)).hardlink_to(picture)
    store.close()


@contextmanager
def cameras(pictures: list[bytes], served: Counter[str]) -> Iterator[list[str]]:
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            served[self.path] += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(pictures[served[self.path] % len(pictures)])

        def log_message(self, *_: object) -> None:
            pass

    ThreadingHTTPServer.request_queue_size = CAMERAS
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield [f"camera{n}=http://127.0.0.1:{server.server_port}/{n}" for n in range(CAMERAS)]
        server.shutdown()


def measure(url: str, watch: psutil.Process, served: Counter[str]) -> None:
    """Stretches without a visitor alternate with those in which a new one opens the page and stays."""
    stretches: dict[str, list[tuple[float, float]]] = {"closed": [], "open": []}
    openings = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        time.sleep(_STRETCH_SECONDS)
        for state in [*stretches] * ROUNDS:
            with browser.new_page(viewport={"width": 1340, "height": 800}) as page:
                started, cpu, frames = time.monotonic(), sum(watch.cpu_times()[:2]), served.total()
                if state == "open":
                    page.goto(url)
                time.sleep(started + _STRETCH_SECONDS - time.monotonic())
                frames, cpu = served.total() - frames, sum(watch.cpu_times()[:2]) - cpu
                stretches[state].append((frames / _STRETCH_SECONDS, 1000 * cpu / frames))
                openings += [page.evaluate(_TIMES)] if state == "open" else []
    rows = [(state, *map(spread, zip(*own, strict=True))) for state, own in stretches.items()]
    print_table("The page is", ["Frames a second", "CPU ms a frame"], rows)
    received, loaded = (spread(times, 0) for times in zip(*openings, strict=True))
    print(f"\nWith an empty cache, the page arrived after {received} ms, and had loaded after {loaded} ms.")


def main(folder: Path) -> None:
    frames, served = sorted(folder.glob("*.jpg")), Counter[str]()
    with tempfile.TemporaryDirectory() as out, cameras([f.read_bytes() for f in frames], served) as sources:
        fill_store(Path(out), frames[0])
        command = [sys.executable, *ours("watch", *sources, "--web=0", f"--out={out}")]
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as watch:
            try:
                url = next(found[0] for line in watch.stderr if (found := re.search(r"http://\S+/$", line)))
                threading.Thread(target=watch.stderr.read, daemon=True).start()
                measure(url, watch, served)
            finally:
                watch.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="JPEGs that every camera shows in turn")
    main(parser.parse_args().folder)

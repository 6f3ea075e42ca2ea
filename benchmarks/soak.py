"""Watches 50 local cameras through outages, kills and a full disk, and checks that no event is lost.

python benchmarks/soak.py --minutes 8 --mediamtx PROGRAM

Linux only: the disk is a small tmpfs in a user namespace. Without MediaMTX, the RTSP cameras are MJPEG.
Kills come in the first half, so that the second shows whether one process's memory grows.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path

import psutil
import yaml
from soak_cameras import (
    INTERVAL,
    PASSWORD,
    Camera,
    Receiver,
    fill_folders,
    handler,
    publish,
    rtsp_server,
    write_model,
)
from timing import print_table

_KINDS = {"snapshot": 15, "mjpeg": 10, "rtsp": 5, "folder": 10, "subfolder": 10}
_OUTAGE_SECONDS, _KILL_SECONDS, _SETTLING_SECONDS = 30, 20, 45
_FULL_DISK = [(0.2, 0.35), (0.6, 0.7)]
_RECEIVER_OUTAGES = [(0.1, 0.4), (0.55, 0.75)]
_MOST_GROWTH = 0.03
_KEEP_MB = 5


class Watch:
    """The process, with its log on the small disk and its output in `printed`."""

    def __init__(self, arguments: list[object], log: Path, printed: Receiver) -> None:
        self.command = [sys.executable, "-m", "tcsn_yolo", "watch", *map(str, arguments)]
        self.log, self.printed = log, printed
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = psutil.Popen(self.command, stdout=subprocess.PIPE, stderr=log)
        lines = self.process.stdout
        self.reader = threading.Thread(target=lambda: self.printed.events.extend(map(json.loads, lines)))
        self.reader.start()

    def end(self, kill: bool) -> int:
        with suppress(psutil.NoSuchProcess):
            self.process.kill() if kill else self.process.terminate()
        self.reader.join()
        return self.process.wait()


def make_cameras(start: float, seconds: float, has_rtsp: bool, chance: random.Random) -> list[Camera]:
    kinds = [kind if has_rtsp or kind != "rtsp" else "mjpeg" for kind in Counter(_KINDS).elements()]
    cameras = [Camera(f"{kind}{number}", kind, number) for number, kind in enumerate(kinds)]
    for camera in cameras:
        if camera.kind == "subfolder":
            camera.name = f"uploads/{camera.name}"
        elif camera.kind != "folder":
            camera.fire, outage = (start + seconds * chance.uniform(0.1, 0.85) for _ in range(2))
            camera.outage = outage, outage + _OUTAGE_SECONDS
            camera.expected = ["alarm", "camera_down", "camera_up"]
    return cameras


def disturb(
    watch: Watch, disk: Path, start: float, seconds: float, chance: random.Random
) -> tuple[int, list[float]]:
    """Returns the number of kills, and the megabytes in memory each second after them."""
    kills, megabytes, next_kill = 0, [], start + _KILL_SECONDS
    while (share := (time.monotonic() - start) / seconds) < 1:
        if any(begin <= share < end for begin, end in _FULL_DISK):
            with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
                while filler.write(bytes(2**20)):
                    pass
        else:
            (disk / "filler").unlink(missing_ok=True)
        if watch.process.poll() is not None:
            raise SystemExit(f"watch ended by itself:\n{watch.log.read_text()[-3000:]}")
        if share < 0.5 and time.monotonic() > next_kill:
            watch.end(kill=True)
            watch.start()
            kills, megabytes = kills + 1, []
            next_kill = time.monotonic() + _KILL_SECONDS * chance.uniform(0.5, 1.5)
        megabytes.append(watch.process.memory_info().rss / 1e6)
        time.sleep(chance.uniform(0.5, 1.5))
    return kills, megabytes


def judge(cameras: list[Camera], receivers: dict[str, Receiver]) -> bool:
    """Each receiver must have what the scripts call for, and whatever any other has."""
    expected = Counter((camera.name, kind) for camera in cameras for kind in camera.expected)
    distinct = {
        name: {(event["camera"], event["event"], event["id"]) for event in receiver.events}
        for name, receiver in receivers.items()
    }
    everything, rows, is_right = set().union(*distinct.values()), [], True
    for name, own in distinct.items():
        got = Counter((camera, kind) for camera, kind, _ in own if camera != "*")
        lost, extra = (expected - got) | Counter(event[:2] for event in everything - own), got - expected
        rows.append(
            (name, expected.total(), lost.total(), extra.total(), len(receivers[name].events) - len(own))
        )
        if lost or extra:
            print(f"{name} lacks {lost.most_common(9)}, and has {extra.most_common(9)} too many")
            is_right = False
    print_table("Receiver", ["Events due", "Lost", "Not due", "Repeats under the same id"], rows)
    return is_right


def soak(seconds: float, mediamtx: Path | None, seed: int) -> bool:
    chance, start = random.Random(seed), time.monotonic()
    cameras = make_cameras(start, seconds, bool(mediamtx), chance)
    outages = [(start + seconds * begin, start + seconds * end) for begin, end in _RECEIVER_OUTAGES]
    receivers = {"stdout": Receiver(), "steady": Receiver(), "failing": Receiver(outages)}
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (disk := work / "disk").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "soak", disk], check=True)
        stack.callback(subprocess.run, ["umount", disk])
        ThreadingHTTPServer.request_queue_size = 100
        by_name = {camera.name: camera for camera in cameras}
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler(by_name, receivers)))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        web = rtsp = f"http://admin:{PASSWORD}@127.0.0.1:{server.server_port}"
        if mediamtx:
            rtsp = stack.enter_context(
                rtsp_server(mediamtx, [partial(publish, one) for one in cameras if one.kind == "rtsp"], work)
            )
        folders = {work / camera.name: camera for camera in cameras if "folder" in camera.kind}
        sources: dict[str, object] = {"uploads": "uploads"}
        for camera in cameras:
            if "folder" in camera.kind:
                (work / camera.name).mkdir(parents=True)
                sources |= {camera.name: camera.name} if camera.kind == "folder" else {}
            else:
                # These run in real time, so they must alarm within seconds.
                address = f"{rtsp if camera.kind == 'rtsp' else web}/{camera.name}"
                sources[camera.name] = {"source": address, "interval": INTERVAL, "threshold": 0.05}
        site = {"cameras": sources, "webhooks": [f"{web}/steady", f"{web}/failing"], "keep_mb": _KEEP_MB}
        (work / "site.yaml").write_text(yaml.safe_dump(site))
        threading.Thread(target=fill_folders, args=(folders, int(seconds / INTERVAL)), daemon=True).start()
        options = [
            "--site",
            work / "site.yaml",
            "--out",
            disk / "out",
            "--model",
            write_model(work / "red.onnx"),
        ]
        watch = Watch(options, disk / "log", receivers["stdout"])
        stack.callback(watch.end, kill=True)
        kills, megabytes = disturb(watch, disk, start, seconds, chance)
        time.sleep(_SETTLING_SECONDS)
        status = watch.end(kill=False)
        kept = (
            sum(file.stat().st_size for file in [*disk.glob("out/*.jpg"), *disk.glob("out/frames/*/*")]) / 1e6
        )
        is_secret = PASSWORD not in watch.log.read_text() + str(receivers)
    # The first third is the process warming up.
    early, late = megabytes[len(megabytes) // 3], megabytes[-1]
    print(f"{kills} kills. Memory {early:.1f} MB, and {late:.1f} MB at the end.")
    print(f"{kept:.1f} MB of alarms' frames are kept, with a limit of {_KEEP_MB}.")
    print(f"Status at SIGTERM: {status}. The password was {'never' * is_secret or 'once'} shown.")
    is_bounded = late < early * (1 + _MOST_GROWTH) and kept <= _KEEP_MB
    return judge(cameras, receivers) and is_bounded and status == 0 and is_secret


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=8, help="from 4 to 60")
    parser.add_argument("--mediamtx", type=Path, metavar="PROGRAM", help="a real RTSP server")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.in_namespace:
        inside = ["unshare", "--map-root-user", "--mount", sys.executable, *sys.argv, "--in-namespace"]
        sys.exit(subprocess.run(inside).returncode)
    sys.exit(not soak(60 * args.minutes, args.mediamtx, args.seed))

"""`watch` with the stand-in model: on a thread, or as a process. Run this module to be that process."""

import argparse
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from tests.sequences import PATCH, START, jpeg, red_detector, view

from tcsn_yolo import cli
from tcsn_yolo.cli import options, watch
from tcsn_yolo.service.watch import Watcher

FIRE = [None] * 2 + [PATCH] * 6
"""A frame a minute. It alarms at the default threshold."""
HAIR_TRIGGER = "--threshold=0.000001"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def read_settings(*arguments):
    parser = argparse.ArgumentParser()
    watch.add_arguments(parser)
    return watch.read_settings(parser.parse_args(list(map(str, arguments))))


def replay(out, *arguments):
    """The exit status of `watch --once`."""
    return int(not Watcher(red_detector(), read_settings(*arguments, "--once", "--out", out)).run())


@contextmanager
def watching(out, *arguments, detector=None):
    watcher = Watcher(detector or red_detector(), read_settings(*arguments, "--out", out))
    results = []
    thread = threading.Thread(target=lambda: results.append(watcher.run()))
    thread.start()
    try:
        yield watcher
    finally:
        watcher.stop.set()
        thread.join()
    assert results == [True]


@contextmanager
def process(out, *arguments, **streams):
    """It is killed when the block ends."""
    command = [
        sys.executable,
        "-m",
        "tests.service.running",
        "watch",
        *map(str, arguments),
        "--out",
        str(out),
    ]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **streams) as running:
        try:
            yield running
        finally:
            running.kill()


def upload(file, pixels, written=None):
    """As a camera does that renames its finished files."""
    file.parent.mkdir(parents=True, exist_ok=True)
    hidden = file.with_name(".upload")
    hidden.write_bytes(jpeg(pixels))
    if written:
        os.utime(hidden, (written, written))
    return hidden.rename(file)


def upload_fire(folder, minutes, name="{}.jpg", camera=0, patches=FIRE):
    return [upload(folder / name.format(START + 60 * n), view(camera, n, patches[n])) for n in minutes]


class Output:
    """Files for standard output and error. pytest's own capture loses what is written while it is read."""

    def __init__(self, folder):
        self.stdout, self.stderr = ((folder / name).open("a") for name in ("stdout", "stderr"))

    def events(self, kind=None):
        events = [json.loads(line) for line in Path(self.stdout.name).read_text().split("\n")[:-1]]
        return [event for event in events if kind in (None, event["event"])]

    def kinds(self, camera=None):
        """Without those of overload, which depend on the machine."""
        events = [event for event in self.events() if event["camera"] != "*"]
        return [event["event"] for event in events if camera in (None, event["camera"])]

    def log(self):
        return Path(self.stderr.name).read_text()

    def everything(self):
        return Path(self.stdout.name).read_text() + self.log()


if __name__ == "__main__":
    from tcsn_yolo.service.sources import folders

    folders.POLL_SECONDS = 0.02
    options.load_model = lambda *_, **__: red_detector(history=True)
    sys.exit(cli.main())

"""Generated cameras that fill folders: two see one fire, and a patrol passes a steam vent."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tcsn_yolo.files import atomic_path
from tcsn_yolo.media.images import Pixels
from tcsn_yolo.service.sources.frames import to_jpeg
from tcsn_yolo.synthetic.landscapes import make_landscape
from tcsn_yolo.synthetic.plumes import make_plume

# The model never saw generated smoke, and scores it low.
_SITE = """
threshold: 0.3
out: alarms
web: 8080
cameras:
  ridge: {source: ridge, position: [40.30, -5.30], heading: 40, field_of_view: 60}
  valley: {source: valley, position: [40.30, -5.20], heading: 320, field_of_view: 60}
  patrol: patrol
"""
_SHAPE = 400, 640
_PAST_MINUTES = 12
_LIVE_SECONDS = 5
_FILES_KEPT = 50


class _Scene(NamedTuple):
    seed: int
    plume_minute: float = np.inf
    column: int = 300
    longest: float = 150

    def picture(self, minute: float) -> Pixels:
        pixels, skyline = make_landscape(np.random.default_rng(self.seed), *_SHAPE)
        if minute >= self.plume_minute:
            length = min(30 + 10 * (minute - self.plume_minute), self.longest)
            foot = self.column, skyline[self.column] + 50
            pixels = make_plume(np.random.default_rng(self.seed), _SHAPE, foot, length).blend(pixels)
        noise = np.random.default_rng([self.seed, round(60 * minute)]).normal(0, 2, (*_SHAPE, 1))
        return (pixels + noise).clip(0, 255).astype(np.uint8)


_CAMERAS = {
    "ridge": [_Scene(3, 7, 380)],
    "valley": [_Scene(2, 8, 270)],
    "patrol": [_Scene(4, 4, longest=50), _Scene(0), _Scene(5)],
}


@contextmanager
def generated_site(folder: Path) -> Iterator[Path]:
    """Gives the site file. The cameras have twelve minutes behind them, and go on until the block ends."""
    start, stop = time.time() - 60 * _PAST_MINUTES, threading.Event()

    def upload(camera: str, scene: _Scene, taken: float) -> None:
        with atomic_path(folder / camera / f"{taken:.0f}.jpg", durable=False) as file:
            file.write_bytes(to_jpeg(scene.picture((taken - start) / 60)))
            os.utime(file, (taken, taken))
        for old in sorted((folder / camera).glob("*.jpg"))[:-_FILES_KEPT]:
            old.unlink()

    def go_on() -> None:
        for turn in count():
            if stop.wait(_LIVE_SECONDS):
                return
            for camera, scenes in _CAMERAS.items():
                upload(camera, scenes[turn % len(scenes)], time.time())

    for camera, scenes in _CAMERAS.items():
        for turn in range(_PAST_MINUTES * len(scenes) + 1):
            upload(camera, scenes[turn % len(scenes)], start + 60 * turn / len(scenes))
    (site := folder / "site.yaml").write_text(_SITE)
    thread = threading.Thread(target=go_on)
    thread.start()
    try:
        yield site
    finally:
        stop.set()
        thread.join()

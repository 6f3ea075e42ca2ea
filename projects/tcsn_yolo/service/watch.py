"""Following cameras with one model. Each has a thread, so that none can hold up another."""

import json
import re
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tcsn_yolo.alarms.events import Event
from tcsn_yolo.alarms.evidence import THRESHOLD
from tcsn_yolo.alarms.health import DOWN_SECONDS
from tcsn_yolo.alarms.monitor import Monitor
from tcsn_yolo.detections import Detections
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.camera import Sighting
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.inference.look import Look
from tcsn_yolo.media.drawing import draw_detections
from tcsn_yolo.media.images import write_image
from tcsn_yolo.service import feeds
from tcsn_yolo.service.addresses import Address
from tcsn_yolo.service.cameras import CameraSpec
from tcsn_yolo.service.feeds import Feed, Shot
from tcsn_yolo.service.webhook import Webhook
from tcsn_yolo.workers import cores, map_ahead

LIVE_INTERVAL = 10.0
_TICK_SECONDS = 0.2


@dataclass(frozen=True)
class Settings:
    out: Path
    once: bool = False
    interval: float | None = None
    threshold: float = THRESHOLD
    down_after: float = DOWN_SECONDS


class Watcher:
    """`run` prints a JSON line for each event, until `stop` is set or, with `once`, the frames end."""

    def __init__(self, detector: Detector, settings: Settings, webhook: Webhook | None = None) -> None:
        self.detector = detector
        self.settings = settings
        self.webhook = webhook
        self.stop = threading.Event()
        self.bad_frames = 0
        self._crash: BaseException | None = None
        self._output = threading.Lock()
        # Frames are worked on by a few threads, as each thread that does so keeps memory.
        self._workers = ThreadPoolExecutor(cores())

    def run(self, cameras: Sequence[CameraSpec]) -> None:
        settings = self.settings
        monitors = [
            Monitor(
                camera.name,
                self.detector.classes,
                threshold=settings.threshold,
                masks=camera.masks,
                down_after=settings.down_after,
            )
            for camera in cameras
        ]
        threads = [
            threading.Thread(target=self._guard, args=pair, daemon=True)
            for pair in zip(cameras, monitors, strict=True)
        ]
        try:
            for thread in threads:
                thread.start()
            while (
                alive := next(filter(threading.Thread.is_alive, threads), None)
            ) and not self.stop.is_set():
                for monitor in [] if settings.once else monitors:
                    self._emit(monitor.tick(time.time(), time.monotonic()))
                alive.join(_TICK_SECONDS)
        finally:
            crash = self._crash
            self.stop.set()
            self._workers.shutdown(cancel_futures=True)
            deadline = time.monotonic() + 1
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(0, deadline - time.monotonic()))
        if crash:
            raise crash

    def _guard(self, camera: CameraSpec, monitor: Monitor) -> None:
        try:
            self._follow(camera, monitor)
        except BaseException as error:
            # A camera that is no longer watched must not look like a quiet one.
            self._crash = error
            self.stop.set()

    def _follow(self, camera: CameraSpec, monitor: Monitor) -> None:
        once = self.settings.once
        for look in self._looks(camera):
            if self.stop.is_set():
                return
            if not isinstance(look, str):
                self._report(*look, monitor)
                continue
            if once or isinstance(camera.source, Path):
                print(f"{camera.name}: {look}", file=sys.stderr)
                self.bad_frames += 1
            if not once:
                self._emit(monitor.failed(look, time.time()))

    def _looks(self, camera: CameraSpec) -> Iterator[tuple[Shot, Look] | str]:
        """Each frame with what was found in it, or what is wrong with it."""
        viewer, work = self.detector.camera(), self._workers.submit

        def remember(shot: Shot | str) -> tuple[Shot, Sighting] | str:
            if isinstance(shot, str):
                return shot
            try:
                return shot, work(lambda: viewer.remember(shot.scaled(self.detector), shot.seconds)).result()
            except UserError as error:
                return str(error)

        def find(known: tuple[Shot, Sighting] | str) -> tuple[Shot, Look] | str:
            return known if isinstance(known, str) else (known[0], work(viewer.find, known[1]).result())

        frames = map(remember, self._feed(camera))
        # A live frame's result must not wait for later frames.
        return map_ahead(find, frames, ahead=1) if self.settings.once else map(find, frames)

    def _report(self, shot: Shot, look: Look, monitor: Monitor) -> None:
        clock = shot.seconds if self.settings.once else time.monotonic()
        events = monitor.tick(shot.seconds, clock) if self.settings.once else []
        events += monitor.saw(look, shot.source, clock)
        self._emit(events, shot)

    def _feed(self, camera: CameraSpec) -> Feed:
        source, settings = camera.source, self.settings
        if isinstance(source, Address):
            read = feeds.stream if source.scheme.startswith("rtsp") else feeds.snapshots
            return read(source, settings.interval or LIVE_INTERVAL, self.stop)
        if not settings.once:
            return feeds.growing_folder(source, settings.out, self.stop)
        if source.is_dir():
            return feeds.recorded_folder(source, settings.out, settings.interval)
        return feeds.recorded_video(source, settings.interval)

    def _save_picture(self, event: dict, shot: Shot) -> None:
        found = Detections(np.array([event["box"]]), np.array([event["score"]]), np.array([0]))
        stem = re.sub(r"[^\w-]+", "-", event["camera"])[:60] + f"_{event['time']:.0f}"
        try:
            with self._output:
                names = (self.settings.out / f"{stem}_{number}.jpg" for number in range(1, sys.maxsize))
                path = next(name for name in names if not name.exists())
                write_image(path, draw_detections(shot.pixels(), found, [event["label"]]))
            event["picture"] = str(path)
        except OSError as error:
            # A full disk must not silence the alarm.
            print(f"The alarm's picture was not saved: {error}", file=sys.stderr)

    def _emit(self, events: Sequence[Event], shot: Shot | None = None) -> None:
        for event in (typed.to_json() for typed in events):
            if shot and event["event"] == "alarm":
                self._save_picture(event, shot)
            with self._output:
                if self.webhook:
                    self.webhook.send(event)
                print(json.dumps(event), flush=True)

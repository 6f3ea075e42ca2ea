"""`watch --once`: recordings, by their own times. What live cameras have learned is left alone."""

import logging
from collections.abc import Iterator
from pathlib import Path

from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.camera import Sighting
from tcsn_yolo.inference.look import Look
from tcsn_yolo.service.aiming import with_bearings
from tcsn_yolo.service.clock import Moment
from tcsn_yolo.service.follower import Shared, make_monitor
from tcsn_yolo.service.footage import Footage
from tcsn_yolo.service.live import camera_names
from tcsn_yolo.service.settings import SourceSettings
from tcsn_yolo.service.sources.frames import Failure, Frame
from tcsn_yolo.service.sources.recordings import Recording, recordings
from tcsn_yolo.workers import map_ahead

log = logging.getLogger(__name__)


class RecordedSource:
    def __init__(self, settings: SourceSettings, out: Path, shared: Shared) -> None:
        self._settings, self._out, self._shared = settings, out, shared
        self.failures = 0

    def run(self) -> None:
        settings, shared = self._settings, self._shared
        assert isinstance(settings.source, Path)
        cameras = recordings(settings.source, settings, self._out)
        for part, name in camera_names(settings.name, cameras).items():
            monitor, footage = (
                make_monitor(name, settings, part, shared.detector),
                Footage(shared.store.alarms),
            )
            for frame, look in self._looks(name, cameras[part]):
                events = with_bearings(monitor.replay(look, frame.source), frame, look, settings, part)
                pictures = footage.add(frame, Moment(look.seconds, look.seconds), look.view, events)
                if events:
                    shared.dispatcher.report(events, None, pictures)

    def _looks(self, name: str, recording: Recording) -> Iterator[tuple[Frame, Look]]:
        """Frames are remembered in order, and searched on several cores at once."""
        detector, work = self._shared.detector, self._shared.workers.submit
        camera = detector.camera()

        def remember(frame: Frame) -> Sighting:
            return camera.remember(frame.scaled(detector), frame.arrived)

        def sightings() -> Iterator[tuple[Frame, Sighting]]:
            for item in recording:
                if self._shared.vitals.stop.is_set():
                    return
                try:
                    if isinstance(item, Failure):
                        raise UserError(item.reason)
                    yield item, work(remember, item).result()
                except UserError as error:
                    log.error("%s: %s", name, error)
                    self.failures += 1

        return map_ahead(lambda seen: (seen[0], work(camera.find, seen[1]).result()), sightings(), ahead=1)

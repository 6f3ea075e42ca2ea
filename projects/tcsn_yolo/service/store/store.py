"""The store's parts, opened and closed together."""

from pathlib import Path

from tcsn_yolo.service.store.alarms import Alarms
from tcsn_yolo.service.store.cameras import Cameras
from tcsn_yolo.service.store.database import Database
from tcsn_yolo.service.store.review import Review
from tcsn_yolo.service.store.writer import Writer
from tcsn_yolo.service.vitals import Vitals

_CLOSING_SECONDS = 20


class Store:
    def __init__(self, folder: Path, keep_mb: float, vitals: Vitals) -> None:
        self.database = Database(folder, vitals)
        self._writer = Writer(folder, vitals)
        self.review = Review(self.database, vitals)
        self.alarms = Alarms(folder, keep_mb * 1e6, self.review, self._writer, vitals)
        self.cameras = Cameras(folder, self.database, self._writer)

    def close(self) -> None:
        self._writer.close(_CLOSING_SECONDS)
        self.database.close(_CLOSING_SECONDS)

"""A camera at one moment, as the page shows it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tcsn_yolo.alarms.events import Corners, Status
from tcsn_yolo.inference.look import Look
from tcsn_yolo.service.store.cameras import Kept


class Glance(NamedTuple):
    id: str
    name: str
    status: Status
    has_alarm: bool
    reason: str
    kept: Sequence[Kept]
    """Its frames in the store, oldest first."""
    looks: Mapping[str, Look]
    """For each view, where its latest frame in the store lay."""
    masks: Sequence[Corners]
    view_masks: Mapping[str, Sequence[Corners]]
    """Like `masks`, from the site file."""

    def picture(self, view: str) -> Path | None:
        """The view's latest frame that has reached the disk."""
        files = (kept.content for kept in reversed(self.kept) if kept.view == view)
        return next((file for file in files if isinstance(file, Path) and file.is_file()), None)

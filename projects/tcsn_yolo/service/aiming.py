"""Giving a camera's alarms their bearings."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tcsn_yolo.alarms.events import Alarm, Event
from tcsn_yolo.inference.look import Look
from tcsn_yolo.service.settings import SourceSettings
from tcsn_yolo.service.sources.frames import Frame, Part

log = logging.getLogger(__name__)


def with_bearings(
    events: Sequence[Event], frame: Frame, look: Look, settings: SourceSettings, part: Part
) -> list[Event]:
    return [
        _aimed(event, frame, look, settings, part)
        if settings.outlooks and isinstance(event, Alarm)
        else event
        for event in events
    ]


def _aimed(alarm: Alarm, frame: Frame, look: Look, settings: SourceSettings, part: Part) -> Alarm:
    # One heading cannot be right for all of a folder's cameras.
    is_alone = alarm.camera == settings.name
    fitting = [
        outlook
        for outlook in settings.outlooks
        if outlook.view in (None, alarm.view)
        and (outlook.camera in (str(part), *part) if outlook.camera else outlook.view or is_alone)
    ]
    if not fitting:
        log.warning("%s has no heading under `views` for %s, so no bearing", alarm.camera, alarm.view)
        return alarm
    outlook = max(fitting, key=lambda one: one.view is not None)
    # As with masks, a view's heading stays with the land when a preset returns a little off.
    to_view = np.reshape(look.to_view, (2, 3)) if outlook.view else np.eye(2, 3)
    left, top, right, bottom = alarm.box
    edges = to_view[0] @ [[left, right], [(top + bottom) / 2] * 2, [1, 1]]
    ray = outlook.aim.ray(*(edges / frame.pixels().shape[1]).tolist())
    bearing, error = round(ray.bearing, 2) % 360, round(ray.error, 2)
    return replace(alarm, camera_position=ray.start, bearing=bearing, bearing_error=error)

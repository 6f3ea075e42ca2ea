"""Which alarms of different cameras show one fire, and where it is."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tcsn_yolo.alarms.bearings import Fix, Ray, cross
from tcsn_yolo.alarms.events import LONGEST_VIDEO, Alarm, Cleared, Located, make_id

SAME_TIME_SECONDS = 1800.0
MOST_ALARMS = 1000


@dataclass
class _Sighting:
    id: str
    camera: str
    time: float
    ray: Ray
    cleared: float = math.inf
    fire: _Fire | None = None

    def is_simultaneous(self, other: _Sighting) -> bool:
        is_near = abs(self.time - other.time) <= SAME_TIME_SECONDS
        return is_near and max(self.time, other.time) <= min(self.cleared, other.cleared)


class _Fire(NamedTuple):
    id: str
    sightings: Sequence[_Sighting]
    fix: Fix


class Locator:
    """Takes all cameras' events in their JSON form, so that stored ones can bring it up to date."""

    def __init__(self) -> None:
        self._sightings: dict[str, _Sighting] = {}

    def add(self, message: Mapping[str, Any]) -> Located | None:
        if message["event"] == Cleared.kind and message["id"] in self._sightings:
            self._sightings[message["id"]].cleared = message["time"]
        if message["event"] != Alarm.kind or "bearing" not in message or message["time"] < LONGEST_VIDEO:
            return None
        ray = Ray(tuple(message["camera_position"]), message["bearing"], message["bearing_error"])
        new = _Sighting(message["id"], message["camera"], message["time"], ray)
        fire = next(self._fires_with(new), None)
        self._sightings[new.id] = new
        if len(self._sightings) > MOST_ALARMS:
            del self._sightings[next(iter(self._sightings))]
        if fire is None:
            return None
        for sighting in fire.sightings:
            sighting.fire = fire
        return _event(fire)

    def _fires_with(self, new: _Sighting) -> Iterator[_Fire]:
        """The likeliest first: a known fire on its bearing, a lone alarm, and then any other."""
        others = [other for other in self._sightings.values() if other.is_simultaneous(new)]
        others.sort(key=lambda other: (other.fire is not None, abs(other.time - new.time)))
        for fire in {other.fire.id: other.fire for other in others if other.fire}.values():
            group = [
                *(old for old in fire.sightings if old.camera != new.camera and old.cleared >= new.time),
                new,
            ]
            if fire.fix.lies_on(new.ray) and (fix := cross([sighting.ray for sighting in group])):
                yield _Fire(fire.id, group, fix)
        for other in others:
            if fix := cross([other.ray, new.ray]):
                yield _Fire(make_id(*sorted([other.id, new.id])), [other, new], fix)


def _event(fire: _Fire) -> Located:
    sightings = sorted(fire.sightings, key=lambda sighting: (sighting.time, sighting.id))
    latitude, longitude = (round(degrees, 5) for degrees in fire.fix.position)
    return Located(
        camera=sightings[-1].camera,
        time=sightings[-1].time,
        id=make_id(*(sighting.id for sighting in sightings)),
        fire=fire.id,
        alarms=tuple(sighting.id for sighting in sightings),
        cameras=tuple(sighting.camera for sighting in sightings),
        position=(latitude, longitude),
        radius_m=round(fire.fix.radius),
        map=f"https://www.openstreetmap.org/?mlat={latitude:.5f}&mlon={longitude:.5f}&zoom=13",
    )

"""From a box to a bearing, and from bearings to a place on WGS 84. Angles are degrees from true north."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from tcsn_yolo.alarms.events import Position

HEADING_ERROR = 1.0
NARROWEST_CROSSING = 10.0
NEAREST_METRES, FARTHEST_METRES = 200.0, 80_000.0
_PANORAMA = 180.0
_RADIUS, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669437999014
# In two dimensions, 95% of errors lie within this many standard deviations.
_SIGMAS_95 = 2.448
_STEPS = 5


class Ray(NamedTuple):
    start: Position
    bearing: float
    error: float
    """The bearing's standard deviation."""


class Aim(NamedTuple):
    """Where a level camera stands and looks."""

    position: Position
    heading: float
    """Of the frame's middle."""
    field_of_view: float
    """From the frame's left edge to its right."""
    heading_error: float = HEADING_ERROR

    def ray(self, left: float, right: float) -> Ray:
        """To something between these shares of the frame's width. Its foot may be anywhere between them."""
        first, last = self._angle(left), self._angle(right)
        error = math.hypot(self.heading_error, (last - first) / math.sqrt(12))
        return Ray(self.position, (self.heading + (first + last) / 2) % 360, error)

    def _angle(self, share: float) -> float:
        if self.field_of_view >= _PANORAMA:
            return (share - 0.5) * self.field_of_view
        return math.degrees(math.atan((2 * share - 1) * math.tan(math.radians(self.field_of_view / 2))))


class Fix(NamedTuple):
    position: Position
    radius: float
    """Metres: the longer half-axis of the ellipse that holds the place 19 times in 20."""

    def lies_on(self, ray: Ray) -> bool:
        along, across = _along_and_across(ray, self.position)
        spread = math.hypot(along * math.radians(ray.error), self.radius / _SIGMAS_95)
        return NEAREST_METRES <= along <= FARTHEST_METRES and abs(across) <= 3 * spread


def cross(rays: Sequence[Ray]) -> Fix | None:
    """The place that fits the rays best. None if they run nearly parallel, or meet out of sight."""
    position, distances = rays[0].start, [1.0] * len(rays)
    for _ in range(_STEPS):
        directions = [_direction_at(ray, position) for ray in rays]
        widest = max((abs(math.sin(one - other)) for one, other in combinations(directions, 2)), default=0)
        if widest < math.sin(math.radians(NARROWEST_CROSSING)):
            return None
        # Weighted least squares for a step to the east (e) and north (n).
        ee = en = nn = pull_e = pull_n = 0.0
        for ray, direction, distance in zip(rays, directions, distances, strict=True):
            weight, across = (distance * math.radians(ray.error)) ** -2, _along_and_across(ray, position)[1]
            e, n = math.cos(direction), -math.sin(direction)
            ee, en, nn = ee + weight * e * e, en + weight * e * n, nn + weight * n * n
            pull_e, pull_n = pull_e - weight * e * across, pull_n - weight * n * across
        determinant = ee * nn - en * en
        east, north = (nn * pull_e - en * pull_n) / determinant, (ee * pull_n - en * pull_e) / determinant
        # Rays from the other side of the Earth cross here too.
        if max(math.dist(_in_space(ray.start), _in_space(position)) for ray in rays) > 2 * FARTHEST_METRES:
            return None
        position = _moved(position, east, north)
        along = [_along_and_across(ray, position)[0] for ray in rays]
        distances = [max(distance, NEAREST_METRES) for distance in along]
    if not all(NEAREST_METRES <= distance <= FARTHEST_METRES for distance in along):
        return None
    weakest = (ee + nn) / 2 - math.hypot((ee - nn) / 2, en)
    return Fix(position, _SIGMAS_95 / math.sqrt(weakest))


def _direction_at(ray: Ray, position: Position) -> float:
    """In radians. Meridians converge, so a straight line's bearing changes along it."""
    eastwards = (position[1] - ray.start[1] + 180) % 360 - 180
    return math.radians(ray.bearing + eastwards * math.sin(math.radians(position[0])))


def _along_and_across(ray: Ray, position: Position) -> tuple[float, float]:
    """Metres ahead of the ray's start, and to its right."""
    x, y, z = (end - start for end, start in zip(_in_space(position), _in_space(ray.start), strict=True))
    latitude, longitude, bearing = map(math.radians, (*ray.start, ray.bearing))
    east = y * math.cos(longitude) - x * math.sin(longitude)
    north = z * math.cos(latitude) - (x * math.cos(longitude) + y * math.sin(longitude)) * math.sin(latitude)
    sine, cosine = math.sin(bearing), math.cos(bearing)
    return east * sine + north * cosine, east * cosine - north * sine


def _in_space(position: Position) -> tuple[float, float, float]:
    latitude, longitude = map(math.radians, position)
    radius = _RADIUS / math.sqrt(1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2)
    from_axis, height = radius * math.cos(latitude), radius * (1 - _ECCENTRICITY_SQUARED) * math.sin(latitude)
    return from_axis * math.cos(longitude), from_axis * math.sin(longitude), height


def _moved(position: Position, east: float, north: float) -> Position:
    """Only roughly, as the next step corrects it."""
    latitude, longitude = position
    longitude += math.degrees(east / _RADIUS / math.cos(math.radians(latitude)))
    return latitude + math.degrees(north / _RADIUS), (longitude + 180) % 360 - 180

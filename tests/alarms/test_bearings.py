"""Bearings and their crossings, against geodesics that are integrated step by step."""

import math

import numpy as np
import pytest

from tcsn_yolo.alarms.bearings import Aim, Ray, cross
from tcsn_yolo.alarms.fires import Locator

A, FLATTENING = 6_378_137.0, 1 / 298.257223563
E2 = FLATTENING * (2 - FLATTENING)
FIRE, NOON = (32.9, -116.6), 1.6e9


def radii(latitude):
    """Of the meridian, and of the circle of latitude."""
    root = math.sqrt(1 - E2 * math.sin(latitude) ** 2)
    return A * (1 - E2) / root**3, A / root * math.cos(latitude)


def station(fire, direction, metres, error=1.0):
    """A camera that lies in this direction from the fire, and its exact bearing back to it."""

    def slope(latitude, _, azimuth):
        meridian, circle = radii(latitude)
        east = math.sin(azimuth) / circle
        return np.array([math.cos(azimuth) / meridian, east, east * math.sin(latitude)])

    state, step = np.radians([*fire, direction]), metres / 20
    for _ in range(20):
        state = state + step * slope(*state + step / 2 * slope(*state))
    latitude, longitude, azimuth = np.degrees(state).tolist()
    return Ray((latitude, (longitude + 180) % 360 - 180), (azimuth + 180) % 360, error)


def metres_between(one, other):
    meridian, circle = radii(math.radians(one[0]))
    east = (other[1] - one[1] + 180) % 360 - 180
    return math.hypot(meridian * math.radians(other[0] - one[0]), circle * math.radians(east))


def alarm(name, ray, minute=0, number=0):
    where = {"camera_position": list(ray.start), "bearing": round(ray.bearing, 2), "bearing_error": ray.error}
    return {"event": "alarm", "camera": name, "id": f"{name}{number}", "time": NOON + 60 * minute, **where}


@pytest.mark.parametrize("fire", [FIRE, (-37.5, 145.0), (0.0, 0.0), (69.0, 179.99), (-84.0, -179.99)])
def test_crossed_bearings_are_within_a_thousandth_of_the_range(fire):
    rng = np.random.default_rng(0)
    # The first cameras look across north.
    for direction in [179.9, 180.0, 180.1, *rng.uniform(0, 360, 40)]:
        turn, ranges = rng.choice([-1, 1]) * rng.uniform(10.1, 169.9), rng.uniform(1000, 79_000, 2)
        fix = cross([station(fire, direction, ranges[0]), station(fire, direction + turn, ranges[1])])
        assert metres_between(fire, fix.position) < 0.001 * min(ranges)


@pytest.mark.parametrize("turn", [0, 0.001, 5, -9.5, 175, 180])
def test_nearly_parallel_bearings_give_no_position(turn):
    assert cross([station(FIRE, 178, 9000), station(FIRE, 178 + turn, 14_000)]) is None


def test_bearings_that_meet_behind_a_camera_at_its_mast_or_out_of_sight_give_no_position():
    near, other = station(FIRE, 0, 9000), station(FIRE, 90, 9000)
    assert cross([near, other._replace(bearing=other.bearing + 180)]) is None
    assert cross([near, near._replace(bearing=90)]) is None
    assert cross([near, station(FIRE, 90, 90_000)]) is None
    assert cross([near, station((-FIRE[0], FIRE[1] + 180), 90, 9000)]) is None


@pytest.mark.parametrize("directions", [(0, 25), (0, 90), (0, 100, 230)])
def test_the_radius_holds_the_fire_at_least_19_times_in_20_and_is_no_wider_than_it_must_be(directions):
    rng = np.random.default_rng(1)
    exact = [station(FIRE, direction, 8000 + 40 * direction) for direction in directions]
    fixes = [cross([ray._replace(bearing=rng.normal(ray.bearing)) for ray in exact]) for _ in range(1000)]
    shares = [metres_between(FIRE, fix.position) / fix.radius for fix in fixes]
    assert 0.75 < np.quantile(shares, 0.95) < 1.03


@pytest.mark.parametrize("heading", [0, 10, 350, 360])
@pytest.mark.parametrize("off_axis", [-44, -20, 0, 30])
def test_a_bearing_undoes_the_projection_of_a_lens_or_a_panorama(heading, off_axis):
    for field, share in ((90, 0.5 + math.tan(math.radians(off_axis)) / 2), (360, 0.5 + off_axis / 360)):
        bearing = Aim(FIRE, heading, field).ray(share, share).bearing
        assert 0 <= bearing <= 360 and abs((bearing - heading - off_axis + 180) % 360 - 180) < 1e-9


def test_a_wide_plume_has_a_less_certain_bearing():
    aim = Aim(FIRE, 0, 360, heading_error=2)
    assert aim.ray(0.5, 0.5).error == 2
    assert aim.ray(0.45, 0.55).error == pytest.approx(math.hypot(2, np.linspace(-18, 18, 10**5).std()), 1e-4)


def test_a_third_camera_improves_the_same_fire_and_another_fire_stays_apart():
    locator, elsewhere = Locator(), (33.0, -116.3)
    assert locator.add(alarm("a", station(FIRE, 0, 9000))) is None
    first = locator.add(alarm("b", station(FIRE, 30, 12_000), 4))
    second = locator.add(alarm("c", station(FIRE, 120, 7000), 9))
    assert (second.fire, second.cameras, second.alarms) == (first.fire, ("a", "b", "c"), ("a0", "b0", "c0"))
    assert second.id != first.id and second.radius_m < first.radius_m / 2
    assert metres_between(FIRE, second.position) < 5
    locator.add(alarm("d", station(elsewhere, 200, 5000), 10))
    other = locator.add(alarm("e", station(elsewhere, 290, 5000), 11))
    assert other.fire != first.fire and metres_between(elsewhere, other.position) < 5


def test_an_alarm_that_was_dismissed_no_longer_counts_towards_a_position():
    locator = Locator()
    locator.add(alarm("a", station(FIRE, 0, 9000)))
    locator.add(alarm("b", station(FIRE, 90, 9000), 1))
    locator.add({"event": "cleared", "id": "a0", "time": NOON + 120})
    assert locator.add(alarm("c", station(FIRE, 200, 9000), 3)).cameras == ("b", "c")


def test_a_false_alarm_that_crossed_first_does_not_keep_the_fire_from_its_position():
    locator, true = Locator(), station(FIRE, 0, 9000)
    locator.add(alarm("a", true._replace(bearing=160)))
    ghost = locator.add(alarm("b", station(FIRE, 90, 9000), 1))
    fire = locator.add(alarm("a", true, 2, number=1))
    assert fire.fire != ghost.fire and metres_between(FIRE, fire.position) < 5


@pytest.mark.parametrize(
    ("minute", "end", "is_located"),
    [
        (29, None, True),
        (-29, None, True),
        (31, None, False),
        (20, "lost_sight", True),
        (20, "cleared", False),
    ],
)
def test_only_alarms_of_about_the_same_time_are_crossed(minute, end, is_located):
    locator = Locator()
    locator.add(alarm("a", station(FIRE, 0, 9000)))
    locator.add({"event": end or "camera_up", "id": "a0", "time": NOON + 900})
    assert bool(locator.add(alarm("b", station(FIRE, 90, 9000), minute))) == is_located

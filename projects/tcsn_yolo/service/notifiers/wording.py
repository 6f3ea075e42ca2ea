"""An event in plain words, for people."""

from datetime import datetime, timedelta, tzinfo

from tcsn_yolo.alarms.events import LONGEST_VIDEO, Located
from tcsn_yolo.service.notifiers.base import Message

_SENTENCES = {
    "alarm": "ALARM: {camera} sees {label}",
    "located": "The bearings from {cameras} cross at {position}",
    "cleared": "{camera} no longer sees {label}",
    "lost_sight": "{camera} has lost sight of the {label}, which may still be there",
    "camera_up": "{camera} is watching again",
    "camera_dark": "{camera} is dark",
    "camera_blind": "{camera} is blind",
    "camera_down": "{camera} is down",
    "overloaded": "The watch is overloaded",
    "overload_ended": "The watch keeps up again",
    "test": "This is a test of the smoke watch",
}
_LONGEST_TEXT = 1000
_LOOKALIKES = str.maketrans("<>@[]*`~|\\", "‹›＠［］∗ˋ∼∣∖")
_DIRECTIONS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def describe(message: Message) -> str:
    """In one line."""
    link = f" {message['map']}" if "map" in message else ""
    reason = f": {message['reason']}" if "reason" in message else ""
    return f"{headline(message)}{reason} ({_when(message)}){link}"


def headline(message: Message) -> str:
    facts = {"label": "smoke", **message}
    if message["event"] == Located.kind:
        *others, last = message["cameras"]
        facts |= {"cameras": f"{', '.join(others)} and {last}", "position": describe_position(message)}
    if "verdict" in message:
        return f"The alarm of {message['camera']} was dismissed: {message['verdict'].replace('_', ' ')}"
    bearing = f" {describe_bearing(message['bearing'])}" if "bearing" in message else ""
    return _SENTENCES.get(message["event"], "{camera}: {event}").format_map(facts) + bearing


def details(message: Message) -> list[str]:
    """The lines under the headline."""
    return [line for line in (message.get("reason"), _when(message), message.get("map")) if line]


def as_text(words: str) -> str:
    """So that no name becomes a mention, a link or markup. Escapes will not do: Apprise undoes Slack's."""
    shown = (letter if letter.isprintable() else " " for letter in words[:_LONGEST_TEXT])
    return "".join(shown).translate(_LOOKALIKES)


def _when(message: Message) -> str:
    return message.get("local_time") or local_time(message["time"])


def describe_bearing(bearing: float) -> str:
    return f"to the {_DIRECTIONS[round(bearing / 45) % 8]}, bearing {round(bearing) % 360}°"


def describe_position(located: Message) -> str:
    latitude, longitude = located["position"]
    return f"{latitude:.4f}, {longitude:.4f}, give or take {max(0.1, located['radius_m'] / 1000):.1f} km"


def local_time(seconds: float, zone: tzinfo | None = None) -> str:
    """None is this machine's zone."""
    if seconds < LONGEST_VIDEO:
        return f"at {timedelta(seconds=round(seconds))}"
    return f"{datetime.fromtimestamp(seconds).astimezone(zone):%Y-%m-%d %H:%M %Z}"

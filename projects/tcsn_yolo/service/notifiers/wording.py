"""An event in a sentence, for people."""

from datetime import datetime, timedelta

from tcsn_yolo.service.notifiers.base import Message

# A video's times count from its start.
_LONGEST_VIDEO = 1e8
_SENTENCES = {
    "alarm": "ALARM: {camera} sees {label}",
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


def describe(message: Message) -> str:
    sentence = _SENTENCES.get(message["event"], "{camera}: {event}").format_map({"label": "smoke", **message})
    reason = f": {message['reason']}" if "reason" in message else ""
    return f"{sentence}{reason} ({_when(message['time'])})"


def _when(seconds: float) -> str:
    if seconds < _LONGEST_VIDEO:
        return f"at {timedelta(seconds=round(seconds))}"
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M %Z}"

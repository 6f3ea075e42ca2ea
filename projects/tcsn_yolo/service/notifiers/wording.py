"""An event in a sentence, for people."""

from datetime import datetime

from tcsn_yolo.service.notifiers.base import Message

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
    return f"{sentence}{reason} ({datetime.fromtimestamp(message['time']).astimezone():%Y-%m-%d %H:%M %Z})"

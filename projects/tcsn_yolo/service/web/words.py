"""How the templates say times, places and counts."""

from collections.abc import Callable
from typing import Any

from tcsn_yolo.alarms.events import LONGEST_VIDEO
from tcsn_yolo.service.notifiers.wording import describe_bearing, describe_position, local_time
from tcsn_yolo.service.settings import Settings


def filters(settings: Settings) -> dict[str, Callable[..., Any]]:
    return {
        "when": lambda seconds, event: local_time(seconds, settings.zone_of(event["camera"])),
        "ago": ago,
        "offset": offset,
        "counted": counted,
        "bearing": describe_bearing,
        "position": describe_position,
    }


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}" if count else ""


def ago(seconds: float, now: float) -> str:
    if seconds < LONGEST_VIDEO:
        return ""
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if now - seconds >= length:
            return f"{counted(int((now - seconds) / length), unit)} ago"
    return "just now"


def offset(seconds: float) -> str:
    """From an alarm."""
    minutes = counted(abs(round(seconds / 60)), "minute")
    return f"{minutes} {'before' if seconds < 0 else 'after'}" if minutes else "At the alarm"

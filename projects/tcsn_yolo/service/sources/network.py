"""Cameras at an address: when to connect, and when to leave one alone."""

import threading
import time
from collections.abc import Generator, Iterator

from tcsn_yolo.service.addresses import Address, LoginRefused, Unreachable
from tcsn_yolo.service.sources import rtsp, web
from tcsn_yolo.service.sources.frames import Failure, Frame

# Hikvision cameras lock an address out after five failed logins in half an hour.
LOGIN_WAITS = (60.0, 300.0, 900.0, 1800.0)
_LONGEST_RETRY = 10.0


def connect(address: Address, interval: float) -> Generator[Frame]:
    """The frames of one connection: at least one, or else it raises Unreachable."""
    return (rtsp.frames if address.scheme.startswith("rtsp") else web.frames)(address, interval)


def live_frames(address: Address, interval: float, stop: threading.Event) -> Iterator[Frame | Failure]:
    retry, refusals = min(interval, _LONGEST_RETRY), 0
    while not stop.is_set():
        due = time.monotonic() + interval
        try:
            for frame in connect(address, interval):
                if frame.is_streamed:
                    due = time.monotonic() + retry
                refusals = 0
                yield frame
                if stop.is_set():
                    return
        except LoginRefused as error:
            due = time.monotonic() + LOGIN_WAITS[min(refusals, len(LOGIN_WAITS) - 1)]
            refusals += 1
            # Each look that is not even tried is a failure too.
            while time.monotonic() < due and not stop.is_set():
                yield Failure(str(error))
                stop.wait(retry)
        except Unreachable as error:
            due = time.monotonic() + retry
            yield Failure(str(error))
        except Exception as error:
            # One camera's odd stream must not end the watch of the others.
            due = time.monotonic() + retry
            yield Failure(f"its answer cannot be understood ({type(error).__name__})")
        stop.wait(due - time.monotonic())

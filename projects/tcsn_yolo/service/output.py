"""Standard output and the log. Either may be full, closed or never read, and neither may stop a camera."""

import io
import logging
import os
import queue
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from tcsn_yolo.passwords import hide_passwords
from tcsn_yolo.service.vitals import Vitals

_MOST_WAITING_LINES = 1000
_CLOSING_SECONDS = 2
_PART = "The log"


class LineWriter:
    """Writes past Python's buffer, whose lock would keep a process with a blocked stream from ending."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self._is_cut = False

    def write(self, line: str) -> None:
        if self._stream is None:
            raise OSError("it is closed")
        try:
            descriptor = self._stream.fileno()
        except io.UnsupportedOperation:
            self._stream.write(line + "\n")
            return
        # What a full disk left of the last line must not spoil this one.
        rest = ("\n" * self._is_cut + line + "\n").encode(errors="backslashreplace")
        while rest:
            rest = rest[os.write(descriptor, rest) :]
            self._is_cut = bool(rest)


class _Handler(logging.Handler):
    def __init__(self, vitals: Vitals) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        self.lines: queue.Queue[str | None] = queue.Queue(_MOST_WAITING_LINES)
        self._vitals = vitals
        self._writer = LineWriter(sys.stderr)

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self.lines.put_nowait(hide_passwords(self.format(record)))

    def run(self) -> None:
        while (line := self.lines.get()) is not None:
            try:
                with self._vitals.task(_PART):
                    self._writer.write(line)
            except OSError as error:
                self._vitals.fails(_PART, error)
            else:
                self._vitals.works(_PART)


@contextmanager
def logging_to_stderr(vitals: Vitals) -> Iterator[None]:
    """The package's log only: that of httpx would show whole addresses."""
    logger, handler = logging.getLogger("tcsn_yolo"), _Handler(vitals)
    before = logger.handlers, logger.level, logger.propagate
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    thread = vitals.start(handler.run)
    try:
        yield
    finally:
        logger.handlers, level, logger.propagate = before
        logger.setLevel(level)
        with suppress(queue.Full):
            handler.lines.put_nowait(None)
        thread.join(_CLOSING_SECONDS)

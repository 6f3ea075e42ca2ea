"""Events as JSON lines on standard output."""

import json
import sys

from tcsn_yolo.service.notifiers.base import Message, Notifier, NotSent
from tcsn_yolo.service.output import LineWriter


class Lines(Notifier):
    name = "Standard output"

    def __init__(self, is_stored: bool) -> None:
        self.key = "stdout:" if is_stored else None
        self._writer = LineWriter(sys.stdout)

    def send(self, message: Message) -> None:
        try:
            self._writer.write(json.dumps(message))
        except OSError as error:
            raise NotSent(error) from None

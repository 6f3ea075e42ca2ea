"""Posting events in order, from a folder that outlives the process."""

import json
import sys
import threading
import time
import uuid
from pathlib import Path

from tcsn_yolo.files import write_text
from tcsn_yolo.service.addresses import Address, RequestError

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30.0
_CLOSING_SECONDS = 10
# These refuse the event itself, which would then hold up all later ones for ever.
_REFUSALS = (400, 413, 415, 422)


class Webhook:
    """Delivers each event at least once; its `id` tells a repeat. Use it as a context manager."""

    def __init__(self, address: Address, outbox: Path) -> None:
        self.address = address
        self.outbox = outbox
        outbox.mkdir(parents=True, exist_ok=True)
        self._unsaved: dict[Path, str] = {}
        # Numbers go on from the waiting events, whatever the clock has done since.
        self._number = max((int(path.name[:12]) for path in self._waiting()), default=0)
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "Webhook":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(_CLOSING_SECONDS)
        if waiting := len(self._waiting()):
            print(f"{waiting} events wait in {self.outbox}, and go out at the next start.", file=sys.stderr)

    def send(self, event: dict) -> None:
        self._number += 1
        name = uuid.uuid4().hex
        path, text = self.outbox / f"{self._number:012}-{name}.json", json.dumps({**event, "id": name})
        try:
            write_text(path, text)
        except OSError as error:
            # A full disk must not silence the alarm.
            print(f"An event will not survive a restart: {error}", file=sys.stderr)
            self._unsaved[path] = text
        self._wake.set()

    def _waiting(self) -> list[Path]:
        return sorted([*self.outbox.glob("[0-9]" * 12 + "-*.json"), *self._unsaved])

    def _run(self) -> None:
        wait: float | None = None
        while True:
            self._wake.clear()
            is_last_try = self._closing
            try:
                for path in self._waiting():
                    self._deliver(path)
                wait = None
            except (RequestError, OSError) as error:
                if wait is None:
                    print(
                        f"{time.ctime()}: the webhook {self.address} fails ({error}); retrying.",
                        file=sys.stderr,
                    )
                wait = min(2 * wait, _LONGEST_WAIT) if wait else _FIRST_WAIT
            if is_last_try:
                return
            self._wake.wait(wait)

    def _deliver(self, path: Path) -> None:
        text = self._unsaved.get(path) or path.read_text(encoding="utf-8")
        try:
            self.address.post_json(text.encode())
        except RequestError as error:
            if error.status not in _REFUSALS:
                raise
            print(f"The webhook {self.address} refused an event ({error}): {text}", file=sys.stderr)
            if path not in self._unsaved:
                path.replace(path.with_name(f"refused-{path.name}"))
        if not self._unsaved.pop(path, None):
            path.unlink(missing_ok=True)

"""Events as JSON posts."""

import hashlib
import html

from tcsn_yolo.service import requests
from tcsn_yolo.service.addresses import Address, Unreachable
from tcsn_yolo.service.notifiers.base import Message, Notifier, NotSent, Refused
from tcsn_yolo.service.notifiers.wording import as_text, describe

KIND = "webhook"
_REFUSALS = (400, 413, 415, 422)


class Webhook(Notifier):
    def __init__(self, address: Address, number: int) -> None:
        self._address = address
        self.name = f"Webhook {number} at {address}"
        # The address is a secret, and a new password makes no new receiver.
        self.key = f"{KIND}:{hashlib.sha256(str(address.url).encode()).hexdigest()[:16]}"

    def send(self, message: Message) -> None:
        words = as_text(describe(message))
        # Slack needs `text` and Discord `content`.
        chat = {"text": html.escape(words, quote=False), "content": words, "allowed_mentions": {"parse": []}}
        try:
            requests.post(self._address, {**message, **chat})
        except requests.BadStatus as error:
            raise (
                Refused(str(error)) if error.status in _REFUSALS else NotSent(error, error.retry_after)
            ) from None
        except Unreachable as error:
            raise NotSent(error) from None

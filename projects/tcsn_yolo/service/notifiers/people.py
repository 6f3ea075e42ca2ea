"""Words and a picture for people, through Apprise."""

import hashlib
import ipaddress
import logging
import os
import re
import urllib.request

import apprise
import numpy as np
from apprise.attachment.memory import AttachMemory

from tcsn_yolo.errors import UserError
from tcsn_yolo.service.addresses import TIMEOUT_SECONDS, AppriseAddress
from tcsn_yolo.service.notifiers.base import Message, Notifier, NotSent, read_picture
from tcsn_yolo.service.notifiers.wording import as_text, details, headline
from tcsn_yolo.service.patience import within
from tcsn_yolo.service.sources.frames import to_jpeg
from tcsn_yolo.synthetic.landscapes import make_landscape

DEADLINE_SECONDS = 50.0
_KINDS = {
    **dict.fromkeys(("alarm", "located"), apprise.NotifyType.FAILURE),
    **dict.fromkeys(("lost_sight", "camera_blind", "camera_down", "overloaded"), apprise.NotifyType.WARNING),
}
_DUSK_AND_DAWN = (("watching", "dark"), ("dark", "watching"))
_LOCAL_NAME = re.compile(r"[\w-]+|.+\.(?:local|lan|internal|home\.arpa)")

log = logging.getLogger(__name__)
# Apprise's own log quotes topics and tokens.
logging.getLogger("apprise").propagate = False


class People(Notifier):
    def __init__(self, address: AppriseAddress, number: int) -> None:
        # Its own time limit would share threads between receivers, and keep the process from ending.
        asset = apprise.AppriseAsset(
            app_id="tcsn-yolo",
            app_desc="Smoke watch",
            image_url_mask="",
            image_url_logo="",
            service_timeout=0,
        )
        service = apprise.Apprise.instantiate(address.secret, asset)
        if service is None:
            raise UserError(
                f"Apprise cannot use the address of receiver {number} ({address}). "
                "See https://appriseit.com/services for its form, or use --webhook for plain JSON."
            )
        self.name = f"Receiver {number} ({service.service_name})"
        # A retry for one recipient would send to the others again, and hold up their later alarms.
        if len(service) > service.retry + 1:
            raise UserError(f"{self.name} has several recipients. Give each an address of its own.")
        # Any part of the address may be a weak password, so the hash is a slow one.
        digest = hashlib.pbkdf2_hmac("sha256", os.fsencode(address.secret), b"tcsn-yolo", 50_000)
        self.key = f"notify:{digest.hex()[:16]}"
        service.socket_connect_timeout = max(service.socket_connect_timeout, TIMEOUT_SECONDS)
        service.socket_read_timeout = max(service.socket_read_timeout, TIMEOUT_SECONDS)
        _keep_from_proxy(service.host or "")
        self._takes_pictures, self._apprise = service.attachment_support, apprise.Apprise(service, asset)

    def wants(self, message: Message) -> bool:
        """Two messages a day from every camera would teach people to ignore them all."""
        return (message.get("was"), message.get("state")) not in _DUSK_AND_DAWN

    def send(self, message: Message) -> None:
        picture = read_picture(message) if self._takes_pictures else None
        if not self._tell(message, picture) and picture:
            log.warning("%s took an alarm's words, but not its picture", self.name)

    def test(self, message: Message) -> str:
        picture = to_jpeg(make_landscape(np.random.default_rng(0), 480, 640)[0])
        has_picture = self._tell(message, picture if self._takes_pictures else None)
        return f"it took a test message, {'with its' if has_picture else 'but no'} picture"

    def _tell(self, message: Message, picture: bytes | None) -> bool:
        """Whether the picture went too. One that is too large, or not allowed, must not hold up the words."""
        if picture and self._try(message, picture) is None:
            return True
        if failure := self._try(message, None):
            raise NotSent(failure)
        return False

    def _try(self, message: Message, picture: bytes | None) -> str | None:
        """Why it failed, in words of our own."""

        def notify() -> apprise.AppriseResult:
            return self._apprise.notify(
                title=as_text(headline(message)),
                body="\n".join(map(as_text, details(message))),
                body_format=apprise.NotifyFormat.TEXT,
                notify_type=_KINDS.get(message["event"], apprise.NotifyType.INFO),
                attach=AttachMemory(picture, "smoke.jpg", "image/jpeg") if picture else None,
            )

        try:
            result = within(DEADLINE_SECONDS, notify)
        except TimeoutError:
            return "it does not answer in time"
        if result:
            return None
        complaints = " ".join(entry.message for entry in result.logs())
        if status := re.search(r"error=([45]\d\d)(?:\d\d)?\b", complaints):
            return f"HTTP {status[1]}"
        if "connection error" in complaints.lower():
            return "no connection can be made, or it does not answer"
        return "Apprise cannot send to it; `apprise -vv -b test URL` tells why"


def _keep_from_proxy(host: str) -> None:
    """Apprise would hand it a local server's password. `host` may be a token, so it is not looked up."""
    try:
        is_local = not ipaddress.ip_address(host.strip("[]")).is_global
    except ValueError:
        is_local = bool(_LOCAL_NAME.fullmatch(host))
    proxies = urllib.request.getproxies_environment()
    if is_local and proxies.keys() - {"no"} and not urllib.request.proxy_bypass(host):
        os.environ["no_proxy"] = ",".join(filter(None, (proxies.get("no"), host.strip("[]"))))

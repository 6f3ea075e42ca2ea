"""Where the page listens, and its password."""

import ipaddress
import os
import re
from dataclasses import dataclass, field

from tcsn_yolo.errors import UserError

PASSWORD_VARIABLE = "TCSN_YOLO_WEB_PASSWORD"
# Guesses are not slowed down, as that would let anybody lock the operator out.
_SHORTEST_PASSWORD = 12
_ADDRESS = re.compile(r"(?:(?:(?P<name>[a-zA-Z\d.-]+)|\[(?P<six>[\da-fA-F:.]+)\]):)?(?P<port>[0-9]{1,5})")


@dataclass(frozen=True)
class PageAddress:
    host: str
    port: int
    password: str | None = field(repr=False)

    @classmethod
    def read(cls, text: str) -> PageAddress:
        """Takes `[HOST:]PORT`, and the password from the environment."""
        parts, password = _ADDRESS.fullmatch(text), os.environ.get(PASSWORD_VARIABLE) or None
        if not parts or int(parts["port"]) >= 2**16:
            raise UserError("The page's address is a port, as 8080, or a host and a port, as 0.0.0.0:8080.")
        host = parts["name"] or parts["six"] or "127.0.0.1"
        if not (password or is_loopback(host)):
            raise UserError(f"Other machines can reach a page on {host}, so set {PASSWORD_VARIABLE}.")
        if password and len(password) < _SHORTEST_PASSWORD:
            raise UserError(f"{PASSWORD_VARIABLE} needs {_SHORTEST_PASSWORD} characters or more.")
        return cls(host, int(parts["port"]), password)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

"""Network addresses, whose passwords must never be shown, and the certificates that they are trusted by."""

import ipaddress
import re
import socket
import ssl
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx2

from tcsn_yolo.errors import UserError

WEB_SCHEMES = ("http", "https")
CAMERA_SCHEMES = ("rtsp", "rtsps", *WEB_SCHEMES)
MQTT_SCHEMES = ("mqtt", "mqtts")
TIMEOUT_SECONDS = 15
# OpenSSL's X509_V_FLAG_NO_CHECK_TIME.
_IGNORE_DATES = 0x200000


class Unreachable(UserError):
    """A camera or receiver failed. The message is safe to show."""


class LoginRefused(Unreachable):
    """Trying again soon could make a camera lock this machine out."""

    def __init__(self, has_login: bool) -> None:
        super().__init__(
            "it refuses the user name or password" if has_login else "it wants a user name and password"
        )


class Address:
    """Only the scheme, host and port are ever shown: cameras also take passwords in the path and query.

    Args:
        certificate: A PEM file. The server must then show this certificate, or one signed with it.
    """

    def __init__(self, text: str, schemes: tuple[str, ...], certificate: Path | None = None) -> None:
        try:
            parts = urlsplit(text)
            self.host = parts.netloc.rpartition("@")[2]
            self.url = httpx2.URL(parts._replace(netloc=self.host).geturl())
            is_whole = bool((parts.hostname or "").encode("idna")) and parts.port != 0
        except ValueError, httpx2.InvalidURL:
            is_whole = False
        if not is_whole or text.count("@") != parts.netloc.count("@"):
            raise UserError(
                "An address cannot be read. Write / ? # and @ in its password or path as %2F %3F %23 and %40."
            )
        if parts.scheme not in schemes:
            raise UserError(f"An address must begin with {' or '.join(f'{name}://' for name in schemes)}.")
        self.scheme = parts.scheme
        self.secret = parts.scheme + text.strip()[len(parts.scheme) :]
        self.login = (
            None if parts.username is None else (unquote(parts.username), unquote(parts.password or ""))
        )
        self.certificate = certificate
        if certificate:
            if self.scheme not in ("https", "rtsps", "mqtts"):
                raise UserError(
                    f"A certificate is for https://, rtsps:// and mqtts:// addresses, not {self}."
                )
            self.tls()

    def __repr__(self) -> str:
        return f"{self.scheme}://{self.host}"

    def tls(self) -> ssl.SSLContext:
        return _tls(self.certificate)


class AppriseAddress:
    """Only the scheme is ever shown: some services have their token where the host would be."""

    def __init__(self, text: str) -> None:
        self.secret = text.strip()
        if not (start := re.match(r"\w{1,32}://", self.secret)):
            raise UserError("An address for messages must begin with its service, such as ntfys://.")
        self._start = start[0]

    def __repr__(self) -> str:
        return f"{self._start}…"


def read_receiver(text: str, certificate: Path | None = None) -> Address | AppriseAddress:
    """Takes what `--notify` does."""
    if text.strip().partition(":")[0].lower() in MQTT_SCHEMES:
        return Address(text, MQTT_SCHEMES, certificate)
    if certificate:
        raise UserError("Under `notify`, a certificate is for mqtts:// addresses only.")
    return AppriseAddress(text)


@cache
def _tls(certificate: Path | None) -> ssl.SSLContext:
    """Reading the system's certificates takes longer than finding smoke in a frame."""
    if certificate is None:
        return ssl.create_default_context()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(certificate)
    except OSError as error:
        reason = "it is not in PEM format" if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(f"The certificate {certificate} cannot be read: {reason}.") from None
    # A camera's own certificate seldom has its address in it, and is never renewed.
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _IGNORE_DATES
    return context


def is_public(host: str) -> bool | None:
    """Whether a host lies on the internet, or None if its name is unknown here."""
    try:
        return all(ipaddress.ip_address(found[4][0]).is_global for found in socket.getaddrinfo(host, None))
    except OSError, UnicodeError:
        return None


def explain(error: BaseException) -> Unreachable:
    """Why a connection failed, without the libraries' own messages, which may quote the address."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Unreachable(
                f"its certificate is not trusted ({cause.verify_message}); "
                "give its own as `certificate` in a site file"
            )
        if isinstance(cause, ssl.SSLError):
            return Unreachable(f"TLS failed ({cause.reason})")
        if isinstance(cause, TimeoutError | httpx2.TimeoutException):
            return Unreachable("it does not answer in time")
        if isinstance(cause, OSError) and cause.strerror:
            return Unreachable(cause.strerror)
        cause = cause.__cause__ or cause.__context__
    return Unreachable(f"its answer is cut short or cannot be understood ({type(error).__name__})")

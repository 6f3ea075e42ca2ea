"""Network addresses, whose passwords must never be shown, and requests to them."""

import http.client
import ssl
import time
import urllib.error
import urllib.request
from functools import cache
from urllib.parse import quote, unquote, urlsplit

from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import MAX_FILE_BYTES

_TIMEOUT_SECONDS = 15
_DEADLINE_SECONDS = 60


class RequestError(UserError):
    """Its message is safe to show. `status` is HTTP's, if there was an answer."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


@cache
def _tls() -> ssl.SSLContext:
    """Reading the certificates takes longer than finding smoke in a frame."""
    return ssl.create_default_context()


class Address:
    """Only the scheme, host and port are ever shown: cameras also take passwords in the path and query."""

    def __init__(self, text: str, schemes: tuple[str, ...]) -> None:
        try:
            self._parts = urlsplit(text)
            is_whole = bool(self._parts.hostname) and self._parts.port != 0
        except ValueError:
            is_whole = False
        if not is_whole or text.count("@") != self._parts.netloc.count("@"):
            raise UserError(
                "An address cannot be read. Write / ? # and @ in its password or path as %2F %3F %23 and %40."
            )
        if self._parts.scheme not in schemes:
            raise UserError(f"An address must begin with {' or '.join(f'{name}://' for name in schemes)}.")
        self.secret = text
        self.scheme = self._parts.scheme
        self.host = self._parts.netloc.rpartition("@")[2]

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}"

    def get(self) -> bytes:
        return self._request(None)

    def post_json(self, body: bytes) -> None:
        self._request(body)

    def _request(self, body: bytes | None) -> bytes:
        url = quote(self._parts._replace(netloc=self.host).geturl(), safe="%/:=&?~#+!$,;'@()*[]")
        headers = {"User-Agent": "tcsn-yolo", **({"Content-Type": "application/json"} if body else {})}
        deadline, content = time.monotonic() + _DEADLINE_SECONDS, bytearray()
        try:
            request = urllib.request.Request(url, body, headers)
            with self._opener(is_post=bool(body)).open(request, timeout=_TIMEOUT_SECONDS) as answer:
                if answer.headers.get_content_maintype() == "multipart":
                    raise RequestError("it sends a stream: give the camera's snapshot or RTSP address")
                while chunk := answer.read1(2**16):
                    content += chunk
                    if len(content) > MAX_FILE_BYTES or time.monotonic() > deadline:
                        raise RequestError("its answer is too large or too slow")
        except urllib.error.HTTPError as error:
            error.close()
            raise RequestError(f"HTTP {error.code}", error.code) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            # The library's own messages may quote the address.
            cause = getattr(error, "reason", error)
            raise RequestError(getattr(cause, "strerror", None) or type(cause).__name__) from None
        return bytes(content)

    def _opener(self, is_post: bool) -> urllib.request.OpenerDirector:
        passwords = urllib.request.HTTPPasswordMgrWithPriorAuth()
        if self._parts.username is not None:
            login = unquote(self._parts.username), unquote(self._parts.password or "")
            # A camera says whether it wants Basic or Digest. A webhook expects Basic unasked.
            passwords.add_password(None, f"{self}/", *login, is_authenticated=is_post)
        opener = urllib.request.OpenerDirector()
        for handler in (
            urllib.request.ProxyHandler(),
            urllib.request.UnknownHandler(),
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(context=_tls()),
            urllib.request.HTTPDigestAuthHandler(passwords),
            urllib.request.HTTPBasicAuthHandler(passwords),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.HTTPErrorProcessor(),
            # A redirected POST becomes a GET, which would succeed without the event.
            *([] if is_post else [urllib.request.HTTPRedirectHandler()]),
        ):
            opener.add_handler(handler)
        return opener

"""HTTP requests to cameras and receivers: logins, redirects, proxies and deadlines."""

import json
import re
import socket
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from tcsn_yolo.service.addresses import (
    TIMEOUT_SECONDS,
    Address,
    LoginRefused,
    Unreachable,
    explain,
    is_public,
)

DEADLINE_SECONDS = 30.0
"""For an answer's headers, however steadily they drip."""
_MOST_REDIRECTS = 5
_BEFORE_CHALLENGE = re.compile(r",\s*(?=[\w-]+(?:\s+[\w-]+\s*=|\s*(?:,|$)))(?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)")


class BadStatus(Unreachable):
    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code}")
        self.status = response.status_code
        self.retry_after = _seconds_until(response.headers.get("Retry-After", ""))


@contextmanager
def get(address: Address) -> Iterator[httpx2.Response]:
    """A good answer whose body has yet to be read. The login is the one that the server asks for."""
    # A name that is unknown here may be a local camera's as well as one that only the proxy knows.
    with _session(address, is_secret=bool(address.login or address.url.query)) as client:
        url = address.url
        for _ in range(_MOST_REDIRECTS + 1):
            is_home = url.host == address.url.host and url.scheme in (address.scheme, "https")
            is_home &= url.port == address.url.port or url.scheme != address.scheme
            response = _get_with_login(client, url, address.login if is_home else None)
            with closing(response):
                if response.is_success:
                    client.deadline.cancel()
                    yield response
                    return
            if not response.next_request:
                raise BadStatus(response)
            url = response.next_request.url
        raise Unreachable("it redirects too often")


def post(address: Address, content: object) -> None:
    """Sends JSON. Redirects are failures, as a redirected POST becomes a GET that succeeds without it."""
    options: dict[str, Any] = {"headers": {"Content-Type": "application/json"}, "auth": address.login}
    with (
        _session(address, is_secret=False) as client,
        # httpx's own encoding fails on a file name that is not UTF-8.
        client.stream("POST", address.url, content=json.dumps(content), **options) as response,
    ):
        if not response.is_success:
            raise BadStatus(response)


def _get_with_login(client: httpx2.Client, url: httpx2.URL, login: tuple[str, str] | None) -> httpx2.Response:
    """Tries the password once at most."""
    response = client.send(client.build_request("GET", url), stream=True)
    if response.status_code != httpx2.codes.UNAUTHORIZED:
        return response
    response.close()
    if login:
        response = client.send(_sign(client.build_request("GET", url), response, login), stream=True)
        if response.status_code not in (httpx2.codes.UNAUTHORIZED, httpx2.codes.FORBIDDEN):
            return response
        response.close()
    raise LoginRefused(bool(login))


def _sign(request: httpx2.Request, refusal: httpx2.Response, login: tuple[str, str]) -> httpx2.Request:
    """Answers the first Digest challenge that httpx knows. Basic shows the password, so it comes last."""
    challenges = _BEFORE_CHALLENGE.split(refusal.headers.get("WWW-Authenticate", "Basic"))
    for challenge in challenges:
        flow = httpx2.DigestAuth(*login).auth_flow(request)
        next(flow)
        with suppress(StopIteration, ValueError, NotImplementedError, httpx2.ProtocolError):
            return flow.send(httpx2.Response(401, headers={b"WWW-Authenticate": challenge.encode()}))
    if any(challenge.lower().startswith("basic") for challenge in challenges):
        return next(httpx2.BasicAuth(*login).auth_flow(request))
    raise Unreachable("it wants a login other than Basic, or Digest with MD5 or SHA-256")


class _Client(httpx2.Client):
    """httpx limits each read, so a server that drips could hold it for ever. This one hangs up in time."""

    def __init__(self, address: Address, proxy: str | None) -> None:
        super().__init__(
            verify=address.tls(),
            proxy=proxy,
            trust_env=False,
            timeout=TIMEOUT_SECONDS,
            headers={"User-Agent": "tcsn-yolo", "Accept-Encoding": "identity"},
        )
        self.is_late = False
        self.sockets: list[socket.socket] = []
        self.deadline = threading.Timer(DEADLINE_SECONDS, self._hang_up)
        self.deadline.daemon = True
        self.event_hooks["request"].append(lambda request: request.extensions.update(trace=self._trace))

    def _trace(self, step: str, details: dict[str, Any]) -> None:
        if step.endswith("connect_tcp.complete"):
            # TLS takes the socket itself away.
            self.sockets.append(details["return_value"].get_extra_info("socket").dup())
            if self.is_late:
                self._hang_up()

    def _hang_up(self) -> None:
        self.is_late = True
        for connection in self.sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def _session(address: Address, is_secret: bool) -> Iterator[_Client]:
    with ExitStack() as stack:
        try:
            client = stack.enter_context(_Client(address, _proxy_for(address, is_secret)))
        except ValueError, ImportError, httpx2.InvalidURL:
            raise Unreachable("the proxy that the environment names is not an HTTP proxy") from None
        client.deadline.start()
        try:
            yield client
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
            raise explain(TimeoutError() if client.is_late else error) from None
        finally:
            client.deadline.cancel()
            for connection in client.sockets:
                connection.close()


def _proxy_for(address: Address, is_secret: bool) -> str | None:
    """The environment's proxy is for the internet. A local address, with its password, never goes to it."""
    proxy = urllib.request.getproxies().get(address.scheme)
    if not proxy or urllib.request.proxy_bypass(address.host):
        return None
    public = is_public(address.url.host)
    if public or (public is None and not is_secret):
        return proxy if "://" in proxy else f"http://{proxy}"
    return None


def _seconds_until(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return 0.0

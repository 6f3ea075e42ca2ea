"""One connection to an RTSP camera."""

import os
import socket
import ssl
import threading
import time
import urllib.request
from collections.abc import Generator
from typing import Any

from tcsn_yolo.media.video import LoginError, VideoError, open_video
from tcsn_yolo.service.addresses import TIMEOUT_SECONDS, Address, LoginRefused, Unreachable, explain
from tcsn_yolo.service.sources.frames import Frame

_TLS_PORT = 322
# Left to itself, FFmpeg studies a stream for five seconds to learn its frame rate.
_OPTIONS = {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video", "fpsprobesize": "0"}
_ENVIRONMENT = threading.Lock()


def frames(address: Address, interval: float) -> Generator[Frame]:
    options = _OPTIONS
    if address.scheme == "rtsps":
        _keep_from_proxy(address.url.host)
        options = options | _tls_options(address)
    try:
        with open_video(address.secret, options) as video:
            for _, picture in video.pictures(interval):
                now = time.time()
                yield Frame(str(address), picture, now, now, is_streamed=True)
    except LoginError:
        raise LoginRefused(bool(address.login)) from None
    except VideoError as error:
        raise Unreachable(str(error)) from None
    raise Unreachable("the stream ended")


def _keep_from_proxy(host: str) -> None:
    """FFmpeg sends TLS through `http_proxy`, and under RTSP only the environment can tell it not to."""
    with _ENVIRONMENT:
        exempt = urllib.request.getproxies().get("no", "")
        if "http_proxy" in os.environ and exempt != "*" and host not in exempt.split(","):
            os.environ["no_proxy"] = f"{exempt},{host}".lstrip(",")


def _tls_options(address: Address) -> dict[str, str]:
    """Checks the certificate first: FFmpeg never says what is wrong with one, and old ones accept any."""
    host = address.url.host
    try:
        with (
            socket.create_connection((host, address.url.port or _TLS_PORT), TIMEOUT_SECONDS) as plain,
            address.tls().wrap_socket(plain, server_hostname=host) as connection,
        ):
            certificate: Any = connection.getpeercert()
    except (OSError, UnicodeError) as error:
        raise explain(error) from None
    if not address.certificate:
        system = ssl.get_default_verify_paths().cafile
        return {"tls_verify": "1", **({"ca_file": system} if system else {})}
    if ssl.cert_time_to_seconds(certificate["notAfter"]) < time.time():
        raise Unreachable("its certificate has expired")
    # FFmpeg always compares a name with the certificate, so it is given one of the certificate's own.
    names = [name for kind, name in certificate.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for field in certificate["subject"] for kind, name in field if kind == "commonName"]
    return {"tls_verify": "1", "ca_file": str(address.certificate), "verifyhost": [*names, host][0]}

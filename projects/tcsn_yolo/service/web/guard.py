"""Who may read the page and post to it."""

import hmac
import os
from urllib.parse import urlsplit

from flask import Response, abort, request

from tcsn_yolo.service.web.address import PASSWORD_VARIABLE, is_loopback

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def admit(password: str | None) -> Response | None:
    """The answer to a request that must go no further."""
    if password:
        given = (request.authorization and request.authorization.password) or ""
        if not hmac.compare_digest(given.encode(), os.fsencode(password)):
            challenge = {"WWW-Authenticate": 'Basic realm="Smoke watch", charset="UTF-8"'}
            return Response("The page needs its password, with any user name.", 401, challenge)
    # Another site could otherwise point its own name at this machine.
    elif not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
        abort(403, f"Open the page as localhost, or set {PASSWORD_VARIABLE}.")
    if request.method == "POST" and not _is_own_form():
        abort(403, "Another site may not post to this page.")
    return None


def protect(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _is_own_form() -> bool:
    """Every browser sends one of these headers with a POST, and no site can forge them."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    return request.origin in (None, f"http://{request.host}", f"https://{request.host}")

"""Keeping passwords out of any text that is shown or stored."""

import re

# pathlib turns :// into :/. A password may hold anything, so it runs to the last @ before another address.
_ADDRESS = re.compile(
    r"""(?P<scheme>\b[a-z][a-z0-9+]{1,15}:[/\\]{2}|\b(?:rt[sm]ps?|https?|s?ftp|mqtts?):[/\\]?(?=\w))
    (?P<login>(?:[^\s/@]*:(?:(?!\w:/).){0,256}|[^\s/]*)@)?
    (?P<host>(?:\[[\da-f:.]+\]|[\w.-]*)(?::\d{1,5}(?![^\s/?\#'"),;:.]))?)
    (?P<rest>\S*?)(?=['"),;:.]*(?:\s|$))""",
    re.VERBOSE | re.IGNORECASE,
)
_FILE_NAME = re.compile(r"(/[^=&;@?#]*)?/(?P<name>[\w.-]+\.[a-z]\w{1,10})(?:\?.*)?")
_LOGIN = re.compile(r"(?<![^\s'\"=/(\[])[\w.%+-]{1,64}:(?!//|\\)\S{1,256}@(?=[\w\[])")
_SETTING = re.compile(
    r"((?:pass(?:word|wd)?|pwd|loginpas|token|secret|api_?key|signature)=)[^\s'\"]+", re.IGNORECASE
)
# The rest of these addresses says which public data is meant, and cannot hold a password.
_PUBLIC = ("hf://", "file://")


def hide_passwords(text: str) -> str:
    """Leaves of each address its scheme, host, port and file name.

    Cameras also take passwords in the path and query, and a webhook's path is its password.
    """
    return _SETTING.sub(r"\1…", _LOGIN.sub("…@", _ADDRESS.sub(_shorten, text)))


def _shorten(address: re.Match[str]) -> str:
    scheme, rest = address["scheme"], address["rest"]
    if scheme.lower() in _PUBLIC:
        return address[0]
    if not scheme.lower().startswith(("http", "rtsp", "rtmp")) and not address["login"]:
        # Message services put their token where the host would be.
        return f"{scheme}…" if address["host"] else address[0]
    if file := _FILE_NAME.fullmatch(rest):
        rest = f"{'/…' if file[1] else ''}/{file['name']}"
    elif rest.strip("/"):
        rest = "/…"
    return scheme + address["host"] + rest

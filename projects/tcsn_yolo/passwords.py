"""Keeping passwords out of any text that is shown or stored."""

import logging
import re
from collections.abc import Iterable
from typing import Any, TextIO

# pathlib turns :// into :/. A password may hold anything, so it runs to the last @ before another address.
_ADDRESS = re.compile(
    r"""(?P<scheme>\b[a-z0-9][a-z0-9+]{1,31}:[/\\]{2}|\bx://
        |\b(?:rt[sm]ps?|https?|s?ftp|mqtts?):[/\\]?(?=\w))
    (?P<login>(?:[^\s/]*:(?:(?!\w:/).){0,256}|[^\s/]*)@)?
    (?P<host>(?:\[[\da-f:.]+\]|[\w.-]*)(?::\d{1,5}(?![^\s/?\#'"),;:.]))?)
    (?P<rest>\S*?)(?=['"),;:.]*(?:\s|$))""",
    re.VERBOSE | re.IGNORECASE,
)
_FILE_NAME = re.compile(r"(/[^=&;@?#]*)?/(?P<name>[\w.-]+\.[a-z]\w{1,10})(?:\?.*)?")
_LOGIN = re.compile(r"(?<![^\s'\"=/(\[])[\w.%+@-]{1,64}:(?!//|\\)\S{1,256}@(?=[\w\[])")
_SETTING = re.compile(
    r"((?:pass(?:word|wd)?|pwd|loginpas|token|secret|api_?key|signature)="
    r"|--(?:pass(?:word)?|token) )[^\s'\"]+",
    re.IGNORECASE,
)
# The paths of these say which data or manual is meant.
_STORES = ("hf:", "file:", "s3:", "gs:")
_PUBLIC_HOST = re.compile(
    r"(?:.+\.)?(?:github\.com|huggingface\.co|openmmlab\.com|pytorch\.org|readthedocs\.io)"
)
_WITH_HOST = (
    *(f"{name}{s}:" for name in ("http", "rtsp", "rtmp", "ftp", "sftp", "mqtt") for s in ("", "s")),
    *_STORES,
)


def hide_passwords(text: str, keep_paths: bool = False) -> str:
    """Leaves of each address its scheme, host, port and file name.

    Cameras also take passwords in the path and query, and a webhook's path is its password.

    Args:
        keep_paths: For addresses of downloads, which lose only their login and query.
    """
    text = _ADDRESS.sub(lambda address: _shorten(address, keep_paths), text)
    return _SETTING.sub(r"\1…", _LOGIN.sub("…@", text))


def hide_in_record(record: logging.LogRecord) -> bool:
    """A filter for a log's handler."""
    record.msg, record.args = hide_passwords(record.getMessage()), None
    if record.exc_info:
        record.exc_text = hide_passwords(logging.Formatter().formatException(record.exc_info))
    return True


class HidingStream:
    """A text stream that shows no password, whoever writes to it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(hide_passwords(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _shorten(address: re.Match[str], keep_path: bool) -> str:
    scheme, host, rest = address["scheme"], address["host"], address["rest"]
    if not scheme.lower().startswith(_WITH_HOST):
        # Message services put their token where the host would be.
        return f"{scheme}…" if host or address["login"] or rest else address[0]
    if keep_path or scheme.lower().startswith(_STORES) or _PUBLIC_HOST.fullmatch(host):
        rest = rest.partition("?")[0]
    elif file := _FILE_NAME.fullmatch(rest):
        rest = f"{'/…' if file[1] else ''}/{file['name']}"
    elif rest.strip("/"):
        rest = "/…"
    return scheme + host + rest

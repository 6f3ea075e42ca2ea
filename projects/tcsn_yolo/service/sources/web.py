"""One connection to an HTTP camera: a snapshot, or an MJPEG stream."""

import re
import time
from collections.abc import Generator, Iterable, Iterator

from tcsn_yolo.service import requests
from tcsn_yolo.service.addresses import Address, Unreachable
from tcsn_yolo.service.sources.frames import JPEG_START, Frame

MOST_BYTES = 64_000_000
PICTURE_SECONDS = 60.0
_BOUNDARY = re.compile(r'boundary\s*=\s*"?-*([^";]+)', re.IGNORECASE)
_LENGTH = re.compile(rb"content-length:\s*(\d{1,10})", re.IGNORECASE)


def frames(address: Address, interval: float) -> Generator[Frame]:
    """Of a stream, one for each `interval`. The pictures between are not decoded."""
    with requests.get(address) as response:
        boundary = _BOUNDARY.search(response.headers.get("Content-Type", ""))
        body = _Body(response.iter_bytes())
        due = 0.0
        for picture in body.parts(boundary[1].strip().encode()) if boundary else [body.whole()]:
            if time.monotonic() >= due:
                # The beat is kept, so that a stream of about one picture an interval loses none.
                due = (
                    max(due + interval, time.monotonic() + interval / 2)
                    if due
                    else time.monotonic() + interval
                )
                now = time.time()
                yield Frame(str(address), picture, now, now, is_streamed=bool(boundary))
        if not due:
            raise Unreachable("its stream holds no JPEG picture")


class _Body:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._buffer = bytearray()
        self._deadline = time.monotonic() + PICTURE_SECONDS

    def whole(self) -> bytes:
        while self._read():
            pass
        return bytes(self._buffer)

    def parts(self, boundary: bytes) -> Iterator[bytes]:
        while (start := self._find(JPEG_START, 0)) is not None:
            # With a length, a picture need not wait for the next one's boundary.
            if lengths := _LENGTH.findall(self._buffer[:start]):
                end = start + max(int(lengths[-1]), len(JPEG_START))
                while len(self._buffer) < end:
                    if not self._read():
                        return
                picture = self._buffer[start:end]
            else:
                end = self._find(boundary, start) or len(self._buffer)
                picture = self._buffer[start:end].rstrip(b"-").rstrip(b"\r\n")
            del self._buffer[:end]
            yield bytes(picture)
            self._deadline = time.monotonic() + PICTURE_SECONDS

    def _find(self, mark: bytes, start: int) -> int | None:
        while (found := self._buffer.find(mark, start)) < 0:
            start = max(start, len(self._buffer) - len(mark))
            if not self._read():
                return None
        return found

    def _read(self) -> bool:
        chunk = next(self._chunks, b"")
        self._buffer += chunk
        if len(self._buffer) > MOST_BYTES:
            raise Unreachable(f"its picture is larger than {MOST_BYTES // 10**6} MB")
        if time.monotonic() > self._deadline:
            raise Unreachable(f"its picture takes more than {PICTURE_SECONDS:g} seconds")
        return bool(chunk)

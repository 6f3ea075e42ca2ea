"""Many H.264 cameras on one RTSP port, at little cost to the cores that are being measured.

Packets are a network's size, but each frame's are sent in one write. A general server takes a third as much
CPU time as `watch` does, which real cameras spend on their own chips.
"""

import asyncio
import re
import struct
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from urllib.parse import urlsplit

_PAYLOAD_BYTES, _PAYLOAD_TYPE, _TICKS = 1400, 96, 90_000
_FRAGMENT, _FIRST, _LAST = 28, 0x80, 0x40
_DESCRIPTION = f"v=0\r\nm=video 0 RTP/AVP {_PAYLOAD_TYPE}\r\na=rtpmap:{_PAYLOAD_TYPE} H264/{_TICKS}\r\n"


def _payloads(frame: bytes) -> Iterator[bytes]:
    """From Annex B to RFC 6184's single units and fragments."""
    for unit in re.split(b"\0\0\1", frame)[1:]:
        if len(unit := unit.rstrip(b"\0")) <= _PAYLOAD_BYTES:
            yield unit
            continue
        for start in (starts := range(1, len(unit), _PAYLOAD_BYTES)):
            place = _FIRST * (start == starts[0]) | _LAST * (start == starts[-1])
            yield bytes([unit[0] & 0xE0 | _FRAGMENT, place | unit[0] & 0x1F]) + unit[start:][:_PAYLOAD_BYTES]


async def _broadcast(frames: Iterator[bytes], rate: int, viewers: list[asyncio.StreamWriter]) -> None:
    began, packets = time.monotonic(), count()
    for number in count():
        await asyncio.sleep(began + number / rate - time.monotonic())
        payloads, ticks = list(_payloads(next(frames))), number * _TICKS // rate
        content = b""
        for payload in payloads:
            kind = _PAYLOAD_TYPE | 0x80 * (payload is payloads[-1])
            packet = struct.pack("!BBHII", 0x80, kind, next(packets) % 2**16, ticks, 1) + payload
            content += struct.pack("!cBH", b"$", 0, len(packet)) + packet
        for viewer in viewers:
            if not viewer.is_closing():
                viewer.write(content)


@contextmanager
def serving(streams: Mapping[str, Iterator[bytes]], rate: int) -> Iterator[str]:
    """Gives the server's address. A stream is endless frames in Annex B, and its name is its path."""
    viewers: dict[str, list[asyncio.StreamWriter]] = {name: [] for name in streams}

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while request := (await reader.readuntil(b"\r\n\r\n")).decode("latin-1"):
                method, address, number = re.search(
                    r"(?s)([A-Z_]+) (rtsp:\S+).*CSeq: (\d+)", request
                ).groups()
                body = _DESCRIPTION * (method == "DESCRIBE")
                headers = f"CSeq: {number}\r\nSession: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1"
                writer.write(
                    f"RTSP/1.0 200 OK\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
                )
                if method == "PLAY":
                    viewers[urlsplit(address).path.strip("/")].append(writer)
        writer.close()

    async def serve() -> None:
        tasks = [asyncio.create_task(_broadcast(streams[name], rate, viewers[name])) for name in streams]
        await asyncio.to_thread(stop.wait)
        server.close()
        server.abort_clients()
        for task in tasks:
            task.cancel()

    stop = threading.Event()
    with asyncio.Runner() as runner:
        server = runner.run(asyncio.start_server(answer, "127.0.0.1"))
        (thread := threading.Thread(target=runner.run, args=(serve(),))).start()
        try:
            yield f"rtsp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            stop.set()
            thread.join()

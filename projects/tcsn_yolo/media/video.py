"""Reading video files and streams, and writing MP4, through PyAV."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import MAX_PIXELS, Pixels

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv"}
    | {".asf", ".flv", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg"}
)
_TIMEOUT_SECONDS = 15
_TICKS = 90_000
_TICK = Fraction(1, _TICKS)
_NAP_SECONDS = 0.4
# A packet that took so long to come was not in a buffer.
_WAIT_SECONDS = 0.02
# These state their length. FFmpeg estimates that of the others.
_WITH_LENGTH = {"mov", "matroska", "avi"}
# These stamp their frames in the order of decoding, or not at all.
_WITHOUT_SHOWING_TIMES = {"avi", "asf", "h264", "hevc"}


class VideoError(UserError):
    """The reason why a video cannot be read. It leaves out the source, which may hold a password."""


class LoginError(VideoError):
    """A stream's server refused the user name or password."""


class VideoFrame(NamedTuple):
    """An upright picture, and its rising time from the first one."""

    seconds: float
    pixels: Pixels


class Picture:
    """A decoded frame. Its colours are converted only when they are asked for, and at the size needed."""

    def __init__(self, frame: av.VideoFrame) -> None:
        self._frame = frame

    def pixels(self) -> Pixels:
        return self.reduced(lambda side: side)[0]

    def reduced(self, needed: Callable[[int], int]) -> tuple[Pixels, int, int]:
        """As `decode_reduced` does for a file."""
        size = self._frame.width, self._frame.height
        ratio = min(1, needed(max(size)) / max(size))
        width, height = (max(1, round(side * ratio)) for side in size)
        # The frame's own reformatter would keep its buffers for as long as the frame is kept.
        small = VideoReformatter().reformat(self._frame, width, height, "bgr24", interpolation="AREA")
        return self._upright(small.to_ndarray()), *(size[::-1] if self._turns % 2 else size)

    @property
    def _turns(self) -> int:
        return round(self._frame.rotation / 90)

    def _upright(self, pixels: Any) -> Pixels:
        return np.ascontiguousarray(np.rot90(pixels, self._turns))


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


@contextmanager
def open_video(
    source: Path | str | Any, options: Mapping[str, str] | None = None, container_format: str | None = None
) -> Iterator[Video]:
    """Opens a file's Path, a stream's address, or an object with `read`. `options` are FFmpeg's."""
    # The scheme keeps FFmpeg from taking a name with a colon for an address.
    target = f"file:{source.absolute()}" if isinstance(source, Path) else source
    try:
        container = av.open(
            target,
            "r",
            container_format,
            dict(options or {}),
            timeout=_TIMEOUT_SECONDS if isinstance(source, str) else None,
        )
    except av.FFmpegError as error:
        raise _explain(error) from None
    with container:
        yield Video(container, is_file=isinstance(source, Path))


class Video:
    """An open video. `rate` is its usual frames a second."""

    def __init__(self, container: Any, is_file: bool) -> None:
        self._container, self._is_file = container, is_file
        self._stream = container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            raise VideoError("it holds no picture that can be decoded")
        self._decoder = self._stream.codec_context
        if self._decoder.width * self._decoder.height > MAX_PIXELS:
            raise VideoError(f"its frames have more than {MAX_PIXELS // 10**6} megapixels")
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}
        if not is_file:
            # There may be hundreds of streams, and each of their threads would keep memory.
            self._decoder.thread_count = 1
        self._format = container.format.name.split(",")[0]
        self.rate = float(self._stream.guessed_rate or self._stream.average_rate or 25)
        # A decoder holds back up to 16 frames; any older were dropped.
        self._fed: deque[float] = deque(maxlen=17)
        self._damage = ""

    def frames(self, every: float | None = None) -> Iterator[VideoFrame]:
        return (VideoFrame(seconds, picture.pixels()) for seconds, picture in self.pictures(every))

    def pictures(self, every: float | None = None) -> Iterator[tuple[float, Picture]]:
        """All frames, or one for each `every` seconds, for which as little as possible is decoded.

        A truncated or damaged file gives the frames that it has, and then a VideoError.
        """
        count, start, last = 0, None, -math.inf
        try:
            decoded = self._decode_all() if every is None else self._decode_some(every)
            for seconds, frame in decoded:
                start = seconds if start is None else start
                last = seconds - start if seconds - start > last else last + 1 / self.rate
                yield last, Picture(frame)
                count += 1
        except av.FFmpegError as error:
            raise _explain(error) from None
        if self._is_file and (self._damage or not count):
            raise VideoError(self._damage or "it is truncated or damaged, and has no whole frame")

    def _decode_all(self) -> Iterator[tuple[float, av.VideoFrame]]:
        yield from self._decode(self._packets())
        yield from self._drain()

    def _decode_some(self, every: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """Packets are held from each key frame on, and decoded only if a look cannot wait for the next."""
        held: list[av.Packet] = []
        due = key_time = -math.inf
        key_gap, is_decoding, keys_stand_alone = 0.0, False, True
        naps = _Naps()
        for packet in self._packets():
            seconds, frames = _seconds(packet), []
            if not self._is_file and keys_stand_alone and 0 < key_gap <= every:
                naps.take(seconds, due)
            if packet.is_keyframe and keys_stand_alone:
                frames = self._drain() if is_decoding else []
                key_gap = seconds - key_time if math.isfinite(key_time) else 0.0
                key_time, held, is_decoding = seconds, [], False
            held.append(packet)
            if packet.is_keyframe and keys_stand_alone and seconds >= due:
                alone = [*self._decode(held), *self._drain()]
                # Some encoders spread a key frame over many packets.
                keys_stand_alone = bool(alone) or packet.is_corrupt
                frames += alone
            elif not keys_stand_alone or (seconds >= due and max(key_gap, seconds - key_time) > every):
                is_decoding = True
            if is_decoding:
                frames += self._decode(held)
                held = []
            for seconds, frame in frames:
                if seconds >= due:
                    # The beat is kept, so that waiting for key frames does not thin out the looks.
                    due = due + every if seconds < due + every else seconds + every - 1e-4
                    yield seconds, frame
        yield from [timed for timed in self._drain() if timed[0] >= due][:1]

    def _decode(self, packets: Iterable[av.Packet | None]) -> Iterator[tuple[float, av.VideoFrame]]:
        in_order = self._format in _WITHOUT_SHOWING_TIMES
        for packet in packets:
            try:
                frames = self._decoder.decode(packet)
            except av.FFmpegError:
                # Decoding picks up again, at the next key frame at the latest.
                self._damage = self._damage or "it is truncated or damaged: some frames cannot be decoded"
                continue
            if packet is not None and in_order:
                self._fed.append(_seconds(packet))
            for frame in frames:
                yield self._fed.popleft() if self._fed else (frame.pts or 0) / _TICKS, frame

    def _drain(self) -> list[tuple[float, av.VideoFrame]]:
        frames = list(self._decode([None]))
        self._decoder.flush_buffers()
        self._fed.clear()
        return frames

    def _packets(self) -> Iterator[av.Packet]:
        """The picture's packets, each stamped anew in ticks, on a clock that never jumps back."""
        step = 1 / self.rate
        seconds, shift, last_decoded, end, is_cut = -step, 0.0, -math.inf, 0.0, False
        for packet in self._container.demux():
            if not packet.size:
                continue
            unit = float(packet.time_base)
            shown, decoded = (None if stamp is None else stamp * unit for stamp in (packet.pts, packet.dts))
            # Sound may outlast the picture, and counts towards the file's length.
            end = max(end, (shown or decoded or 0) + (packet.duration or 0) * unit)
            is_cut = packet.is_corrupt
            if packet.stream.index != self._stream.index:
                continue
            if decoded is not None:
                # Joined recordings and restarted encoders begin to count again.
                shift += last_decoded + step - decoded if decoded < last_decoded - 1 else 0
                last_decoded = decoded
            stamp = decoded if shown is None or self._format in _WITHOUT_SHOWING_TIMES else shown
            seconds = seconds + step if stamp is None else stamp + shift
            packet.pts = packet.dts = round(seconds * _TICKS)
            yield packet
        if is_cut or end + 2 * step + 0.1 < self._stated_length():
            self._damage = f"it is truncated after {end:.1f} seconds"

    def _stated_length(self) -> float:
        if self._format == "avi":
            # FFmpeg shortens a cut AVI's duration to fit. One that was never closed states 2**30 frames.
            return float(self._stream.frames % 2**30 * self._stream.time_base)
        return (self._container.duration or 0) / av.time_base if self._format in _WITH_LENGTH else 0.0


class _Naps:
    """Lets a stream's packets pile up a little, as waking for each costs as much as reading it."""

    def __init__(self) -> None:
        self._next, self._read = -math.inf, time.monotonic()

    def take(self, seconds: float, due: float) -> None:
        """Never while the stream is behind, nor just before a look, whose packets might be lost."""
        has_caught_up = time.monotonic() - self._read > _WAIT_SECONDS
        if has_caught_up and self._next < seconds < due - 3 * _NAP_SECONDS:
            time.sleep(_NAP_SECONDS)
            self._next = seconds + 1.2 * _NAP_SECONDS
        self._read = time.monotonic()


def _seconds(packet: av.Packet) -> float:
    return (packet.pts or 0) / _TICKS


def _explain(error: av.FFmpegError) -> VideoError:
    if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
        return LoginError("the user name or password was refused")
    if isinstance(error, av.error.ExitError):
        return VideoError(f"nothing came for {_TIMEOUT_SECONDS} seconds")
    if isinstance(error, av.error.InvalidDataError | av.error.EOFError):
        return VideoError("it is truncated or damaged, or is not a video")
    return VideoError(str(error.strerror))


class VideoWriter:
    """Writes H.264 in MP4. Use it as a context manager; the first frame sets the size."""

    def __init__(self, path: Path, rate: float) -> None:
        self._container = av.open(f"file:{path.absolute()}", "w", "mp4")
        self._stream = self._container.add_stream(
            "libx264", Fraction(max(rate, 1)).limit_denominator(1001), {"preset": "superfast"}
        )
        self._stream.codec_context.time_base = _TICK
        self._tick = -1

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            if self._tick >= 0:
                self._container.mux(self._stream.encode(None))

    def write(self, seconds: float, pixels: Pixels) -> None:
        height, width = pixels.shape[:2]
        # Colour is stored for squares of two by two pixels.
        even = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        if self._tick < 0:
            self._stream.codec_context.height, self._stream.codec_context.width = even.shape[:2]
        frame = av.VideoFrame.from_ndarray(even, "bgr24")
        self._tick = max(self._tick + 1, round(seconds * _TICKS))
        frame.pts, frame.time_base = self._tick, _TICK
        self._container.mux(self._stream.encode(frame))

"""What 1080p H.264 cameras cost `watch` over RTSP, beside Ultralytics on the same stream."""

import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from peers import open_yolo, untrained
from rtsp_cameras import serving
from timing import Verdict, call, job, judge_lead
from watch_load import LOOKS, alarms_alone, burns, cost_of, running, scripts_of, show, watch

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.media.images import read_image
from tcsn_yolo.media.video import open_video
from tcsn_yolo.service.settings import LIVE_INTERVAL

CAMERAS, _PEERS_CAMERAS = 150, 3
_WORK = "1080p RTSP cameras on two cores"
_SIZE, _RATE, _KEY_SECONDS, _KILOBITS = (1920, 1080), 25, 2, 4000
_GROUP = _RATE * _KEY_SECONDS
# The streams are black for so long, so that every camera sees its script from the start.
_CONNECTING_SECONDS = 16
_PEERS_SECONDS = 2 * LIVE_INTERVAL


def write_clip(script: Sequence[Path], clip: Path) -> None:
    """A group of frames that is black, and one for each of the script's. Noise fills the bit rate."""
    noise = np.random.default_rng(0).integers(0, 5, (7, _SIZE[1] * 3 // 2, _SIZE[0]), np.uint8)
    pictures = [np.zeros((1, 1, 3), np.uint8), *map(read_image, script)]
    settings = f"keyint={_GROUP}:scenecut=0:bframes=0:vbv-maxrate={_KILOBITS}:vbv-bufsize={_KILOBITS}"
    with av.open(str(unfinished := clip.with_suffix(".part")), "w", "mp4") as output:
        stream = output.add_stream("libx264", _RATE, {"preset": "superfast", "x264-params": settings})
        (stream.width, stream.height), stream.bit_rate = _SIZE, 1000 * _KILOBITS
        for picture in pictures:
            planes = cv2.cvtColor(cv2.resize(picture, _SIZE), cv2.COLOR_BGR2YUV_I420)
            for number in range(_GROUP):
                noisy = cv2.add(planes, noise[number % len(noise)])
                output.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "yuv420p")))
        output.mux(stream.encode(None))
    unfinished.rename(clip)


def alarms_of(clip: Path) -> list[float]:
    with open_video(clip) as video:
        return alarms_alone([frame.pixels for frame in video.frames(_KEY_SECONDS)][1:])


@dataclass
class Broadcast:
    """Sends each group of a clip over and over, for an interval."""

    start: float = math.inf

    def frames(self, clip: Path) -> Iterator[bytes]:
        with av.open(str(clip)) as source:
            annex_b = av.BitStreamFilterContext("h264_mp4toannexb", source.streams.video[0])
            frames = [
                bytes(one) for packet in source.demux() if packet.size for one in annex_b.filter(packet)
            ]
        while True:
            since = time.monotonic() - self.start
            group = 1 + int(since / LIVE_INTERVAL) % LOOKS if since >= 0 else 0
            yield from frames[group * _GROUP :][:_GROUP]

    def began(self, _: int) -> float:
        """The latest moment at which the script's first key frame is sent."""
        self.start = min(self.start, time.monotonic() + _CONNECTING_SECONDS)
        return self.start + _KEY_SECONDS


def peer_watches(weights: str, streams: str) -> None:
    stride = round(_RATE * LIVE_INTERVAL)
    for _ in open_yolo(weights).predict(streams, stream=True, vid_stride=stride, verbose=False):
        print("looked", flush=True)


def measure(prepared: PreparedSet, cache: Path, cameras: int = CAMERAS) -> list[Verdict]:
    weights = call(untrained, name="yolo26n", folder=cache)
    calm, fire = clips = [cache / "calm.mp4", cache / "fire.mp4"]
    for script, clip in zip(scripts_of(prepared)[0], clips, strict=True):
        if not clip.exists():
            write_clip(script, clip)
    due, broadcast = {clip: alarms_of(clip) for clip in clips}, Broadcast()
    shown = [fire if burns(number) else calm for number in range(cameras)]
    streams = {clip.stem: broadcast.frames(clip) for clip in clips}
    with tempfile.TemporaryDirectory() as work, serving(streams, _RATE) as server:
        addresses = [f"{server}/{clip.stem}?{number}" for number, clip in enumerate(shown)]
        own = watch(addresses, [due[clip] for clip in shown], broadcast.began)
        (listed := Path(work, "peer.streams")).write_text(f"{server}/{calm.stem}\n" * _PEERS_CAMERAS)
        with running(job(peer_watches, weights=weights, streams=listed)) as process:
            next((line for line in process.stdout if line == b"looked\n"), None)
            peer = cost_of(process, _PEERS_CAMERAS, _PEERS_SECONDS)
    show("1080p H.264 over RTSP", {"`watch`": own.cost, "Ultralytics YOLO26n with `vid_stride`": peer})
    return [
        own.verdict(_WORK, CAMERAS),
        judge_lead("The same, over Ultralytics", [own.cost.capacity / peer.capacity], 5, own.is_sound),
    ]

"""The soak's cameras, receivers and model, all on this machine. Each camera follows a script."""

import json
import math
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import av
import cv2
import numpy as np
import onnx
import yaml

from tcsn_yolo.inference.model_info import KEY, ModelInfo
from tcsn_yolo.media.images import Pixels
from tcsn_yolo.synthetic.landscapes import make_landscape

INTERVAL = 2.0
WIDTH, HEIGHT = 128, 96
FIRE_EVERY, FIRE_LASTS = 24, 8
"""In a folder's frames, whose names are a minute apart."""
PASSWORD = "s3cret"
_BASIC = "Basic YWRtaW46czNjcmV0"
_FIND_RED = """
<ir_version: 8, opset_import: ["" : 17]>
red (uint8[1, H, W, C] pixels) => (float[1, 4] boxes, float[1, 1] scores) {
    boxes = Constant <value = float[1, 4] {40, 40, 60, 56}> ()
    from = Constant <value = int64[3] {48, 50, 1}> ()
    to = Constant <value = int64[3] {49, 51, 2}> ()
    axes = Constant <value = int64[3] {1, 2, 3}> ()
    least = Constant <value = float {25}> ()
    shape = Constant <value = int64[2] {1, 1}> ()
    pixel = Slice (pixels, from, to, axes)
    green = Cast <to = 1> (pixel)
    is_red = Less (green, least)
    score = Cast <to = 1> (is_red)
    scores = Reshape (score, shape)
}
"""


def write_model(path: Path) -> Path:
    """It has a history, and finds the cameras' red patch at next to no cost."""
    model = onnx.parser.parse_model(_FIND_RED)
    limits = {"min_score": 0.25, "nms_iou": 0.5, "most_detections": 10}
    info = ModelInfo(classes=("smoke",), size=WIDTH, history=True, licence="", **limits)
    onnx.helper.set_model_props(model, {KEY: info.to_json()})
    onnx.save(model, path)
    return path


@dataclass
class Camera:
    name: str
    kind: str
    seed: int
    fire: float = math.inf
    outage: tuple[float, float] = (math.inf, math.inf)
    """Like `fire`, by the monotonic clock."""
    expected: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._random = np.random.default_rng(self.seed)
        # A view is known by its detail, of which so small a landscape has too little.
        detail = self._random.integers(-25, 25, (HEIGHT // 4, WIDTH // 4, 1)).repeat(4, 0).repeat(4, 1)
        self._scene = (make_landscape(self._random, HEIGHT, WIDTH)[0] + detail).clip(50, 240)

    def is_out(self) -> bool:
        return self.outage[0] <= time.monotonic() < self.outage[1]

    def pixels(self, burns: bool | None = None) -> Pixels:
        pixels = (self._scene + self._random.integers(-9, 10, (HEIGHT, WIDTH, 1))).astype(np.uint8)
        if time.monotonic() >= self.fire if burns is None else burns:
            pixels[40:56, 40:60] = 0, 0, 255
        return pixels

    def jpeg(self, burns: bool | None = None) -> bytes:
        return cv2.imencode(".jpg", self.pixels(burns))[1].tobytes()


def fill_folders(cameras: dict[Path, Camera], frames: int) -> None:
    """A fire every FIRE_EVERY frames, as long as there are frames left to clear it."""
    started, first = time.monotonic(), int(time.time()) - 60 * frames
    for number in range(frames):
        time.sleep(max(0, started + number * INTERVAL - time.monotonic()))
        for folder, camera in cameras.items():
            fire, phase = divmod(number - 3 - camera.seed % FIRE_EVERY, FIRE_EVERY)
            burns = fire >= 0 and phase < FIRE_LASTS and number - phase + FIRE_EVERY <= frames
            camera.expected += ["alarm", "cleared"] * (burns and phase == 0)
            file = folder / f"{first + 60 * number}.jpg"
            file.write_bytes(camera.jpeg(burns))
            (folder / f"{first + 60 * (number - 40)}.jpg").unlink(missing_ok=True)


@dataclass
class Receiver:
    outages: Sequence[tuple[float, float]] = ()
    events: list[dict] = field(default_factory=list)


def handler(cameras: dict[str, Camera], receivers: dict[str, Receiver]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def answer(self, status: int, content_type: str = "image/jpeg") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()

        def do_GET(self) -> None:
            camera = cameras[self.path[1:]]
            with suppress(ConnectionError):
                if camera.is_out():
                    # An error, a page that is no picture, or no answer at all.
                    if camera.seed % 3 < 2:
                        self.answer(200 if camera.seed % 3 else 503, "text/html")
                elif camera.seed % 2 and self.headers["Authorization"] != _BASIC:
                    self.answer(401)
                elif camera.kind == "snapshot":
                    self.answer(200)
                    self.wfile.write(camera.jpeg())
                else:
                    self.answer(200, "multipart/x-mixed-replace; boundary=next")
                    while not camera.is_out():
                        self.wfile.write(b"\r\n" + camera.jpeg() + b"\r\n--next\r\n")
                        time.sleep(INTERVAL / 2)

        def do_POST(self) -> None:
            receiver = receivers[self.path[1:]]
            body = self.rfile.read(int(self.headers["Content-Length"]))
            # A kill may cut a post short.
            with suppress(ConnectionError, ValueError):
                if not (is_out := any(start <= time.monotonic() < end for start, end in receiver.outages)):
                    receiver.events.append(json.loads(body))
                self.answer(503 if is_out else 200)

        def log_message(self, *_: object) -> None:
            pass

    return Handler


@contextmanager
def rtsp_server(
    program: Path, publishers: Sequence[Callable[[str, threading.Event], None]], work: Path
) -> Iterator[str]:
    """MediaMTX with a Digest login. Gives its address, which each publisher also gets, with when to stop."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        host = f"127.0.0.1:{spare.getsockname()[1]}"
    user = {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}, {"action": "publish"}]}
    settings = {"rtspAddress": host, "rtspTransports": ["tcp"], "rtspAuthMethods": ["digest"]}
    settings |= dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False)
    settings |= {"authInternalUsers": [user], "paths": {"all_others": None}}
    (work / "mediamtx.yml").write_text(yaml.safe_dump(settings))
    address, stop = f"rtsp://admin:{PASSWORD}@{host}", threading.Event()
    threads = [threading.Thread(target=publisher, args=(address, stop)) for publisher in publishers]
    with subprocess.Popen([program, work / "mediamtx.yml"], stdout=subprocess.DEVNULL) as server:
        try:
            for thread in threads:
                thread.start()
            time.sleep(3)
            yield address
        finally:
            stop.set()
            server.terminate()
            for thread in threads:
                thread.join()


def publish(camera: Camera, address: str, stop: threading.Event) -> None:
    while not stop.wait(0.5):
        if camera.is_out():
            continue
        target = f"{address}/{camera.name}"
        with suppress(av.FFmpegError), av.open(target, "w", "rtsp", {"rtsp_transport": "tcp"}) as output:
            stream = output.add_stream("libx264", 2, {"tune": "zerolatency", "g": "2", "crf": "12"})
            stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
            while not camera.is_out() and not stop.wait(0.5):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(camera.pixels(), "bgr24")))

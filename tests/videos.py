"""Small videos, as cameras and editors write them."""

from fractions import Fraction

import av
import numpy as np


def numbered(count):
    """Frames with their number in eight stripes, a white top left corner and some noise below."""
    for number in range(count):
        pixels = np.zeros((48, 64, 3), np.uint8)
        pixels[:8, :8] = 255
        pixels[16:32] = 255 * np.unpackbits(np.uint8([number])).repeat(8)[:, None]
        pixels[40:] = np.random.default_rng(number).integers(0, 255, (8, 64, 1))
        yield pixels


def number_of(pixels):
    return int(np.packbits(pixels[24, 4::8, 0] > 128)[0])


def write_video(path, frames, rate=10, codec="libx264", kind=None, keys=12, **more):
    """`more` may hold `sound` in seconds, `ticks` for uneven times and `x264` settings."""
    frames = list(frames)
    options = {"movflags": "faststart"} if path.suffix == ".mp4" and not kind else {}
    with av.open(str(path), "w", kind, options) as container:
        settings = f"keyint={keys}:scenecut=0:bframes=2:b-adapt=0:qp=8:{more.get('x264', '')}"
        stream = container.add_stream(codec, rate, {"x264-params": settings} if codec == "libx264" else {})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        container.metadata["title"] = "Cafe"
        sound = container.add_stream("mp2", 32000, layout="mono") if "sound" in more else None
        for tick, pixels in zip(more.get("ticks", range(len(frames))), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if sound:
            silence = av.AudioFrame.from_ndarray(
                np.zeros((1, 32000 * more["sound"]), np.int16), "s16", "mono"
            )
            silence.sample_rate, silence.pts = 32000, 0
            container.mux([*sound.encode(silence), *sound.encode(None)])
    return path

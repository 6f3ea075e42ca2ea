"""Times `tcsn-yolo prepare` as a user runs it, on sources of several sizes, against its targets.

    python benchmarks/prepare_speed.py                        # generated 640 × 480 frames, 81 to a camera
    python benchmarks/prepare_speed.py --frames-a-camera 1    # unrelated stills, the worst case for grouping
    python benchmarks/prepare_speed.py --repeat FOLDER        # a folder's JPEG files, linked over and over

Every image has a Pascal VOC file. The files are read from the page cache where they fit in it.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from timing import ours, run

TARGET_SECONDS = {744: 5, 25_000: 180}
TARGET_MEGABYTES = 2000
LABELS = (
    "<annotation><object><name>smoke</name><bndbox><xmin>100</xmin><ymin>100</ymin>"
    "<xmax>{0}</xmax><ymax>{0}</ymax></bndbox></object></annotation>"
)


def generated_frames(frames_a_camera: int) -> Iterator[bytes]:
    """Each camera has its own relief; light, cloud and grain change from frame to frame."""
    random = np.random.default_rng(0)
    grain = random.integers(0, 14, (960, 640, 3), np.uint8)
    while True:
        relief = random.uniform(40, 160, (30, 40, 3))
        for _ in range(frames_a_camera):
            scene = relief * random.uniform(0.8, 1.2) + random.uniform(0, 40, (30, 40, 1))
            top = random.integers(480)
            pixels = cv2.add(cv2.resize(scene.astype(np.uint8), (640, 480)), grain[top : top + 480])
            yield cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def write_source(source: Path, start: int, stop: int, frames: Iterator[bytes | Path]) -> None:
    """Linked frames get FIgLib's names, under which a repeated frame is not dropped as a duplicate."""
    for number, frame in zip(range(start, stop), frames, strict=False):
        if isinstance(frame, Path):
            path = source / f"20200101_fire{number // 81}" / f"{1_600_000_000 + 60 * number}_+00060.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            os.link(frame, path)
        else:
            path = source / f"{number:06}.jpg"
            path.write_bytes(frame)
        path.with_suffix(".xml").write_text(LABELS.format(110 + number % 80))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--counts", type=int, nargs="+", default=[744, 6250, 12_500, 25_000])
    parser.add_argument("--frames-a-camera", type=int, default=81)
    parser.add_argument("--repeat", type=Path, metavar="FOLDER")
    args = parser.parse_args()
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        source.mkdir()
        frames: Iterator[bytes | Path] = generated_frames(args.frames_a_camera)
        if args.repeat:
            originals = enumerate(sorted(args.repeat.rglob("*.jp*g")))
            frames = cycle([Path(shutil.copy(path, Path(scratch, f"{n}.jpg"))) for n, path in originals])
        print("images  seconds  peak MB  target")
        counts = sorted(args.counts)
        for written, images in zip([0, *counts], counts, strict=False):
            write_source(source, written, images, frames)
            seconds, megabytes, _ = run(ours("prepare", source, "--out", Path(scratch, f"set{images}")))
            verdict = ""
            if images in TARGET_SECONDS:
                met = seconds < TARGET_SECONDS[images] and megabytes < TARGET_MEGABYTES
                verdict = f"{TARGET_SECONDS[images]} s, {TARGET_MEGABYTES} MB: {'met' if met else 'MISSED'}"
                missed |= not met
            row = f"{images:6}  {seconds:7.1f}  {megabytes:7.0f}  {verdict}"
            print(row, flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

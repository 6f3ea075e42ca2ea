"""Each interface as a whole process, on a usual input and on ten times that, and each command's start-up."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from timing import Command, Verdict, job, ours, print_table, run, spread

import tcsn_yolo
from tcsn_yolo.cli import COMMANDS
from tcsn_yolo.cli.audit import LEAK_STATUS
from tcsn_yolo.data.prepared import SPLITS, PreparedSet
from tcsn_yolo.inference import shipped
from tcsn_yolo.media.images import read_image

FACTOR = 10
_FRAMES, _IMAGES, _FRAMES_A_CAMERA = 70, 744, 81
_LABELS = (
    "<annotation><object><name>smoke</name><bndbox><xmin>100</xmin><ymin>100</ymin>"
    "<xmax>{0}</xmax><ymax>{0}</ymax></bndbox></object></annotation>"
)
# Time may grow with the work, and no faster. Memory may grow by the lists of files and results.
_MOST_MEMORY_GROWTH = 1.25


def call_api(folder: str) -> None:
    camera = tcsn_yolo.load().camera()
    for minute, path in enumerate(sorted(Path(folder).iterdir())):
        camera(path, 60 * minute)


def _generated_frames() -> Iterator[bytes]:
    """Each camera has its own relief; light, cloud and grain change from frame to frame."""
    random = np.random.default_rng(0)
    grain = random.integers(0, 14, (960, 640, 3), np.uint8)
    while True:
        relief = random.uniform(40, 160, (30, 40, 3))
        for _ in range(_FRAMES_A_CAMERA):
            scene = relief * random.uniform(0.8, 1.2) + random.uniform(0, 40, (30, 40, 1))
            top = random.integers(480)
            pixels = cv2.add(cv2.resize(scene.astype(np.uint8), (640, 480)), grain[top : top + 480])
            yield cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _write_frames(data: PreparedSet, count: int, folder: Path) -> tuple[Path, Path]:
    """One real sequence over and over, as a folder and as a video."""
    sequence = sorted((data.image_dir / data.read("test").images[0].file).parent.iterdir())
    frames, video = folder / "frames", folder / "video.mp4"
    frames.mkdir(parents=True)
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), 1, (640, 480))
    for number, path in enumerate(islice(cycle(sequence), count)):
        writer.write(read_image(shutil.copyfile(path, frames / f"{1_600_000_000 + 60 * number}.jpg")))
    writer.release()
    return frames, video


def _repeat_set(data: PreparedSet, factor: int, copy: PreparedSet) -> Path:
    """As many images in each part as `factor` test parts hold."""
    part = data.read("test")
    copy.image_dir.mkdir(parents=True)
    for number in range(factor):
        (copy.image_dir / str(number)).symlink_to(data.image_dir.resolve())
    images = [
        replace(image, file=f"{number}/{image.file}") for number in range(factor) for image in part.images
    ]
    for split in SPLITS:
        copy.write(split, replace(part, images=tuple(images)))
    return copy.root


def _commands(
    stills: PreparedSet, sequences: PreparedSet, factor: int, folder: Path
) -> Iterator[tuple[str, int, Command]]:
    """Each interface's name, its count of images and its command."""
    count, out = factor * _FRAMES, folder / "out"
    frames, video = _write_frames(sequences, count, folder)
    yield (
        "`predict --sequence --no-draw`",
        count,
        ours("predict", frames, "--out", out, "--sequence", "--no-draw"),
    )
    yield "`predict --sequence`", count, ours("predict", frames, "--out", out, "--sequence")
    yield "`predict` on a video", count, ours("predict", video, "--out", out)
    yield "`watch --once`", count, ours("watch", frames, "--once", "--out", out)
    yield "Python, `camera(path, seconds)`", count, job(call_api, folder=frames)

    count, source, prepared = factor * _IMAGES, folder / "source", folder / "prepared"
    source.mkdir()
    for number, frame in enumerate(islice(_generated_frames(), count)):
        (source / f"{number:06}.jpg").write_bytes(frame)
        (source / f"{number:06}.xml").write_text(_LABELS.format(110 + number % 80))
    yield "`prepare`", count, ours("prepare", source, "--out", prepared)
    yield "`audit`", count, ours("audit", prepared)

    count = factor * len(stills.read("test").images)
    places = ["--data", _repeat_set(stills, factor, PreparedSet(folder / "repeated")), "--work-dir"]
    yield "`test`, an export", count, ours("test", shipped.NAME, *places, out)
    yield "`test`, a checkpoint", count, ours("test", shipped.CONFIG, shipped.NAME, *places, out)
    one_epoch = ["train", "tcsn_yolo_n", "--epochs=1", "--image-size=160"]
    yield "`train`, an epoch and its validation", count, ours(*one_epoch, *places, folder / "trained")


def measure(stills: PreparedSet, sequences: PreparedSet) -> list[Verdict]:
    starts = [run(ours(command, "--help")).seconds for command in COMMANDS]
    print(f"\n`--help` of the {len(starts)} commands: {spread(starts, 2)} s")
    rows: dict[str, list] = {}
    for factor in (1, FACTOR):
        with tempfile.TemporaryDirectory() as scratch:
            for name, count, command in _commands(stills, sequences, factor, Path(scratch)):
                rows.setdefault(name, [count]).append(run(command, (0, LEAK_STATUS)))
    print_table(
        "Interface",
        ["Images", "Seconds", f"{FACTOR}x: seconds", "Peak MB", f"{FACTOR}x: peak MB"],
        [
            (name, count, *(f"{one.seconds:.1f}" for one in runs), *(f"{one.megabytes:,.0f}" for one in runs))
            for name, (count, *runs) in rows.items()
        ],
    )
    growth = max(large.seconds / small.seconds for _, small, large in rows.values())
    _, small, large = list(rows.values())[-1]
    memory = large.megabytes / small.megabytes
    return [
        Verdict(
            f"Time for {FACTOR} times the input, at worst", f"≤ {FACTOR}x", f"{growth:.1f}", growth <= FACTOR
        ),
        Verdict(
            f"Training memory for {FACTOR} times the data",
            f"≤ {_MOST_MEMORY_GROWTH}x",
            f"{memory:.2f}",
            memory <= _MOST_MEMORY_GROWTH,
        ),
    ]

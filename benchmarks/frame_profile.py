"""Where one core's time goes on a frame, with the shipped model."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
from timing import print_table

import tcsn_yolo
from tcsn_yolo.media.drawing import draw_detections
from tcsn_yolo.media.images import read_image

NETWORK, FINDING = "Network", "Boxes and the second look"


def profile(folder: str) -> dict[str, float]:
    """The median milliseconds of each step, over one camera's frames."""
    cv2.setNumThreads(1)
    camera = tcsn_yolo.load().camera()
    detector, engine, frames = camera.detector, camera.detector.engine, []

    def timed(step: str, function: Callable[..., Any], *arguments: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments)
        frames[-1][step] += 1000 * (time.perf_counter() - started)
        return result

    def draw(path: Path, found: Any) -> None:
        cv2.imencode(".jpg", draw_detections(read_image(path), found, detector.classes))

    detector.engine = lambda *arguments: timed(NETWORK, engine, *arguments)
    for minute, path in enumerate(sorted(Path(folder).glob("*.jpg"))):
        frames.append(defaultdict(float))
        scaled = timed("Decoding and scaling", detector.scale, path)
        found = timed(
            FINDING, detector.find, timed("Views and history", camera.remember, scaled, 60 * minute).frame
        )
        frames[-1][FINDING] -= frames[-1][NETWORK]
        timed("Drawing", draw, path, found)
    return {step: statistics.median(frame[step] for frame in frames) for step in frames[0]}


def show(profiles: dict[str, dict[str, float]]) -> None:
    columns = list(profiles.values())
    rows = [(step, *(f"{steps[step]:.1f}" for steps in columns)) for step in columns[0]]
    shares = (1 - steps[NETWORK] / (sum(steps.values()) - steps["Drawing"]) for steps in columns)
    rows.append(("Outside the network, without drawing", *(f"{share:.0%}" for share in shares)))
    print_table("One core's ms a frame", list(profiles), rows)

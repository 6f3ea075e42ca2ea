"""Many cameras on one `watch` at its default settings: what they cost, and whether their alarms are on time.

Each camera plays a script of real frames, one for each look. One in ten shows a fire. An alarm is on time
if it is printed within one interval of the frame that raises it when that camera is watched alone.
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from timing import Command, Verdict, ours, peak_megabytes, print_table

import tcsn_yolo
from tcsn_yolo.alarms.events import Alarm
from tcsn_yolo.alarms.evidence import WEAKEST_SCORE
from tcsn_yolo.alarms.monitor import Monitor
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.evaluation.fires import sequences_of
from tcsn_yolo.inference.detector import Source
from tcsn_yolo.service.settings import LIVE_INTERVAL

LOOKS, _CLEAR_LOOKS = 11, 3
_FIRE_EVERY = 10
# By then every camera has begun, and has a history.
_SETTLED_SECONDS = 3 * LIVE_INTERVAL
_CORES = 2


class Scripts(NamedTuple):
    calm: list[Path]
    fire: list[Path]


class Cost(NamedTuple):
    cameras: int
    cores: float
    megabytes: float
    """The peak of resident memory."""

    @property
    def capacity(self) -> float:
        """The cameras that would fill two cores."""
        return _CORES * self.cameras / self.cores

    def row(self, title: str) -> tuple[str, ...]:
        milliseconds = 1000 * LIVE_INTERVAL * self.cores / self.cameras
        return title, *(f"{x:,.0f}" for x in (self.cameras, milliseconds, self.capacity, self.megabytes))


class Outcome(NamedTuple):
    cost: Cost
    due: int
    on_time: int
    others: int
    """Alarms that are late, or that the camera does not raise alone."""
    was_overloaded: bool

    @property
    def is_sound(self) -> bool:
        return 0 < self.due == self.on_time and not self.others and not self.was_overloaded

    def describe(self) -> str:
        return (
            f"{self.on_time} of {self.due} alarms on time, {self.others} others"
            + ", overloaded" * self.was_overloaded
        )

    def verdict(self, work: str, target: int) -> Verdict:
        measured = f"{self.cost.capacity:.0f} by CPU time; with {self.cost.cameras}, {self.describe()}"
        is_met = self.is_sound and min(self.cost.cameras, self.cost.capacity) >= target
        return Verdict(work, f"≥ {target}", measured, is_met)


def scripts_of(prepared: PreparedSet) -> list[Scripts]:
    """For the test split's fires: their last clear frames, and a few of those before their last labelled."""
    scripts = []
    for sequence in sequences_of(prepared, "test"):
        clear, smoke = (
            [prepared.image_dir / row.file for _, row in sequence.frames if row.label == label]
            for label in ("clear", "smoke")
        )
        fire = clear[-_CLEAR_LOOKS:] + smoke[_CLEAR_LOOKS - LOOKS :]
        if len(clear) >= len(fire) == LOOKS:
            scripts.append(Scripts(clear[-LOOKS:], fire))
    return [pair for pair in scripts if all(map(_is_one_view, pair))]


def _is_one_view(script: Sequence[Path]) -> bool:
    """Played this fast, the changing light of some scenes passes for a second view."""
    camera = tcsn_yolo.load().camera()
    frames = map(camera.detector.scale, script)
    return len({camera.remember(frame, n * LIVE_INTERVAL).look.view for n, frame in enumerate(frames)}) == 1


def burns(camera: int) -> bool:
    return camera % _FIRE_EVERY == 0


def alarms_alone(frames: Iterable[Source]) -> list[float]:
    """The seconds from the first frame to each that raises an alarm."""
    detector = tcsn_yolo.load(min_score=WEAKEST_SCORE)
    camera, monitor = detector.camera(), Monitor("", detector.classes)
    looks = (camera.look(frame, number * LIVE_INTERVAL) for number, frame in enumerate(frames))
    return [event.time for look in looks for event in monitor.replay(look, "") if isinstance(event, Alarm)]


@contextmanager
def running(command: Command) -> Iterator[psutil.Popen]:
    arguments = [sys.executable, *map(str, command)]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen(arguments, cwd=Path(__file__).parent, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def cost_of(process: psutil.Popen, cameras: int, seconds: float) -> Cost:
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    if process.poll() is not None:
        raise SystemExit(f"A process ended early, with status {process.returncode}.")
    return Cost(cameras, (sum(process.cpu_times()[:2]) - before) / seconds, peak_megabytes(process.pid))


def watch(addresses: Sequence[str], due: Sequence[list[float]], began: Callable[[int], float]) -> Outcome:
    """`due` is each camera's `alarms_alone`. `began` waits for a script's start, and gives its time."""
    events: list[tuple[float, dict[str, Any]]] = []
    sources = [f"{number}={address}" for number, address in enumerate(addresses)]
    with tempfile.TemporaryDirectory() as out, running(ours("watch", *sources, f"--out={out}")) as process:
        lines = ((time.monotonic(), json.loads(line)) for line in process.stdout)
        threading.Thread(target=events.extend, args=(lines,), daemon=True).start()
        starts = [began(number) for number in range(len(addresses))]
        time.sleep(max(0, min(starts) + _SETTLED_SECONDS - time.monotonic()))
        cost = cost_of(process, len(addresses), LOOKS * LIVE_INTERVAL - _SETTLED_SECONDS)
        time.sleep(max(0, max(starts) + (LOOKS - 0.5) * LIVE_INTERVAL - time.monotonic()))
    raised: list[list[float]] = [[] for _ in addresses]
    for at, event in events:
        if event["event"] == Alarm.kind:
            raised[int(event["camera"])].append(at - starts[int(event["camera"])])
    on_time = sum(
        came < seconds + LIVE_INTERVAL
        for own, alone in zip(raised, due, strict=True)
        for came, seconds in zip(own, alone, strict=False)
    )
    was_overloaded = any(event["event"] == "overloaded" for _, event in events)
    return Outcome(cost, sum(map(len, due)), on_time, sum(map(len, raised)) - on_time, was_overloaded)


def show(title: str, costs: dict[str, Cost]) -> None:
    heading = ["Cameras", "CPU ms a look", "Cameras that fill two cores", "Peak MB"]
    print_table(title, heading, [cost.row(name) for name, cost in costs.items()])

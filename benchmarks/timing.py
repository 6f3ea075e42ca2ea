"""Running contenders in turn, each in a fresh process, and printing their ratios. Linux only."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

Command = list[object]

_CALL = "import json, sys, {0}; print('\\n' + json.dumps({{'returned': {0}.{1}(**json.loads(sys.argv[1]))}}))"


class Finished(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of resident memory."""
    lines: list[tuple[float, dict[str, Any]]]
    """The JSON objects that it printed, each with its seconds from the start."""


def ours(*arguments: object) -> Command:
    return ["-m", "tcsn_yolo", *arguments]


def job(function: Callable[..., object], **arguments: object) -> Command:
    """Calls a function of this folder. Paths arrive as text."""
    module = Path(function.__code__.co_filename).stem
    return ["-c", _CALL.format(module, function.__name__), json.dumps(arguments, default=str)]


def peak_megabytes(pid: int) -> float:
    """Of resident memory; 0 once the process has ended. `ru_maxrss` would count its parent's too."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return 0.0


def _last_peak(pid: int) -> float:
    last = 0.0
    while peak := peak_megabytes(pid):
        last = peak
        time.sleep(0.05)
    return last


def run(command: Command, allowed: Sequence[int] = (0,)) -> Finished:
    """Runs Python with these arguments."""
    folders = filter(None, [str(Path(__file__).parent.resolve()), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    with tempfile.TemporaryFile("w+") as errors, ThreadPoolExecutor(1) as pool:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, command)], stdout=subprocess.PIPE, stderr=errors, env=environment
        )
        peak = pool.submit(_last_peak, process.pid)
        lines = [(time.perf_counter() - started, line) for line in process.stdout if line.startswith(b'{"')]
        status = process.wait()
        seconds = time.perf_counter() - started
        if status not in allowed:
            errors.seek(0)
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors.read()[-3000:]}")
    return Finished(seconds, peak.result(), [(at, json.loads(line)) for at, line in lines])


def call[Result](function: Callable[..., Result], **arguments: object) -> Result:
    return run(job(function, **arguments)).lines[-1][1]["returned"]


def in_turn[Result](contenders: Mapping[str, Callable[[], Result]], rounds: int) -> dict[str, list[Result]]:
    """Alternating spreads the machine's slow spells over all."""
    results: dict[str, list[Result]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            results[name].append(contender())
    return results


def race[Result](
    own: Mapping[str, Callable[[], Result]],
    peers: Mapping[str, Mapping[str, Callable[[], Result]]],
    rounds: int,
    cost: Callable[[Result], float],
) -> tuple[dict[str, list[Result]], dict[str, list[Result]]]:
    """Every contender's results, and each group of peers' best. Only the best run more than one round."""
    everyone = {**own, **{name: one for group in peers.values() for name, one in group.items()}}
    results = in_turn(everyone, 1)
    best = {title: min(group, key=lambda name: cost(results[name][0])) for title, group in peers.items()}
    for name, more in in_turn({name: everyone[name] for name in [*own, *best.values()]}, rounds - 1).items():
        results[name] += more
    return results, {title: results[name] for title, name in best.items()}


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def spread(values: Sequence[float], digits: int = 1) -> str:
    """The median, and the range."""
    low, middle, high = (
        f"{value:,.{digits}f}" for value in (min(values), statistics.median(values), max(values))
    )
    return middle if len(values) == 1 else f"{middle} ({low} to {high})"


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    """Round by round."""
    return [first / second for first, second in zip(above, below, strict=True)]


def print_table(title: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join([title, *heading])} |\n|---|{'--:|' * len(heading)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


class Verdict(NamedTuple):
    work: str
    target: str
    measured: str
    is_met: bool | None
    """None if it could not be measured."""


def judge_lead(work: str, leads: Sequence[float], target: float, is_accurate: bool = True) -> Verdict:
    measured = spread(leads, 2) + ("" if is_accurate else ", but accuracy was lost")
    return Verdict(work, f"≥ {target:g}x", measured, is_accurate and statistics.median(leads) >= target)

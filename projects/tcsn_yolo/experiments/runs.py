"""Training and testing each config and seed once, each in a process of its own."""

import hashlib
import json
import os
import queue
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine.checkpoints import BEST, epoch_checkpoints
from tcsn_yolo.errors import UserError
from tcsn_yolo.evaluation.coco import AP50
from tcsn_yolo.files import write_json

_LOG_LINES_SHOWN = 8


@dataclass(frozen=True)
class Run:
    """One training. `arguments` are what `tcsn-yolo train` and `test` share, the config first."""

    folder: Path
    arguments: tuple[str, ...]
    training_arguments: tuple[str, ...]
    identity: dict[str, Any]
    """What must be the same for a finished run in `folder` to count."""

    def test_folder(self, data: Path) -> Path:
        """Named by what is tested, so that results never outlive a change to the set."""
        annotations = PreparedSet(data).annotation_file("test").read_bytes()
        return self.folder / f"test_{data.resolve().name}_{hashlib.sha256(annotations).hexdigest()[:8]}"

    def is_trained(self) -> bool:
        marker = self.folder / "trained.json"
        if not marker.is_file():
            return False
        stored = json.loads(marker.read_bytes())
        if changed := [
            key for key in self.identity if stored.get(key, self.identity[key]) != self.identity[key]
        ]:
            raise UserError(
                f"{self.folder} holds a run with other settings ({', '.join(changed)}). "
                "Choose another --work-dir."
            )
        return True

    def is_tested(self, data: Path) -> bool:
        return self.is_trained() and (self.test_folder(data) / "metrics.json").is_file()

    def history(self) -> list[dict[str, float]]:
        return json.loads((self.folder / "history.json").read_bytes())

    def metrics(self, data: Path) -> dict[str, float]:
        return json.loads((self.test_folder(data) / "metrics.json").read_bytes())


def make_slots(jobs: int | None) -> list[dict[str, str]]:
    """By default a run for each GPU, or one on the CPU. More share the GPUs in turn, and the cores evenly."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",") if visible else [str(number) for number in range(torch.cuda.device_count())]
    gpus = gpus[: torch.cuda.device_count()]
    jobs = jobs or max(1, len(gpus))
    cores = {"OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // jobs)), "LOCAL_WORLD_SIZE": str(jobs)}
    return [cores | ({"CUDA_VISIBLE_DEVICES": gpus[job % len(gpus)]} if gpus else {}) for job in range(jobs)]


def finish_runs(
    runs: Sequence[Run], data: Path, test_sets: Sequence[Path], slots: Sequence[dict[str, str]]
) -> list[str]:
    """Does what is left, a run at a time in each slot (environment variables). Returns the failures."""
    pending = [run for run in runs if not (run.is_trained() and all(map(run.is_tested, test_sets)))]
    print(f"{len(runs) - len(pending)} of {len(runs)} runs are finished already", flush=True)
    free: queue.SimpleQueue[dict[str, str]] = queue.SimpleQueue()
    for slot in slots:
        free.put(slot)

    def finish(run: Run) -> str | None:
        slot = free.get()
        try:
            _finish(run, data, test_sets, slot)
        except UserError as error:
            return str(error)
        finally:
            free.put(slot)
        return None

    pool = ThreadPoolExecutor(len(slots))
    try:
        return [failure for failure in pool.map(finish, pending) if failure]
    finally:
        pool.shutdown(cancel_futures=True)


def _finish(run: Run, data: Path, test_sets: Sequence[Path], slot: dict[str, str]) -> None:
    run.folder.mkdir(parents=True, exist_ok=True)
    config, *options = run.arguments
    if not run.is_trained():
        resume = ["--resume"] if epoch_checkpoints(run.folder) else []
        print(
            f"{'Resuming' if resume else 'Training'} {run.folder}; progress is in its output.txt", flush=True
        )
        places = [f"--data={data}", f"--work-dir={run.folder}"]
        _call(run, slot, ["train", config, *places, *resume, *run.training_arguments, *options])
        write_json(run.folder / "trained.json", run.identity)
        # A finished run has no use for the optimiser's state, which is most of its size.
        for checkpoint in epoch_checkpoints(run.folder):
            checkpoint.unlink()
    for test_set in test_sets:
        if not run.is_tested(test_set):
            places = [f"--data={test_set}", f"--work-dir={run.test_folder(test_set)}"]
            _call(run, slot, ["test", config, str(run.folder / BEST), *places, *options])
            print(
                f"{run.folder}: AP50 {100 * run.metrics(test_set)[AP50]:.1f} on {test_set}",
                flush=True,
            )


def _call(run: Run, slot: dict[str, str], arguments: list[str]) -> None:
    log = run.folder / "output.txt"
    with log.open("ab") as output:
        command = [sys.executable, "-m", "tcsn_yolo", *arguments]
        status = subprocess.run(
            command, stdout=output, stderr=output, env=os.environ | slot, check=False
        ).returncode
    if status:
        last_lines = log.read_text(errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
        raise UserError(
            "\n  ".join([f"{run.folder} failed in {arguments[0]}; the end of {log}:", *last_lines])
        )

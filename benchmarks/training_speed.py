"""Times whole training epochs, ours beside Ultralytics YOLOv8's, on one prepared set.

Needs `pip install -r requirements/peers.txt`. Each figure is the median epoch after the first, loading and
augmentation included, validation and saving left out.
"""

import argparse
import contextlib
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from peers import open_yolo, write_yolo_set

from tcsn_yolo.data.prepared import PreparedSet

PEER_SETTINGS: dict[str, dict[str, Any]] = {
    "defaults": {},
    # Unpadded frames and no mosaic, as in our recipe, with its options for speed except torch.compile.
    "tuned": {"rect": True, "mosaic": 0.0, "cache": "ram", "deterministic": False},
}


class _EnoughError(Exception):
    """Ends the peer's training before it validates and saves."""


def time_ours(config: str, args: argparse.Namespace, folder: Path) -> list[float]:
    command = [
        sys.executable,
        "-m",
        "tcsn_yolo",
        "train",
        config,
        f"--data={args.data}",
        f"--work-dir={folder}",
    ]
    recipe = [f"--epochs={args.epochs}", f"--batch-size={args.batch_size}", f"--image-size={args.image_size}"]
    rarely = [
        f"{key}={args.epochs}" for key in ("default_hooks.checkpoint.interval", "train_cfg.val_interval")
    ]
    subprocess.run([*command, *recipe, "--cfg-options", *rarely], check=True, stdout=subprocess.DEVNULL)
    return [row["seconds"] for row in json.loads((folder / "history.json").read_text())]


def time_peer(settings: dict[str, Any], args: argparse.Namespace, description: Path) -> list[float]:
    starts: list[float] = []
    seconds: list[float] = []

    def start(_: object) -> None:
        starts.append(time.perf_counter())

    def end(_: object) -> None:
        seconds.append(time.perf_counter() - starts[-1])
        if len(seconds) == args.epochs:
            raise _EnoughError

    model = open_yolo(f"yolov8{args.size}.yaml")
    model.add_callback("on_train_epoch_start", start)
    model.add_callback("on_train_epoch_end", end)
    with contextlib.suppress(_EnoughError):
        recipe = {"batch": args.batch_size, "imgsz": args.image_size, "pretrained": False}
        quiet = {"val": False, "save": False, "plots": False, "project": description.parent}
        model.train(data=description, **recipe, **quiet, **settings)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--size", choices=["n", "l"], default="n")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--image-size", type=int, default=640)
    args = parser.parse_args()
    prepared = PreparedSet(args.data)
    part = prepared.read("train")

    def report(name: str, seconds: list[float]) -> None:
        rates = [len(part.images) / epoch for epoch in seconds[1:]]
        print(
            f"{name}: {statistics.median(rates):.1f} images/s ({min(rates):.1f} to {max(rates):.1f})",
            flush=True,
        )

    with tempfile.TemporaryDirectory() as scratch:
        for config in (f"yolov8_{args.size}", f"tcsn_yolo_{args.size}"):
            report(config, time_ours(config, args, Path(scratch, config)))
        description = write_yolo_set(prepared.image_dir, part.images, part.classes, Path(scratch))
        for name, settings in PEER_SETTINGS.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fresh_process:
                seconds = fresh_process.submit(time_peer, settings, args, description).result()
            report(f"Ultralytics YOLOv8{args.size}, {name}", seconds)


if __name__ == "__main__":
    main()

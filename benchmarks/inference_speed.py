"""Times whole processes that detect in a folder of JPEGs: ours, and the peers', in turn.

python benchmarks/inference_speed.py hpwren figlib

The peers run untrained weights, which find nothing and so cost them the least.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import open_yolo, write_yolo_set

from tcsn_yolo.data.prepared import PreparedSet

# Both print nothing, and take a model, a folder, an output folder and whether to draw.
ULTRALYTICS = """
import sys; from peers import open_yolo
model, folder, out, draw = sys.argv[1:]
results = open_yolo(model).predict(folder, stream=True, verbose=False, save=bool(draw), project=out)
assert sum(1 for _ in results)
"""
SAHI = """
import pathlib, sys; from peers import open_yolo
model, folder, *_ = sys.argv[1:]
yolo = open_yolo(model)
from sahi import AutoDetectionModel; from sahi.predict import get_sliced_prediction
wrapped = AutoDetectionModel.from_pretrained("ultralytics", model=yolo, category_mapping={"0": "smoke"})
for path in sorted(pathlib.Path(folder).iterdir()):
    get_sliced_prediction(str(path), wrapped, slice_height=640, slice_width=640, verbose=0)
"""


def export_peer(data: PreparedSet, folder: Path) -> tuple[Path, Path]:
    """YOLO26n for one class, for torch and as OpenVINO INT8 at the frames' own shape."""
    weights, exported = folder / "yolo26n.pt", folder / "yolo26n_int8_openvino_model"
    if not exported.exists():
        shutil.rmtree(folder, ignore_errors=True)
        part, model = data.read("train"), open_yolo("yolo26n.yaml")
        model.model = type(model.model)("yolo26n.yaml", nc=1, verbose=False)
        description = write_yolo_set(data.image_dir, part.images[:8], part.classes, folder / "calibration")
        model.ckpt = {}
        model.save(weights)
        open_yolo(weights).export(format="openvino", int8=True, imgsz=(480, 640), data=description)
    return weights, exported


def compare(title: str, commands: dict[str, list[object]], files: list[Path], repeats: int) -> None:
    """A run on one frame gives the start-up, and a run on all gives the rest. "{}" stands for the folder."""
    if len(files) < 2:
        return
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as scratch:
        folders = Path(scratch, "one"), Path(scratch, "all")
        for folder, chosen in zip(folders, (files[:1], files), strict=True):
            folder.mkdir()
            for file in chosen:
                shutil.copy(file, folder)
        for _ in range(repeats):
            for name, command in commands.items():
                one, every = (
                    seconds([folder if part == "{}" else part for part in command]) for folder in folders
                )
                times[name].append((one, every))
    print(f"\n{title}: {len(files)} frames\n")
    print("| | First result, s | Whole run, s | Each further frame, ms |\n|---|--:|--:|--:|")
    for name, pairs in times.items():
        further = [1000 * (every - one) / (len(files) - 1) for one, every in pairs]
        first, whole = (statistics.median(column) for column in zip(*pairs, strict=True))
        spread = f"{statistics.median(further):.1f} ({min(further):.1f} to {max(further):.1f})"
        print(f"| {name} | {first:.2f} | {whole:.1f} | {spread} |", flush=True)


def seconds(command: list[object]) -> float:
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, *map(str, command)], check=True, stdout=subprocess.DEVNULL, cwd=Path(__file__).parent
    )
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a prepared set of 640 × 480 sequences")
    parser.add_argument("large", type=Path, help="a folder with one camera's 3072 × 2048 frames")
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--large-frames", type=int, default=12)
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    data, work = PreparedSet(args.data), Path("work_dirs/inference_speed").resolve()
    weights, int8 = export_peer(data, work / "peer")
    ours = ["-m", "tcsn_yolo", "predict", "{}", "--out", work / "ours"]
    small = {
        "`predict`, drawing": ours,
        "`predict --no-draw`": [*ours, "--no-draw"],
        "`predict --no-draw --sequence`": [*ours, "--no-draw", "--sequence"],
        "`predict --no-draw --engine openvino`": [*ours, "--no-draw", "--engine=openvino"],
        "YOLO26n, torch": ["-c", ULTRALYTICS, weights, "{}", work / "drawn", ""],
        "YOLO26n, OpenVINO INT8": ["-c", ULTRALYTICS, int8, "{}", work / "drawn", ""],
    }
    compare("640 × 480", small, sorted(data.image_dir.rglob("*.jpg"))[: args.frames], args.repeats)
    large = {
        "`predict --no-draw --sequence`": [*ours, "--no-draw", "--sequence"],
        "SAHI, YOLO26n, torch": ["-c", SAHI, weights, "{}"],
    }
    compare("3072 × 2048", large, sorted(args.large.rglob("*.jpg"))[: args.large_frames], args.repeats)


if __name__ == "__main__":
    main()

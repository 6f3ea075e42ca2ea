"""Whole processes that detect in a folder of JPEGs. Our accuracy is scored from the timed runs' output."""

import shutil
import statistics
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import peer_predictions
import stock_mmyolo
from peers import untrained
from timing import (
    Command,
    Finished,
    Verdict,
    call,
    job,
    judge_lead,
    ours,
    print_table,
    race,
    ratios,
    run,
    spread,
)

from tcsn_yolo.data.prepared import LabelledImage, PreparedSet
from tcsn_yolo.detections import Detections, touching
from tcsn_yolo.evaluation.coco import ScoredFrame, evaluate
from tcsn_yolo.inference import shipped
from tcsn_yolo.inference.engines import has_bf16
from tcsn_yolo.inference.predict_files import RESULTS

# Twice the best AP50 that we have seen from a peer on the camera split (docs/performance.md).
LOWEST_AP50 = 2 * 11.7
# Of the large frames that have a labelled plume.
LOWEST_SHARE_FOUND = 0.5

Runs = dict[str, list[Finished]]


def _frame_lines(finished: Finished) -> list[tuple[float, dict]]:
    return [(seconds, line) for seconds, line in finished.lines if "source" in line]


def _frame_ms(runs: Sequence[Finished]) -> list[float]:
    """From the first result to the last, so that a peer's slow start does not count against it."""
    return [1000 * (lines[-1][0] - lines[0][0]) / (len(lines) - 1) for lines in map(_frame_lines, runs)]


def _detections(finished: Finished, images: Sequence[LabelledImage]) -> list[ScoredFrame]:
    found = {Path(line["source"]).name: line["detections"] for _, line in _frame_lines(finished)}
    frames = []
    for image in images:
        own = found[_flat_name(image.file)]
        boxes, scores = (np.array([one[key] for one in own], np.float32) for key in ("box", "score"))
        detections = Detections(boxes.reshape(-1, 4), scores, np.zeros(len(own), np.int64))
        frames.append(ScoredFrame(Path(image.file), image, detections))
    return frames


def _flat_name(file: str) -> str:
    return file.replace("/", "-")


def _copy(data: PreparedSet, files: Sequence[str], folder: Path) -> Path:
    folder.mkdir()
    for file in files:
        shutil.copyfile(data.image_dir / file, folder / _flat_name(file))
    return folder


def _predict(folder: Path, *options: str) -> Command:
    """Its lines come to us as they are written."""
    if not (out := folder.with_name("predicted")).exists():
        out.mkdir()
        (out / RESULTS).symlink_to("/dev/stdout")
    return ours("predict", folder, f"--out={out}", *options)


def _race(
    title: str,
    own: Mapping[str, Command],
    peers: Mapping[str, Mapping[str, Command]],
    rounds: int,
    accuracy: tuple[str, Callable[[Finished], float]],
) -> Runs:
    def runners(commands: Mapping[str, Command]) -> dict[str, Callable[[], Finished]]:
        return {name: partial(run, command) for name, command in commands.items()}

    groups = {name: runners(group) for name, group in peers.items()}
    runs, fastest = race(runners(own), groups, rounds, lambda one: _frame_ms([one])[0])
    rows = [
        (
            name,
            f"{statistics.median(_frame_lines(one)[0][0] for one in own_runs):.1f}",
            f"{statistics.median(one.seconds for one in own_runs):.1f}",
            spread(_frame_ms(own_runs)),
            f"{min(map(accuracy[1], own_runs)):.1f}" if name in own else "",
        )
        for name, own_runs in runs.items()
    ]
    print_table(title, ["First result, s", "Whole process, s", "Each further frame, ms", accuracy[0]], rows)
    return runs | fastest


def _weights(name: str, cache: Path) -> str:
    return call(untrained, name=name, folder=cache)


def _export(name: str, shape: tuple[int, int], batch: int, data: PreparedSet, cache: Path) -> str:
    return call(
        peer_predictions.export_int8, name=name, shape=shape, batch=batch, data=data.root, folder=cache
    )


def small_frames(data: PreparedSet, cache: Path, rounds: int) -> list[Verdict]:
    """The labelled frames of the test part, as still images."""
    part = data.read("test")

    def ap50(finished: Finished) -> float:
        return 100 * evaluate(_detections(finished, part.images), part.classes, 0)[0]["bbox_mAP_50"]

    with tempfile.TemporaryDirectory() as scratch:
        folder = _copy(data, [image.file for image in part.images], Path(scratch, "frames"))
        peer = partial(job, peer_predictions.ultralytics, folder=folder)
        int8 = Path(scratch, "int8.onnx")
        run(ours("export", shipped.CONFIG, shipped.NAME, "--int8", f"--data={data.root}", f"--out={int8}"))
        openvino = "--no-draw --engine openvino"
        choices = ["", "--no-draw", openvino, *[f"{openvino}-bf16"] * has_bf16()]
        as_shipped = {f"`{f'predict {one}'.strip()}`": _predict(folder, *one.split()) for one in choices}
        own = as_shipped | {
            "Our `export --int8`, in OpenVINO": _predict(folder, *openvino.split(), f"--model={int8}")
        }
        settings = [(name, batch) for name in ("YOLO26n", "YOLOv8n") for batch in (1, 4)]
        peers = {
            "torch": {
                f"{name}, torch, batch {batch}": peer(model=_weights(name.lower(), cache), batch=batch)
                for name, batch in settings
            }
            | {"Stock MMYOLO YOLOv8n": job(stock_mmyolo.predict, folder=folder)},
            "export": {
                f"{name}, OpenVINO INT8, batch {batch}": peer(
                    model=_export(name.lower(), (480, 640), batch, data, cache), batch=batch
                )
                for name, batch in settings
            },
        }
        runs = _race(f"{len(part.images)} frames of 640 × 480", own, peers, rounds, ("AP50", ap50))

    def judge(work: str, name: str, rival: str) -> Verdict:
        leads = ratios(_frame_ms(runs[rival]), _frame_ms(runs[name]))
        return judge_lead(work, leads, 2, min(map(ap50, runs[name])) >= LOWEST_AP50)

    fastest = min(as_shipped, key=lambda name: statistics.median(_frame_ms(runs[name])))
    return [
        judge("`predict` by default, over the fastest peer on torch", "`predict`", "torch"),
        judge("Our fastest setting, over the fastest INT8 export", fastest, "export"),
    ]


def large_frames(source: Path, data: PreparedSet, cache: Path, rounds: int) -> list[Verdict]:
    """`source` is one camera's frames with a box list. `data` only calibrates the peer's export."""
    with tempfile.TemporaryDirectory() as scratch:
        large = PreparedSet(Path(scratch, "set"))
        run(ours("prepare", source, "--split=test", f"--out={large.root}"))
        labelled = [image for image in large.read("test").images if image.boxes]
        files = [path.relative_to(large.image_dir).as_posix() for path in large.image_dir.rglob("*.jpg")]
        folder = _copy(large, files, Path(scratch, "frames"))

        def found(finished: Finished) -> float:
            return 100 * statistics.mean(
                bool(touching(frame.found.boxes, [box.corners for box in frame.truth.boxes]).any())
                for frame in _detections(finished, labelled)
            )

        peer, name = partial(job, peer_predictions.sahi, folder=folder), "`predict --no-draw --sequence`"
        peers = {
            "torch": {"SAHI, YOLO26n, torch, batch 4": peer(model=_weights("yolo26n", cache), batch=4)},
            "export": {
                "SAHI, YOLO26n, OpenVINO INT8": peer(
                    model=_export("yolo26n", (640, 640), 1, data, cache), batch=1
                )
            },
        }
        own = {name: _predict(folder, "--no-draw", "--sequence")}
        title = f"{len(files)} frames of {labelled[0].width} × {labelled[0].height}"
        runs = _race(title, own, peers, rounds, ("Plume found, %", found))
    is_accurate = min(map(found, runs[name])) >= 100 * LOWEST_SHARE_FOUND
    return [
        judge_lead(work, ratios(_frame_ms(runs[rival]), _frame_ms(runs[name])), target, is_accurate)
        for work, rival, target in (
            ("A large frame, over SAHI on torch", "torch", 4),
            ("A large frame, over SAHI on an export", "export", 2),
        )
    ]

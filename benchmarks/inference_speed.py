"""Whole processes that detect in a folder of JPEGs. Our accuracy is scored from the timed runs' output."""

import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import peer_predictions
from peers import untrained
from subsets import subset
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

MOST_AP50_LOST = 2.0
# Of the large frames that have a labelled plume.
LOWEST_SHARE_FOUND = 0.5
# The peers' exports are faster so than frame by frame.
_PEER_BATCH = 4
# What Ultralytics YOLOv8n scores on these frames, by ultralytics_new_cameras.py (docs/model_card.md).
_PEERS_AP50 = 13.7
_SMALLER = "The same at 224 pixels"

Runs = dict[str, list[Finished]]


def _frame_lines(finished: Finished) -> list[tuple[float, dict]]:
    return [(seconds, line) for seconds, line in finished.lines if "source" in line]


def _frame_ms(runs: Sequence[Finished]) -> list[float]:
    """From the first result to the last, so that a peer's slow start does not count against it."""
    return [1000 * (lines[-1][0] - lines[0][0]) / (len(lines) - 1) for lines in map(_frame_lines, runs)]


def _scored(image: LabelledImage, line: dict) -> ScoredFrame:
    boxes, scores = (
        np.array([one[key] for one in line["detections"]], np.float32) for key in ("box", "score")
    )
    found = Detections(boxes.reshape(-1, 4), scores, np.zeros(len(scores), np.int64))
    return ScoredFrame(Path(image.file), image, found)


def _detections(finished: Finished, images: Sequence[LabelledImage]) -> list[ScoredFrame]:
    lines = {Path(line["source"]).name: line for _, line in _frame_lines(finished)}
    return [_scored(image, lines[_flat_name(image.file)]) for image in images]


def ap50_of(lines: Iterable[dict], data: PreparedSet) -> float:
    """From `predict`'s lines on the test split of a subset."""
    part, by_name = data.read("test"), {Path(line["source"]).name: line for line in lines}
    frames = [_scored(image, by_name[Path(image.file).name]) for image in part.images]
    return 100 * evaluate(frames, part.classes, 0)[0]["bbox_mAP_50"]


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
    """Exports on the test split's labelled frames, as still images. The peers' fastest is OpenVINO's INT8."""
    with tempfile.TemporaryDirectory() as scratch:
        small = subset(data, Path(scratch), test=200)
        folder, int8 = small.image_dir / "test", cache / "tcsn_n_int8.onnx"
        if not int8.exists() or int8.stat().st_mtime < shipped.MODELS["tcsn_n"].checkpoint.stat().st_mtime:
            # Its accuracy is judged below.
            run(
                ours(
                    "export", "tcsn_n", "--int8", "--most-ap-lost=100", f"--data={data.root}", f"--out={int8}"
                )
            )
        fast = "--engine openvino-bf16" if has_bf16() else "--engine openvino"
        choices = {
            "`tcsn_n`": "--model tcsn_n",
            f"`tcsn_n {fast}`": f"--model tcsn_n {fast}",
            "`tcsn_n` as INT8, in OpenVINO": f"--model {int8} --engine openvino",
        }
        for_comparison = {
            _SMALLER: f"--model {int8} --engine openvino --image-size 224",
            "`smoke_n`": "",
        }
        own = {
            name: _predict(folder, "--no-draw", *one.split())
            for name, one in (choices | for_comparison).items()
        }
        peers = {
            f"{name}, OpenVINO INT8, batch {_PEER_BATCH}": job(
                peer_predictions.ultralytics,
                folder=folder,
                model=_export(name.lower(), (288, 384), _PEER_BATCH, data, cache),
                batch=_PEER_BATCH,
            )
            for name in ("YOLO26n", "YOLOv8n")
        }

        def ap50(finished: Finished) -> float:
            return ap50_of((line for _, line in _frame_lines(finished)), small)

        runs = _race("Exports at 384 pixels", own, {"peer": peers}, rounds, ("AP50", ap50))
        lowest = ap50(runs["`tcsn_n`"][0]) - MOST_AP50_LOST
        matches_peer = min(map(ap50, runs[_SMALLER])) >= _PEERS_AP50
        accurate = [runs[name] for name in choices if min(map(ap50, runs[name])) >= lowest]
    fastest = min(map(_frame_ms, accurate), key=statistics.median)
    work = "`tcsn_n`'s fastest accurate export, over the peers' fastest"
    peer = _frame_ms(runs["peer"])
    return [
        judge_lead(work, ratios(peer, fastest), 1),
        judge_lead(
            "The same, at the peer's AP50 or more", ratios(peer, _frame_ms(runs[_SMALLER])), 2, matches_peer
        ),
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

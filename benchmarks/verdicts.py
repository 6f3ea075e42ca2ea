"""What "not smoke" does on the folds: to later false alarms, to fires, and to plumes pasted at its place.

python benchmarks/verdicts.py WORK_DIR_OF_CROSS_VALIDATE
"""

import argparse
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from timing import print_table

from tcsn_yolo.alarms.events import Alarm
from tcsn_yolo.alarms.evidence import THRESHOLD, WEAKEST_SCORE
from tcsn_yolo.alarms.holding import Advice
from tcsn_yolo.alarms.lessons import Lesson, Verdict, in_force
from tcsn_yolo.alarms.monitor import Monitor
from tcsn_yolo.data.histories import run_histories
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.detections import areas, touching
from tcsn_yolo.engine.checkpoints import BEST
from tcsn_yolo.engine.config import load_config
from tcsn_yolo.evaluation.fires import FireSequence
from tcsn_yolo.experiments.candidates import Candidates, open_network
from tcsn_yolo.experiments.fitting import fit_second_look
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.inference.history import COLOUR
from tcsn_yolo.inference.look import Look
from tcsn_yolo.inference.second_look import SecondLook
from tcsn_yolo.media.images import Pixels, read_image
from tcsn_yolo.synthetic.cutouts import Cutout, cut_out

_PASTED_FRAMES = 8
_SIZE = 640


class Fold(NamedTuple):
    checkpoint: Path
    data: PreparedSet
    second_look: SecondLook
    seen: list[tuple[FireSequence, list[Look]]]
    """In order of time."""


class Raised(NamedTuple):
    fire: FireSequence
    frame: int
    lesson: Lesson
    """What "not smoke" would teach."""
    is_smoke: bool | None
    is_repeat: bool
    """An earlier false alarm of its camera was at its place."""

    @property
    def seconds(self) -> int:
        return self.fire.frames[self.frame][0]


def read_folds(folder: Path) -> Iterator[Fold]:
    files = sorted(folder.glob("fold*/candidates_*.npz"))
    sets = [PreparedSet(folder / "sets" / file.stem.removeprefix("candidates_")) for file in files]
    found = [Candidates.load(file, data, "val") for file, data in zip(files, sets, strict=True)]
    for file, data, own in zip(files, sets, found, strict=True):
        second_look = fit_second_look(
            [one for other in found if other is not own for one in other.examples()]
        )
        seen = [(fire, [_in_one_view(look) for look in looks]) for fire, looks in own.seen(second_look)]
        yield Fold(file.with_name(BEST), data, second_look, sorted(seen, key=lambda one: one[0].frames[0][0]))


def _in_one_view(look: Look) -> Look:
    """The cameras are fixed, and a watch that ran on between two sequences would have kept their view."""
    return replace(look, view=look.view and "view")


def alarms_of(fold: Fold, threshold: float, marked: Sequence[bool] = ()) -> list[Raised]:
    """Each alarm whose `is_smoke` is among `marked` is called "not smoke" as it comes."""
    raised: dict[str | None, list[Raised]] = defaultdict(list)
    for fire, looks in fold.seen:
        own, monitor = raised[fire.frames[0][1].camera], Monitor(fire.name, ["smoke"], threshold=threshold)
        for number, ((seconds, row), look) in enumerate(zip(fire.frames, looks, strict=True)):
            monitor.advise(Advice(in_force([one.lesson for one in own if one.is_smoke in marked])), seconds)
            for alarm in (event for event in monitor.replay(look, row.file) if isinstance(event, Alarm)):
                lesson = Lesson(alarm.id, Verdict.NOT_SMOKE, alarm.view, monitor.appearances[alarm.id])
                hit = fire.on_plume(seconds, row, [alarm.box])
                is_repeat = any(one.is_smoke is False and one.lesson.is_at(lesson.place) for one in own)
                own.append(Raised(fire, number, lesson, None if hit is None else bool(hit[0]), is_repeat))
    return [one for own in raised.values() for one in own]


def times_by_fire(raised: Sequence[Raised]) -> dict[str, list[int]]:
    times = defaultdict(list)
    for one in raised:
        if one.is_smoke and one.fire.is_timed_fire:
            times[one.fire.name].append(one.seconds)
    return times


def real_plumes(fold: Fold) -> Iterator[list[Cutout]]:
    """The first labelled frames of each fire, cut out by their difference from its last clear frame."""
    for fire, _ in fold.seen:
        rows, images = [row for _, row in fire.frames], list(fire.labelled.values())[:_PASTED_FRAMES]
        if fire.is_timed_fire and (clear := [row.file for row in rows if row.label == "clear"][-1:]):
            wanted = {*clear, *(image.file for image in images)}
            planes = dict(run_histories(fold.data.image_dir, rows, wanted, _SIZE))
            boxes = [np.multiply(image.boxes[0].corners, _SIZE / image.width) for image in images]
            if planes.keys() == wanted:
                pairs = zip(images, boxes, strict=True)
                cutouts = [cut_out(planes[image.file], planes[clear[0]], box) for image, box in pairs]
                if len(cutouts) == _PASTED_FRAMES and all(cutouts):
                    yield cutouts


def paste(pixels: Pixels, cutout: Cutout, scale: float, middle: np.ndarray) -> Pixels:
    shift = middle - scale * cutout.box.reshape(2, 2).mean(0)
    matrix = np.array([[scale, 0, shift[0]], [0, scale, shift[1]]])
    added = cv2.warpAffine(np.ascontiguousarray(cutout.added[..., COLOUR]), matrix, pixels.shape[1::-1])
    return (pixels + added).round().clip(0, 255).astype(np.uint8)


def pasted_looks(fold: Fold, false: Sequence[Raised], config: str) -> Iterator[tuple[Raised, list[Look]]]:
    """From the frame after each false alarm, a plume of about its size grows on top of it."""
    info, engine = open_network(load_config(config), fold.checkpoint)
    detector = Detector(replace(info, second_look=fold.second_look), engine, min_score=WEAKEST_SCORE)
    for alarm, cutouts in zip(false, cycle(real_plumes(fold))):
        camera, place, looks = detector.camera(), alarm.lesson.place, []
        for number, (seconds, row) in enumerate(alarm.fire.frames[: alarm.frame + 1 + _PASTED_FRAMES]):
            pixels = read_image(fold.data.image_dir / row.file)
            if number <= alarm.frame:
                camera.remember(camera.detector.scale(pixels), seconds)
                continue
            scale = np.sqrt(areas(place) / areas(cutouts[0].box)).clip(0.5, 2).item()
            pixels = paste(pixels, cutouts[len(looks)], scale, np.reshape(place, (2, 2)).mean(0))
            looks.append(_in_one_view(camera.look(pixels, seconds)))
        yield alarm, looks


def frames_to_alarm(at: Raised, looks: Sequence[Look], lessons: list[Lesson]) -> int | None:
    monitor = Monitor("", ["smoke"], threshold=THRESHOLD)
    monitor.advise(Advice(lessons), 0)
    for number, look in enumerate(looks):
        boxes = [event.box for event in monitor.replay(look, "") if isinstance(event, Alarm)]
        if touching(boxes, at.lesson.place).any():
            return number
    return None


def report_marking(folds: Sequence[Fold], threshold: float) -> None:
    plain, marking, wrong = (
        [one for fold in folds for one in alarms_of(fold, threshold, marked)]
        for marked in ([], [False], [True])
    )
    first, rows = times_by_fire(plain), []
    for name, raised in (("none", plain), ("not smoke, on each false alarm", marking)):
        false, fires = [one for one in raised if one.is_smoke is False], times_by_fire(raised)
        later = sum(fire not in fires or fires[fire][0] > times[0] for fire, times in first.items())
        rows.append((name, len(false), sum(one.is_repeat for one in false), len(fires), later))
    heading = ["False alarms", "at an earlier one's place", "Fires found", "lost or later"]
    print_table(f"Verdicts, at {threshold:g}", heading, rows)
    again = [(times[1] - times[0]) / 60 for times in times_by_fire(wrong).values() if len(times) > 1]
    print(
        f"\nWrongly called not smoke, {len(again)} of {len(times_by_fire(wrong))} fires alarm again, "
        f"after a median of {statistics.median(again):.0f} minutes and at most {max(again):.0f}."
    )


def report_pasting(folds: Sequence[Fold], threshold: float, config: str) -> None:
    delays = []
    for fold in folds:
        false = [one for one in alarms_of(fold, threshold, [False]) if one.is_smoke is False]
        whole = [one for one in false if one.frame + _PASTED_FRAMES < len(one.fire.frames)]
        for alarm, looks in pasted_looks(fold, whole, config):
            known = [one for one in false[: false.index(alarm) + 1] if _camera(one) == _camera(alarm)]
            unpasted = next(own for fire, own in fold.seen if fire is alarm.fire)[alarm.frame + 1 :]
            without = frames_to_alarm(alarm, looks, [])
            if without is None or frames_to_alarm(alarm, unpasted[:_PASTED_FRAMES], []) is not None:
                continue
            marked = frames_to_alarm(alarm, looks, [one.lesson for one in known])
            delays.append(None if marked is None else marked - without)
            if marked is None:
                print(f"Held back: the plume pasted after {alarm.fire.frames[alarm.frame][1].file}")
    print(f"\nOf {len(delays)} pasted plumes that alarm at {THRESHOLD}, verdicts stop {delays.count(None)}.")
    print(f"The others come this many frames later: {sorted(one for one in delays if one is not None)}")


def _camera(alarm: Raised) -> str | None:
    return alarm.fire.frames[0][1].camera


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threshold", type=float, default=0.15)
    parser.add_argument("--config", default="tcsn_yolo_n_temporal")
    args = parser.parse_args()
    folds = list(read_folds(args.folder))
    report_marking(folds, args.threshold)
    report_pasting(folds, args.threshold, args.config)

"""Running a Detector over one part of a prepared set. No torch."""

from collections.abc import Iterator
from pathlib import Path

from tcsn_yolo.data.frames import frames_of
from tcsn_yolo.data.histories import in_sequences
from tcsn_yolo.data.prepared import LabelledImage, PreparedSet
from tcsn_yolo.errors import UserError
from tcsn_yolo.evaluation.coco import ScoredFrame
from tcsn_yolo.evaluation.report import TestReport
from tcsn_yolo.inference.detector import Detector, Scaled
from tcsn_yolo.workers import map_ahead

_LOWEST_SCORE = 0.001


def score_detector(
    detector: Detector,
    prepared: PreparedSet,
    split: str,
    folder: Path,
    *,
    history: bool = True,
    size: int | None = None,
) -> TestReport:
    """As `predict` searches, or at one `size`, and down to the lowest scores. The report is not saved yet."""
    info = detector.info
    lenient = Detector(info, detector.engine, min_score=_LOWEST_SCORE, sizes=[size] if size else ())
    frames = _score_part(lenient, prepared, split, history)
    return TestReport(folder, info.classes, *frames, frames_of(prepared, split), info.min_score)


def _score_part(
    detector: Detector, prepared: PreparedSet, split: str, history: bool
) -> tuple[list[ScoredFrame], list[ScoredFrame]]:
    """The images that the part lists, in its order, and then the frames that only frames.csv knows."""
    part = prepared.read_for(split, detector.classes)
    listed, rows = {image.file: image for image in part.images}, frames_of(prepared, split)
    sequences = [
        [(seconds, frame.file) for seconds, frame in timed] for timed in in_sequences(rows) if history
    ]
    timed_files = {file for sequence in sequences for _, file in sequence}
    files = dict.fromkeys([*listed, *(row.file for row in rows)])
    stills = [file for file in files if file not in timed_files]

    def remembered() -> Iterator[tuple[str, Scaled]]:
        for sequence in sequences:
            camera = detector.camera()
            scaled = map_ahead(camera.detector.scale, (prepared.image_dir / file for _, file in sequence))
            for (seconds, file), frame in zip(sequence, scaled, strict=True):
                yield file, camera.remember(frame, seconds).frame
        yield from zip(
            stills, map_ahead(lambda file: detector.scale(prepared.image_dir / file), stills), strict=True
        )

    def score(item: tuple[str, Scaled]) -> ScoredFrame:
        file, frame = item
        truth = listed.get(file, LabelledImage(file, frame.width, frame.height))
        if (truth.width, truth.height) != (frame.width, frame.height):
            raise UserError(f"{file} is {frame.width} × {frame.height}, but is listed with another size.")
        return ScoredFrame(prepared.image_dir / file, truth, detector.find(frame))

    scored = {frame.truth.file: frame for frame in map_ahead(score, remembered())}
    return [scored[file] for file in listed], [scored[file] for file in files if file not in listed]

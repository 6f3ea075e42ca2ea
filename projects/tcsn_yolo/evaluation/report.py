"""The results of one test: a table, files and pictures."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tcsn_yolo.data.frames import Frame
from tcsn_yolo.evaluation.coco import NO_BOXES, ScoredFrame, coco_results, evaluate
from tcsn_yolo.evaluation.fires import describe_delays
from tcsn_yolo.evaluation.operators import OperatorResults, judge, smoke_score, top_score
from tcsn_yolo.evaluation.plots import plot_precision_recall
from tcsn_yolo.files import claim, write_json
from tcsn_yolo.media.drawing import contact_sheet, draw_boxes, draw_detections
from tcsn_yolo.media.images import Pixels, read_image, write_image
from tcsn_yolo.workers import map_files

NEAR_TWINS = "audit/near_twin_share"

_LABELLED_COLOUR = (80, 200, 0)
_SHEET_IMAGES = 12
_WORST_IMAGES = 8
_FAINTEST_DRAWN = 0.05


def percent(value: float) -> str:
    return "-" if value == NO_BOXES else f"{100 * value:.1f}"


def draw_frame(frame: ScoredFrame, classes: Sequence[str], min_score: float) -> Pixels:
    """Labelled boxes in green, detections in red."""
    labelled = [box.corners for box in frame.truth.boxes]
    pixels = draw_boxes(read_image(frame.path), labelled, [""] * len(labelled), _LABELLED_COLOUR)
    return draw_detections(pixels, frame.found.above(min_score), classes)


class TestReport:
    """Scores a part's listed `frames`. The `unlisted` ones and frames.csv's `rows` are for operators."""

    def __init__(
        self,
        folder: Path,
        classes: Sequence[str],
        frames: Sequence[ScoredFrame],
        unlisted: Sequence[ScoredFrame],
        rows: Sequence[Frame],
        score_threshold: float,
    ) -> None:
        self.folder = folder
        self.classes = classes
        self.frames = frames
        coco, self.curves = evaluate(frames, classes, score_threshold)
        self.metrics = {f"coco/{name}": value for name, value in coco.items()}
        self.operators = judge([*frames, *unlisted], rows, classes)
        if self.operators:
            self.metrics |= self.operators.metrics()

    def save(self) -> None:
        write_json(self.folder / "predictions.json", coco_results(self.frames))
        plot_precision_recall(self.curves, self.folder / "precision_recall.png")
        sample = self.frames[:: max(1, len(self.frames) // _SHEET_IMAGES)][:_SHEET_IMAGES]
        write_image(
            self.folder / "detections.jpg", contact_sheet([self._draw(frame) for frame in sample], 4, 480)
        )
        if self.operators:
            self._save_operators(self.operators)
        # Last, as a suite takes it to mean that the test is complete.
        write_json(self.folder / "metrics.json", self.metrics)

    def _save_operators(self, results: OperatorResults) -> None:
        cameras = {name: camera._asdict() for name, camera in results.cameras.items()}
        write_json(self.folder / "operators.json", {"cameras": cameras, "minutes": results.minutes})
        worst = [("smoke", smoke_score(frame), frame) for frame in results.misses[:_WORST_IMAGES]]
        worst += [("clear", top_score(frame), frame) for frame in results.false_alarms[:_WORST_IMAGES]]
        pictures = [draw_frame(frame, self.classes, max(score, _FAINTEST_DRAWN)) for _, score, frame in worst]
        captions = [f"{kind}, scored {score:.2f}: {frame.truth.file}" for kind, score, frame in worst]
        write_image(self.folder / "worst.jpg", contact_sheet(pictures, 4, 480, captions))

    def save_pictures(self, folder: Path) -> None:
        """Draws every frame, under its own name."""
        claim((folder / frame.truth.file for frame in self.frames), "--show-dir")
        list(map_files(lambda frame: write_image(folder / frame.truth.file, self._draw(frame)), self.frames))

    def _draw(self, frame: ScoredFrame) -> Pixels:
        return draw_frame(frame, self.classes, self.metrics["coco/score_threshold"])

    def show(self) -> None:
        value = {key.removeprefix("coco/"): number for key, number in self.metrics.items()}
        table = Table("", "all", "small", "medium", "large", title=f"{len(self.frames)} images")
        for label, key in (("AP50", "bbox_mAP_50"), ("AP50:95", "bbox_mAP")):
            table.add_row(label, *(percent(value[key + size]) for size in ("", "_s", "_m", "_l")))
            for name in self.classes:
                if f"{key}/{name}" in value:
                    table.add_row(Text(f"  {name}"), percent(value[f"{key}/{name}"]))
        table.add_row("AP75", percent(value["bbox_mAP_75"]))
        for key in ("precision", "recall"):
            table.add_row(f"{key} at score {value['score_threshold']:g}", percent(value[key]))
        twins = self.metrics.get(NEAR_TWINS)
        table.add_row("% whose view is in training", "unknown" if twins is None else percent(twins))
        Console().print(table)
        if twins is not None and twins > 0.5:
            print("Training saw most of these views, so expect far less on a new camera (docs/data.md).")
        if self.operators:
            _show_operators(self.operators)
        print(f"metrics.json, predictions.json and the pictures are in {self.folder}")


def _show_operators(results: OperatorResults) -> None:
    title = f"Above {results.threshold:.3f}, the score that 1% of clear frames exceed"
    table = Table("camera", "smoke frames", "AP50", "recall", "false alarms", title=title)
    for name, row in (*results.cameras.items(), ("all", results.overall)):
        alarms = f"{row.false_alarm_frames} of {row.clear_frames}"
        table.add_row(Text(name), str(row.smoke_frames), percent(row.ap50), percent(row.recall), alarms)
    Console().print(table)
    if results.minutes:
        print(f"From ignition to the first detection: {describe_delays(results.minutes)}")

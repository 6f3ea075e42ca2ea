"""Where the results of a test or a replay go."""

from pathlib import Path

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.files import WORK_ROOT, claim

TEST_FILES = (
    "metrics.json",
    "predictions.json",
    "precision_recall.png",
    "detections.jpg",
    "operators.json",
    "worst.jpg",
)
REPLAY_FILES = ("replay.json", "trade_off.png")


def results_folder(
    chosen: Path | None,
    names: tuple[str, ...],
    model: Path,
    prepared: PreparedSet,
    split: str,
    history: bool = True,
) -> Path:
    """The `chosen` folder, unless it holds a user's file of those `names`, or one named for the test.

    That lies beside the model, if the model is a file of the user's.
    """
    if chosen:
        claim((chosen / name for name in names), "--work-dir")
        return chosen
    # What follows a ? is the query of an address, and may hold a password.
    stem = Path(str(model).partition("?")[0]).stem + "_onnx" * (model.suffix == ".onnx")
    name = f"{stem}_{prepared.root.resolve().name}_{split}{'' if history else '_still'}"
    return (model.parent if model.exists() else WORK_ROOT) / name

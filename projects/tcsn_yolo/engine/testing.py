"""Testing a checkpoint on one part of a prepared set."""

import contextlib
from pathlib import Path
from typing import Any

from mmengine import Config
from mmengine.dist import is_main_process

from tcsn_yolo.data.frames import frames_of
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine import config, recipe
from tcsn_yolo.engine.carried import plain
from tcsn_yolo.engine.checkpoints import checkpoint_classes, read_checkpoint
from tcsn_yolo.engine.metric import DumpListed
from tcsn_yolo.engine.runner import SmokeRunner
from tcsn_yolo.engine.stills import use_stills
from tcsn_yolo.errors import UserError
from tcsn_yolo.evaluation.places import TEST_FILES, results_folder
from tcsn_yolo.evaluation.report import NEAR_TWINS, TestReport
from tcsn_yolo.files import claim, write_json
from tcsn_yolo.preparation.audit import has_near_twin, training_images


def test(
    cfg: Config,
    checkpoint: str | Path,
    *,
    work_dir: Path | None = None,
    image_size: int | None = None,
    out: Path | None = None,
    history: bool = True,
    tta: bool = False,
) -> TestReport | None:
    """Scores the checkpoint and writes the results. Only the main process gets a report.

    A stock data set or metric gives no report either: its metrics are printed, and saved as metrics.json.

    Args:
        work_dir: Where results go; by default, a folder beside the checkpoint.
        image_size: The long side to test at; by default, the one that the checkpoint was trained for.
        out: A .pkl file for the predictions in MMDetection's form.
        history: False tests a temporal model on every frame as a still image.
        tta: Test-time augmentation, by the config's `tta_model` and `tta_pipeline`.
    """
    if out is not None and out.suffix not in (".pkl", ".pickle"):
        raise UserError(f"--out must end in .pkl, not {out.name}. predictions.json is written in any case.")
    claim([out] if out else [], "--out")
    dataset, stored = config.datasets(cfg)[-1], read_checkpoint(checkpoint)
    prepared = PreparedSet(Path(dataset.get("data_root") or "data"))
    # Missing data is reported before any folder is made.
    classes = prepared.read(dataset.split).classes if config.is_prepared(dataset) else config.classes(cfg)
    config.set_classes(cfg, checkpoint_classes(stored) or classes)
    config.take_image_size(cfg, stored["meta"].get("image_size"))
    if image_size:
        config.set_image_size(cfg, image_size)
    cfg.load_from, cfg.resume, cfg.print_metrics = str(checkpoint), False, not has_report(cfg)
    rows = frames_of(prepared, dataset.split) if has_report(cfg) else []
    if any(row.label == "clear" for row in rows):
        # The operators' metrics need whole sequences.
        dataset.unlisted = ["clear", "unlabelled", "smoke"]
    if not history or recipe.was_trained_on_stills(stored["meta"].get("recipe", {})):
        use_stills(cfg)
    if tta:
        _augment(cfg)
    split = dataset.get("split", "test") + "_tta" * tta
    work_dir = results_folder(work_dir, TEST_FILES, Path(checkpoint), prepared, split, history)
    cfg.work_dir = str(work_dir)

    runner = SmokeRunner.from_cfg(cfg)
    if out is not None:
        runner.test_evaluator.metrics.append(DumpListed(out_file_path=str(out)))
    metrics = runner.test()
    if not is_main_process():
        return None
    if not has_report(cfg):
        write_json(work_dir / "metrics.json", plain(metrics))
        return None
    metric = runner.test_evaluator.metrics[0]
    report = TestReport(
        work_dir, runner.classes, metric.frames, metric.unlisted, rows, metric.score_threshold
    )
    report.metrics |= metrics | _overlap(stored["meta"], prepared, [frame.path for frame in metric.frames])
    report.save()
    return report


def has_report(cfg: Config) -> bool:
    """Whether the config tests a prepared set with SmokeMetric alone."""
    is_ours = isinstance(cfg.test_evaluator, dict) and config.kind(cfg.test_evaluator) == "SmokeMetric"
    return is_ours and config.is_prepared(cfg.test_dataloader.dataset)


def _augment(cfg: Config) -> None:
    if not ("tta_model" in cfg and "tta_pipeline" in cfg):
        raise UserError("--tta needs a config with tta_model and tta_pipeline, as the shipped ones have.")
    cfg.model = {**cfg.tta_model, "module": cfg.model}
    dataset = config.datasets(cfg)[-1]
    dataset.pipeline = cfg.tta_pipeline
    dataset.pop("batch_shapes_cfg", None)


def _overlap(meta: dict[str, Any], tested_set: PreparedSet, tested: list[Path]) -> dict[str, float]:
    """The share of tested images with a near-twin in the checkpoint's training set, if that is at hand."""
    for candidate in (tested_set, PreparedSet(Path(meta.get("trained_on", tested_set.root)))):
        if recipe.was_trained_on(meta.get("recipe", {}), candidate):
            # The metrics stand, whatever has become of the training images.
            with contextlib.suppress(UserError):
                twins = has_near_twin(
                    tested, training_images(candidate, recipe.trained_splits(meta["recipe"]))
                )
                return {NEAR_TWINS: sum(twins) / len(twins)}
    return {}

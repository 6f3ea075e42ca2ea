"""A suite, from its settings to its result file, tables and figures."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine import Config

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine import config, cost, recipe
from tcsn_yolo.errors import UserError
from tcsn_yolo.experiments import figures, tables
from tcsn_yolo.experiments.runs import Run, finish_runs, make_slots
from tcsn_yolo.experiments.suites import PAPER_ON_FIGLIB, TCSN, Paper, Row
from tcsn_yolo.files import write_json
from tcsn_yolo.passwords import hide_passwords

FORMAT_VERSION = 1
# The paper counts FLOPs on a square; latency is taken on a camera's frame.
_COUNTED_SHAPE, _TIMED_SHAPE = (640, 640), (480, 640)


@dataclass(frozen=True)
class Benchmark:
    """Every row gets the same data, epochs and options. Suites in one `folder` share their runs."""

    suite: str
    rows: Sequence[Row]
    data: Path
    other: Path | None
    folder: Path
    size: str
    epochs: int
    training_arguments: Sequence[str] = ()
    cfg_options: Sequence[str] = ()

    @property
    def test_sets(self) -> list[Path]:
        return [self.data, *([self.other] if self.other else [])]

    def _configure(self, row: Row) -> tuple[Config, list[str]]:
        """Size-L configs take the suite's size; others stay as they are."""
        is_size_l = config.load_config(row.config).model.get("size") == "l"
        options = [*([f"model.size={self.size}"] if is_size_l else []), *self.cfg_options]
        return config.load_config(row.config, options), options

    def runs(self, row: Row, seeds: int) -> list[Run]:
        """The runs of seeds 0 to `seeds` − 1, and of any later ones that were started before."""
        cfg, options = self._configure(row)
        name = Path(row.config).stem.removesuffix("_l") + (
            f"_{self.size}" if options[:1] == [f"model.size={self.size}"] else ""
        )
        home = self.folder / "runs" / name
        started = [int(path.name.removeprefix("seed")) for path in home.glob("seed[0-9]*")]
        cfg.train_cfg.max_epochs = self.epochs
        return [
            Run(
                home / f"seed{seed}",
                (row.config, *(["--cfg-options", *options] if options else [])),
                (f"--epochs={self.epochs}", f"--seed={seed}", *self.training_arguments),
                {
                    **recipe.describe_run(config.without_passwords(cfg), PreparedSet(self.data), seed),
                    "flags": list(self.training_arguments),
                },
            )
            for seed in sorted({*range(seeds), *started})
        ]

    def run(self, seeds: int, jobs: int | None) -> tables.Table:
        """Finishes every run and writes the results. Raises, after writing them, if a run failed."""
        PreparedSet(self.data).read("train")
        for test_set in self.test_sets:
            PreparedSet(test_set).read("test")
        runs = {row: self.runs(row, seeds) for row in self.rows}
        folders = [row_runs[0].folder for row_runs in runs.values()]
        if len(set(folders)) < len(folders):
            raise UserError("Two of the configs have the same name. Rename one.")
        # Seed by seed, so that a suite that is cut short has every row.
        ordered = sorted(
            (run for row_runs in runs.values() for run in row_runs), key=lambda run: run.folder.name
        )
        failures = finish_runs(ordered, self.data, self.test_sets, make_slots(jobs))

        finished = {
            row: [run for run in runs[row] if all(map(run.is_tested, self.test_sets))] for row in runs
        }
        finished = {row: row_runs for row, row_runs in finished.items() if row_runs}
        result = self._result(finished)
        stem = self.folder / f"{self.suite}_{self.size}"
        table = tables.build_table(result)
        if finished:
            write_json(stem.with_suffix(".json"), result)
            tables.write_tables(table, stem)
            self._draw(finished, stem)
        if failures:
            raise UserError(
                "\n".join([*failures, "The tables leave these out. Run the suite again to retry."])
            )
        return table

    def _result(self, finished: dict[Row, list[Run]]) -> dict[str, Any]:
        entries = []
        for row, runs in finished.items():
            costs = self._cost(row, runs[0].folder.parent)
            entries.append(_entry(row.label, row.paper, runs, self.data) | costs | {"config": row.config})
            if self.other:
                paper = PAPER_ON_FIGLIB if row.config == TCSN else None
                entries.append(_entry(row.label, paper, runs, self.other) | costs | {"config": row.config})
        return {
            "tcsn_yolo_format": FORMAT_VERSION,
            "suite": self.suite,
            "size": self.size,
            "epochs": self.epochs,
            "trained_on": self.data.resolve().name,
            "options": [
                *self.training_arguments,
                *(hide_passwords(o, keep_paths=True) for o in self.cfg_options),
            ],
            "rows": entries,
        }

    def _cost(self, row: Row, home: Path) -> dict[str, Any]:
        """Measured once, when no training is running."""
        path = home / "cost.json"
        if not path.is_file():
            cfg, _ = self._configure(row)
            config.set_classes(cfg, PreparedSet(self.data).read("train").classes)
            model = cost.build_model(cfg)
            total = cost.count(model, *_COUNTED_SHAPE)[cost.TOTAL]
            milliseconds, hardware = cost.latency(model, *_TIMED_SHAPE, cfg.get("precision", "auto"))
            write_json(path, {**total._asdict(), "latency_ms": milliseconds, "hardware": hardware})
        return json.loads(path.read_bytes())

    def _draw(self, finished: dict[Row, list[Run]], stem: Path) -> None:
        first_seeds = {row.label: runs[0] for row, runs in finished.items()}
        figures.plot_curves(
            {label: run.history() for label, run in first_seeds.items()}, Path(f"{stem}_curves.png")
        )
        shown = self.other or self.data
        predictions = {
            label: run.test_folder(shown) / "predictions.json" for label, run in first_seeds.items()
        }
        classes = PreparedSet(self.data).read("train").classes
        figures.draw_side_by_side(PreparedSet(shown), predictions, classes, Path(f"{stem}_detections.jpg"))


def _entry(label: str, paper: Paper | None, runs: Sequence[Run], test_set: Path) -> dict[str, Any]:
    return {
        "label": label,
        "tested_on": test_set.resolve().name,
        "paper": paper._asdict() if paper else None,
        "seeds": {run.folder.name.removeprefix("seed"): run.metrics(test_set) for run in runs},
    }

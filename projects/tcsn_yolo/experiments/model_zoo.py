"""Results as the entries of MMYOLO's metafile, and those as a README's table."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tcsn_yolo.engine.config import shipped_configs
from tcsn_yolo.experiments import tables

Model = dict[str, Any]

_METRICS = {"box AP": tables.AP, "box AP50": tables.AP50}


def suite_models(results: Iterable[tables.Result], root: Path) -> list[Model]:
    """An entry for each trained model, whichever suites it is in. Paths start from `root`."""
    models: dict[str, Model] = {}
    for result in results:
        for entry in result["rows"]:
            sized = re.sub(r"_l$", f"_{result['size']}", entry["config"])
            name = f"{sized}_{result['epochs']}e_{result['trained_on']}"
            config = sized if sized in shipped_configs() else entry["config"]
            model = models.setdefault(
                name, _model(name, config, result["trained_on"], result["epochs"], root)
            )
            model["Metadata"] |= {"Parameters": entry["parameters"], "FLOPs": round(entry["gflops"] * 1e9)}
            means = {key: tables.figure(entry, key).mean or 0 for key in _METRICS.values()}
            if (tested := _tested(entry["tested_on"], means)) not in model["Results"]:
                model["Results"].append(tested)
    return list(models.values())


def shipped_model(name: str, record: dict[str, Any], root: Path) -> Model:
    """From one of results/shipped.json's records, whose `metrics` are a test's metrics.json."""
    percentages = {key: 100 * record["metrics"][key] for key in _METRICS.values()}
    return _model(name, record["config"], record["trained_on"], record["epochs"], root) | {
        "Results": [_tested(record["tested_on"], percentages)],
        "Weights": f"projects/tcsn_yolo/weights/{name}.pth",
    }


def _model(name: str, config: str, trained_on: str, epochs: int, root: Path) -> Model:
    return {
        "Name": name,
        "In Collection": "TCSN-YOLO",
        "Config": shipped_configs()[config].relative_to(root.resolve()).as_posix(),
        "Metadata": {"Training Data": trained_on, "Epochs": epochs},
        "Results": [],
    }


def _tested(dataset: str, percentages: dict[str, float]) -> dict[str, Any]:
    metrics = {label: round(percentages[key], 1) for label, key in _METRICS.items()}
    return {"Task": "Object Detection", "Dataset": dataset, "Metrics": metrics}


def results_table(models: Iterable[Model]) -> str:
    """For a README two folders below the root."""
    rows: list[list[object]] = [["Model", "Training set", "Test set", "Epochs", *_METRICS, "Download"]]
    for model in models:
        link, metadata = f"[{model['Name']}](../../{model['Config']})", model["Metadata"]
        download = f"[weights](../../{model['Weights']})" if "Weights" in model else "-"
        for tested in model["Results"]:
            setting = metadata["Training Data"], tested["Dataset"], metadata["Epochs"]
            rows.append([link, *setting, *tested["Metrics"].values(), download])
    return tables.markdown_grid(rows)

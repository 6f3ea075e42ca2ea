"""Writes docs/results.md, each suite's full table and the model zoo's index, from the JSON in results/.

results/DATA/SUITE_SIZE.json are the suites' files. results/shipped.json has a record for each shipped model:
its `config`, `epochs`, `trained_on` and `tested_on`, and as `metrics` the metrics.json of `tcsn-yolo test`.
"""

import json
import re
from pathlib import Path

import yaml

from tcsn_yolo.experiments import claims, model_zoo, tables
from tcsn_yolo.experiments.claims import Setting, Settings
from tcsn_yolo.experiments.suites import SUITES, row

ROOT = Path(__file__).parents[1]
PROJECT = Path("projects/tcsn_yolo")

_PAGE = """\
# Results

`python tools/make_results.py` writes this page from `results/`. [Experiments](experiments.md) has the
commands, the data and the test of seed noise.

The paper uses size L, and version 2 of AI For Mankind's set, split at random. Our data differ and our runs
are shorter, so compare the gaps rather than the figures. `afm-v1` is a random split too, and training has
seen every view in its 74 test images. The others test on cameras that training never saw.

## Accuracy

Each cell is AP50 on the test split, as the mean ± standard deviation over seeds, with AP50:95 in brackets.

{accuracy}

## The paper's claims

Each cell is a gap in AP50. A claim needs at least {seeds} seeds a side. It then holds or fails if the gap
is beyond seed noise, and is otherwise not shown. The claim about new cameras compares them with the random
split, and holds if AP50 falls by under {drop} points. [The paper](paper.md#claims-that-need-no-run) has the
claims about cost.

{claims}

## Full tables

These add the seeds, AP by box size, costs, options and hardware.

{files}

In the pictures, green boxes are labels, and red ones are seed 0's detections that score 0.25 or more.
Images: HPWREN, University of California San Diego. Boxes: AI For Mankind (CC BY-NC-SA 4.0), and
[other sources](data.md#downloads).
"""


def read_results() -> dict[Path, tables.Result]:
    paths = sorted(ROOT.glob("results/*/*.json"))
    results = {path.relative_to(ROOT): json.loads(path.read_bytes()) for path in paths}
    return dict(sorted(results.items(), key=lambda item: (item[1]["size"], SUITES.index(item[1]["suite"]))))


def _heading(setting: Setting) -> str:
    sets = " to ".join(dict.fromkeys(f"`{name}`" for name in (setting.trained_on, setting.tested_on)))
    recipe = " of the recipe for new cameras" * setting.is_for_new_cameras
    return f"Size {setting.size}, {sets}, {setting.epochs} epochs{recipe}"


def _accuracy(settings: Settings) -> str:
    def cell(entry: tables.Entry | None) -> str:
        if entry is None:
            return ""
        return f"{tables.figure(entry, tables.AP50)} ({tables.figure(entry, tables.AP).mean or 0:.1f})"

    grid = [["Model", "Paper", *map(_heading, settings)]]
    for config, entry in {config: one for rows in settings.values() for config, one in rows.items()}.items():
        paper = row(config).paper
        published = f"{paper.ap50} ({paper.ap})" if paper else ""
        grid.append([entry["label"], published, *(cell(rows.get(config)) for rows in settings.values())])
    return tables.markdown_grid(grid)


def _claims(settings: Settings) -> str:
    grid = [["Claim", "Paper", *map(_heading, settings)]]
    for claim in claims.judge_claims(settings):
        verdicts = map(claim.verdicts.get, settings)
        cells = (f"{verdict.gap:+.1f}, {verdict.words}" if verdict else "" for verdict in verdicts)
        grid.append([claim.text, f"{claim.paper:+.1f}", *cells])
    return tables.markdown_grid(grid)


def results_page(results: dict[Path, tables.Result]) -> str:
    settings, files = claims.by_setting(list(results.values())), []
    for path, result in results.items():
        title = f"{result['suite'].capitalize()}, size {result['size']}, `{result['trained_on']}`"
        links = [f"[{title}](../{path.with_suffix('.md').as_posix()})"]
        for picture in sorted((ROOT / path.parent).glob(f"{path.stem}_*")):
            links.append(f"[{picture.stem.rpartition('_')[2]}](../{path.with_name(picture.name).as_posix()})")
        files.append(f"- {', '.join(links)}")
    return _PAGE.format(
        accuracy=_accuracy(settings),
        claims=_claims(settings),
        files="\n".join(files),
        seeds=claims.FEWEST_SEEDS,
        drop=claims.LARGEST_DROP,
    )


def project_readme(models: list[model_zoo.Model]) -> str:
    table = model_zoo.results_table(one for one in models if Path(one["Config"]).stem.startswith("tcsn"))
    before, _, after = re.split(
        r"(?m)^<!-- (?:start|end) of results -->\n", (ROOT / PROJECT / "README.md").read_text("utf-8")
    )
    return f"{before}<!-- start of results -->\n{table}\n<!-- end of results -->\n{after}"


def generated_files() -> dict[Path, str]:
    results, shipped = read_results(), json.loads((ROOT / "results/shipped.json").read_bytes())
    models = [model_zoo.shipped_model(name, record, ROOT) for name, record in shipped.items()]
    models += model_zoo.suite_models(results.values(), ROOT)
    collection = {
        "Name": "TCSN-YOLO",
        "Metadata": {
            "Architecture": ["YOLOv8", "Trident Fusion", "Cross Attention", "Soft-SPPF", "NWD Loss"]
        },
        "Paper": {
            "URL": "https://doi.org/10.3390/fire8120466",
            "Title": "TCSN-YOLO: A Small-Target Object Detection Method for Fire Smoke",
        },
        "README": f"{PROJECT.as_posix()}/README.md",
    }
    return {
        Path("docs/results.md"): results_page(results),
        **{
            path.with_suffix(".md"): tables.to_markdown(tables.build_table(one))
            for path, one in results.items()
        },
        PROJECT / "README.md": project_readme(models),
        PROJECT / "metafile.yml": yaml.safe_dump(
            {"Collections": [collection], "Models": models}, sort_keys=False
        ),
        Path("model-index.yml"): yaml.safe_dump({"Import": [f"{PROJECT.as_posix()}/metafile.yml"]}),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        (ROOT / path).write_text(text, encoding="utf-8")

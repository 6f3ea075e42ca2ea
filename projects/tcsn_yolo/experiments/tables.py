"""A suite's result as a table, in Markdown, CSV and LaTeX."""

import csv
import io
import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tcsn_yolo.evaluation.coco import AP, AP50, NO_BOXES
from tcsn_yolo.evaluation.report import NEAR_TWINS
from tcsn_yolo.experiments.noise import beyond_seed_noise
from tcsn_yolo.experiments.suites import BASELINE
from tcsn_yolo.files import to_spreadsheet, write_text

Result = dict[str, Any]
"""A suite's result file."""
Entry = dict[str, Any]
"""One of a result file's `rows`."""

_METRICS = {
    "AP50": (AP50, "ap50"),
    "AP50:95": (AP, "ap"),
    "AP small": ("coco/bbox_mAP_s", "ap_small"),
    "AP medium": ("coco/bbox_mAP_m", "ap_medium"),
}


class Figure(NamedTuple):
    mean: float | None
    spread: float | None = None
    paper: float | None = None
    digits: int = 1

    def __str__(self) -> str:
        ours = "-" if self.mean is None else f"{self.mean:.{self.digits}f}"
        spread = "" if self.spread is None else f" ± {self.spread:.{self.digits}f}"
        return ours + spread + ("" if self.paper is None else f" ({self.paper:.{self.digits}f})")


class Table(NamedTuple):
    rows: list[dict[str, str | Figure]]
    note: str


def scores(entry: Entry, key: str) -> list[float]:
    """One percentage for each seed."""
    return [
        100 * metrics[key] for metrics in entry["seeds"].values() if metrics.get(key, NO_BOXES) != NO_BOXES
    ]


def figure(entry: Entry, key: str, paper: float | None = None) -> Figure:
    values = scores(entry, key)
    spread = statistics.stdev(values) if len(values) > 1 else None
    return Figure(statistics.mean(values) if values else None, spread, paper)


def difference(
    entry: Entry, reference: Entry, entries: Sequence[Entry], key: str
) -> tuple[float, bool | None]:
    """`entry` less `reference`, and whether that is beyond the seed noise on their test set."""
    groups = [scores(other, key) for other in entries if other["tested_on"] == entry["tested_on"]]
    ours, theirs = scores(entry, key), scores(reference, key)
    return statistics.mean(ours) - statistics.mean(theirs), beyond_seed_noise(ours, theirs, groups)


def describe_difference(gap: float, beyond: bool | None) -> str:
    verdicts = {True: "beyond seed noise", False: "within seed noise", None: "noise unknown"}
    return f"{gap:+.1f}, {verdicts[beyond]}"


def build_table(result: Result) -> Table:
    entries, rows = result["rows"], []
    for entry in entries:
        paper = entry["paper"] or {}
        row: dict[str, str | Figure] = {"Model": entry["label"]}
        if result["suite"] == "generalisation":
            row |= {
                "Tested on": entry["tested_on"],
                "Views seen in training, %": Figure(figure(entry, NEAR_TWINS).mean, digits=0),
            }
        row["Seeds"] = str(len(entry["seeds"]))
        row |= {name: figure(entry, key, paper.get(field)) for name, (key, field) in _METRICS.items()}
        if result["suite"] != "generalisation":
            row["Parameters, M"] = Figure(entry["parameters"] / 1e6, None, paper.get("million_parameters"), 2)
            row["GFLOPs"] = Figure(entry["gflops"], None, paper.get("gflops"))
        if result["suite"] == "comparison":
            row["Latency, ms"] = Figure(entry["latency_ms"])
        peers = [other for other in entries if other["tested_on"] == entry["tested_on"]]
        if len(peers) > 1:
            reference = next((other for other in peers if other["config"] == BASELINE), peers[0])
            comparable = entry is not reference and scores(entry, AP50)
            verdict = describe_difference(*difference(entry, reference, entries, AP50)) if comparable else ""
            row[f"AP50 against {reference['label']}"] = verdict
        rows.append(row)
    hardware = "; ".join(sorted({entry["hardware"] for entry in entries}))
    options = f", with {' '.join(result['options'])}" if result["options"] else ""
    return Table(
        rows,
        f"Size {result['size']}, {result['epochs']} epochs on {result['trained_on']}{options} ({hardware}). "
        "Test split, mean ± standard deviation over seeds. "
        "In brackets, the paper's figures, for size L on its own data.",
    )


def _cells(table: Table) -> list[list[str]]:
    return [list(table.rows[0]), *([str(cell) for cell in row.values()] for row in table.rows)]


def to_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\|*_`<>\[\]&])", r"\\\1", " ".join(text.split()))

    grid = markdown_grid([[escape(cell) for cell in row] for row in _cells(table)])
    return f"{grid}\n\n{escape(table.note)}\n"


def markdown_grid(rows: Sequence[Sequence[object]]) -> str:
    """The first row is the heading. Cells are Markdown."""
    heading, *body = ("| " + " | ".join(map(str, row)) + " |" for row in rows)
    return "\n".join([heading, "|" + "---|" * len(rows[0]), *body])


def to_latex(table: Table) -> str:
    commands = {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "±": r"$\pm$",
    }

    def escape(text: str) -> str:
        return re.sub(r"[\\~^±&%$#_{}]", lambda match: commands.get(match[0], "\\" + match[0]), text)

    header, *rows = (" & ".join(map(escape, row)) + r" \\" for row in _cells(table))
    start = [
        r"\begin{table*}",
        rf"\caption{{{escape(table.note)}}}",
        rf"\begin{{tabular}}{{{'l' * len(table.rows[0])}}}",
    ]
    return "\n".join(
        [*start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table*}", ""]
    )


def to_csv(table: Table) -> str:
    """Each figure takes three columns of plain numbers: mean, spread and the paper's."""
    rows = []
    for row in table.rows:
        flat: dict[str, object] = {}
        for name, cell in row.items():
            if isinstance(cell, Figure):
                numbers = (None if number is None else round(number, 3) for number in cell[:3])
                flat |= zip((name, f"{name} spread", f"{name} paper"), numbers, strict=True)
            else:
                flat[name] = to_spreadsheet(cell)
        rows.append(flat)
    output = io.StringIO()
    columns = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    writer = csv.DictWriter(output, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()


def write_tables(table: Table, stem: Path) -> None:
    for suffix, render in ((".md", to_markdown), (".tex", to_latex), (".csv", to_csv)):
        write_text(stem.with_suffix(suffix), render(table))

"""What an import tells its user: a text, a sheet of sample boxes and a plot of box sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from tcsn_yolo.data.prepared import SPLITS
from tcsn_yolo.data.text import printable
from tcsn_yolo.media.drawing import contact_sheet, draw_boxes, fit_within
from tcsn_yolo.media.images import Pixels, read_image, write_image
from tcsn_yolo.preparation.audit import LEAK_WARNING, Overlap
from tcsn_yolo.preparation.records import Finding, Findings, Sample
from tcsn_yolo.preparation.splitting import SMALL_AREA, is_small

_SAMPLES_A_PART = 4
_TILE_WIDTH = 400
_BOX_COLOUR = (0, 220, 255)
_EXAMPLE_LENGTH = 200
_MOST_FIELDS = 20


@dataclass(frozen=True)
class Report:
    classes: tuple[str, ...]
    samples: Sequence[Sample]
    findings: Findings
    overlaps: Sequence[Overlap]

    def text(self, every_name: bool = False) -> str:
        """Short, with one example of each finding, or with every name."""
        lines = [*self.findings.notes, "", f"Classes: {', '.join(self.classes)}", *self._table(), ""]
        lines += [f"Audit: {overlap}." for overlap in self.overlaps]
        if any(overlap.leaks for overlap in self.overlaps):
            lines.append(LEAK_WARNING)
        for kind in Finding:
            if cases := self.findings.cases.get(kind):
                lines.append(f"{kind.value}: {len(cases):,}")
                shown = cases[: _MOST_FIELDS if kind is Finding.UNREAD_FIELDS else 1]
                lines += [f"    {case}" for case in (cases if every_name else map(_shortened, shown))]
        return "\n".join(map(printable, lines)).strip()

    def _table(self) -> list[str]:
        rows: list[Sequence[object]] = [
            ("split", "cameras", "smoke", "clear", "unlabelled", "boxes", "small")
        ]
        for split in SPLITS:
            samples = [sample for sample in self.samples if sample.split == split]
            labels = [sample.label for sample in samples]
            boxes = [box for sample in samples for box in sample.boxes]
            counts = [labels.count(label) for label in ("smoke", "clear", "unlabelled")]
            cameras = len({sample.camera for sample in samples})
            rows.append((split, cameras, *counts, len(boxes), sum(map(is_small, boxes))))
        return [f"{name:<6}" + "".join(f"{cell:>12}" for cell in cells) for name, *cells in rows]

    def write(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "report.txt").write_text(self.text(every_name=True) + "\n", encoding="utf-8")
        parts = {
            split: [sample for sample in self.samples if sample.split == split and sample.boxes]
            for split in SPLITS
        }
        if any(parts.values()):
            write_image(folder / "samples.jpg", _sample_sheet(parts))
            _size_plot(parts).savefig(folder / "box_sizes.png")


def _shortened(text: str) -> str:
    half = _EXAMPLE_LENGTH // 2
    return text if len(text) <= _EXAMPLE_LENGTH else f"{text[:half]}...{text[-half:]}"


def _sample_sheet(parts: dict[str, list[Sample]]) -> Pixels:
    tiles, captions = [], []
    for split, samples in parts.items():
        for index in np.unique(np.linspace(0, len(samples) - 1, min(len(samples), _SAMPLES_A_PART)).round()):
            sample = samples[int(index)]
            scale = _TILE_WIDTH / max(sample.width, sample.height)
            pixels = fit_within(read_image(sample.path), _TILE_WIDTH, _TILE_WIDTH)
            corners = np.array([box.corners for box in sample.boxes]) * scale
            names = [printable(box.label) for box in sample.boxes]
            tiles.append(draw_boxes(pixels, corners, names, _BOX_COLOUR))
            captions.append(printable(f"{split}: {sample.file}"))
    return contact_sheet(tiles, _SAMPLES_A_PART, _TILE_WIDTH, captions)


def _size_plot(parts: dict[str, list[Sample]]) -> Figure:
    figure = Figure(figsize=(6, 5))
    axes = figure.subplots()
    for split, samples in parts.items():
        corners = np.array([box.corners for sample in samples for box in sample.boxes]).reshape(-1, 4)
        sides = corners[:, 2:] - corners[:, :2]
        axes.loglog(*sides.T, ".", markersize=4, alpha=0.6, label=f"{split} ({len(sides):,})")
    widths = np.array(axes.get_xlim())
    axes.plot(
        widths, SMALL_AREA / widths, "k--", linewidth=1, label="small below this", scalex=False, scaley=False
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.set(title="Box sizes", xlabel="width in pixels", ylabel="height in pixels")
    axes.legend(loc="upper left")
    return figure

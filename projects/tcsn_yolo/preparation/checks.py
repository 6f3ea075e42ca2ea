"""Checking every image, and fitting its boxes to the pixels that training will see."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tcsn_yolo.data.prepared import Box
from tcsn_yolo.data.text import printable
from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.signatures import PREVIEW_SIZE, Signatures, signature
from tcsn_yolo.media.images import ImageError, Preview, read_preview
from tcsn_yolo.preparation.records import MAX_FRACTION, SHAPE_TOLERANCE, Finding, Findings, Labels, Sample
from tcsn_yolo.workers import map_files

OnProgress = Callable[[int, int], None]
"""Called with the number of images done, and the number in all."""

_ROUNDING = 0.01
_WIDESPREAD = {
    Finding.OUTSIDE: ("lie wholly outside their image", "The labels were made for images of another size."),
    Finding.INVERTED_BOX: ("are inverted", "Are widths and heights given in place of corners?"),
}


def check_images(samples: list[Sample], findings: Findings, on_progress: OnProgress | None) -> list[Sample]:
    """Returns the readable samples, each with its size, signature and boxes in upright pixels."""
    readable = []
    before = {kind: findings.count(kind) for kind in Finding}
    box_count = sum(len(sample.boxes) for sample in samples)
    results = map_files(_inspect, [sample.path for sample in samples])
    for done, (sample, result) in enumerate(zip(samples, results, strict=True), 1):
        if on_progress:
            on_progress(done, len(samples))
        if isinstance(result, ImageError):
            findings.add(Finding.UNREADABLE_IMAGE, sample.shown, result.reason)
            continue
        preview, sample.signature = result
        sample.width, sample.height, sample.sha256 = preview.width, preview.height, preview.sha256
        sample.orientation = preview.orientation
        if sample.labels and sample.boxes:
            _fit_boxes(sample, sample.labels, findings)
        readable.append(sample)
    for kind, (fault, cause) in _WIDESPREAD.items():
        cases = findings.cases.get(kind, [])[before[kind] :]
        # The boxes that happen to look right would be wrong too.
        if len(cases) > max(2, box_count / 4):
            example = printable(cases[0])
            raise UserError(f"{len(cases):,} of {box_count:,} boxes {fault}, as in {example}. {cause}")
    fractions = findings.cases.get(Finding.FRACTIONS, [])[before[Finding.FRACTIONS] :]
    if fractions and not any(sample.boxes for sample in readable):
        raise UserError(
            f"The boxes are fractions of the image, as in {printable(fractions[0])}. Give them in pixels."
        )
    return readable


def _inspect(path: Path) -> tuple[Preview, Signatures] | ImageError:
    try:
        preview = read_preview(path, PREVIEW_SIZE)
    except ImageError as error:
        return error
    return preview, signature(preview.grey)


def _fit_boxes(sample: Sample, labels: Labels, findings: Findings) -> None:
    boxes = _in_upright_pixels(sample, labels, findings)
    kept: dict[Box, None] = {}
    for box in boxes or ():
        x1, x2 = (round(min(max(x, 0.0), sample.width), 3) for x in (box.x1, box.x2))
        y1, y2 = (round(min(max(y, 0.0), sample.height), 3) for y in (box.y1, box.y2))
        clipped = Box(box.label, x1, y1, x2, y2, box.crowd)
        if box.x2 < box.x1 or box.y2 < box.y1:
            findings.add(Finding.INVERTED_BOX, sample.shown, _corners(box))
        elif box.x2 - box.x1 < _ROUNDING or box.y2 - box.y1 < _ROUNDING:
            findings.add(Finding.EMPTY_BOX, sample.shown, _corners(box))
        elif x2 <= x1 or y2 <= y1:
            findings.add(
                Finding.OUTSIDE, sample.shown, f"{_corners(box)} in {sample.width} × {sample.height}"
            )
        elif clipped in kept:
            findings.add(Finding.REPEATED_BOX, sample.shown, _corners(box))
        else:
            if not _fits([box], sample.width, sample.height, _ROUNDING):
                findings.add(Finding.CLIPPED, sample.shown, _corners(box))
            kept[clipped] = None
    if kept:
        sample.labels = Labels(sample.path, tuple(kept))
        sample.lost_classes = frozenset(box.label for box in labels.boxes) - {box.label for box in kept}
    else:
        sample.distrust()
        if boxes:
            findings.add(Finding.NO_BOX_LEFT, sample.shown)


def _in_upright_pixels(sample: Sample, labels: Labels, findings: Findings) -> list[Box] | None:
    """None where it is open what the boxes were drawn on."""
    width, height, boxes = sample.width, sample.height, list(labels.boxes)
    stated_width, stated_height = stated = labels.stated_size or (0, 0)
    sizes = f"stated {stated_width:g} × {stated_height:g}, really {width} × {height}"
    fractions = [box for box in boxes if 0 < max(map(abs, box.corners)) <= MAX_FRACTION]
    if fractions and not labels.relative:
        findings.add(Finding.FRACTIONS, sample.shown, _corners(fractions[0]))
        return None
    if sample.is_stored_size(stated):
        findings.add(Finding.EXIF_STORED, sample.shown)
        return [_turned(box, sample.orientation, width, height) for box in boxes]
    if sample.orientation != 1:
        findings.add(Finding.EXIF_UPRIGHT, sample.shown)
    if labels.relative:
        return [_scaled(box, width, height) for box in boxes]
    if min(stated) <= 0 or stated == (width, height):
        return boxes
    if not _fits(boxes, stated_width, stated_height, 2) and _fits(boxes, width, height, 2):
        findings.add(Finding.WRONG_SIZE, sample.shown, sizes)
        return boxes
    across, down = width / stated_width, height / stated_height
    if abs(across / down - 1) <= SHAPE_TOLERANCE:
        findings.add(Finding.RESIZED, sample.shown, sizes)
        return [_scaled(box, across, down) for box in boxes]
    findings.add(Finding.OTHER_SHAPE, sample.shown, sizes)
    return None


def _fits(boxes: list[Box], width: float, height: float, slack: float) -> bool:
    return all(max(-box.x1, -box.y1, box.x2 - width, box.y2 - height) <= slack for box in boxes)


def _scaled(box: Box, across: float, down: float) -> Box:
    return replace(box, x1=box.x1 * across, y1=box.y1 * down, x2=box.x2 * across, y2=box.y2 * down)


def _turned(box: Box, orientation: int, width: int, height: int) -> Box:
    """From stored to upright pixels. Orientations 5 to 8 are a transposition, and then flips."""
    x1, y1, x2, y2 = box.y1, box.x1, box.y2, box.x2
    if orientation in (6, 7):
        x1, x2 = width - x2, width - x1
    if orientation in (7, 8):
        y1, y2 = height - y2, height - y1
    return Box(box.label, x1, y1, x2, y2, box.crowd)


def _corners(box: Box) -> str:
    return ", ".join(f"{corner:g}" for corner in box.corners)

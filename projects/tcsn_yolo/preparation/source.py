"""From one source folder to samples: which format it has, and what is known of each image."""

import copy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tcsn_yolo.data.frames import Frame, read_frames
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.data.text import printable
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.names import is_container, parse_shot, part_named
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.formats.box_table import read_box_tables
from tcsn_yolo.preparation.formats.coco import read_coco
from tcsn_yolo.preparation.formats.masks import read_masks, set_masks_apart
from tcsn_yolo.preparation.formats.voc import read_voc
from tcsn_yolo.preparation.formats.yolo import read_yolo
from tcsn_yolo.preparation.image_lists import is_image_list, listed_splits
from tcsn_yolo.preparation.records import Finding, Findings, Labels, Sample

FORMATS: dict[str, tuple[str, Callable[[Folder], Reading | None]]] = {
    "coco": ("COCO JSON", read_coco),
    "voc": ("Pascal VOC", read_voc),
    "yolo": ("YOLO text", read_yolo),
    "csv": ("box CSV", read_box_tables),
    "masks": ("masks", read_masks),
}


def read_source(
    folder: Folder, label_format: str | None, missing_labels: str | None
) -> tuple[list[Sample], list[str]]:
    """Returns a sample for each image and label entry, and the classes that the source lists."""
    prepared = PreparedSet(folder.root.parent if folder.root.name == "images" else folder.root)
    if prepared.image_dir.is_dir() and prepared.annotation_file("train") in folder.other_files:
        # The pictures of an earlier report are not data.
        folder.images = [
            image for image in folder.images if folder.parts(image)[0] not in ("report", "masks")
        ]
        folder.masks = _prepared_masks(folder, prepared)
        label_format = label_format or "coco"
    else:
        set_masks_apart(folder)
    if not folder.images:
        raise UserError(
            f"{folder.title} holds no images. For labels in a folder of their own: "
            "tcsn-yolo prepare IMAGES --labels LABELS"
        )
    frames = _stated_frames(folder, prepared)
    reading = _read_labels(folder, label_format)
    _report_unused(folder, reading, prepared)
    samples = _describe(folder, reading, frames)
    _settle_unlabelled(samples, reading, set(frames), missing_labels, folder.findings)
    return samples, reading.listed_classes


def _prepared_masks(folder: Folder, prepared: PreparedSet) -> dict[Path, list[Path]]:
    inside = (image for image in folder.images if image.is_relative_to(prepared.image_dir))
    pairs = ((prepared.mask_file(str(image.relative_to(prepared.image_dir))), image) for image in inside)
    return {mask: [image] for mask, image in pairs if mask.is_file()}


def _stated_frames(folder: Folder, prepared: PreparedSet) -> dict[Path, Frame]:
    if not prepared.frames_file.is_file():
        return {}
    folder.findings.notes.append(f"{folder.title}: cameras, clear frames and parts come from frames.csv.")
    frames = {}
    for frame in read_frames(prepared.frames_file):
        images = folder.find(frame.file, prepared.frames_file)
        if image := folder.only(images, f"{folder.shown(prepared.frames_file)}: {frame.file}"):
            frames[image] = frame
    return frames


def _read_labels(folder: Folder, label_format: str | None) -> Reading:
    """Of several formats, the one that covers every labelled image is read; only its findings count."""
    attempts: dict[str, tuple[Reading, Findings]] = {}
    for name in [label_format] if label_format else FORMATS:
        attempt = copy.copy(folder)
        attempt.findings = Findings()
        if reading := FORMATS[name][1](attempt):
            attempts[name] = reading, attempt.findings
    if not attempts:
        if label_format or not any(parse_shot(image).offset_s is not None for image in folder.images):
            wanted = [FORMATS[label_format]] if label_format else FORMATS.values()
            raise UserError(
                f"{folder.title} holds no labels in {' or '.join(title for title, _ in wanted)} for its "
                "images. If they are elsewhere, name them with --labels."
            )
        folder.findings.notes.append(f"{folder.title}: FIgLib frames, without boxes.")
        return Reading()
    covered = {name: {labels.image for labels in found.labels} for name, (found, _) in attempts.items()}
    everything = set().union(*covered.values())
    chosen = next((name for name, images in covered.items() if images == everything), None)
    if chosen is None:
        raise UserError(
            f"{folder.title} holds labels for different images in several formats. Choose one with "
            f"--format {{{','.join(attempts)}}}, or give each data set as a source of its own."
        )
    reading, findings = attempts[chosen]
    if not everything:
        causes = [f"{kind.value}: {len(cases):,}, as {cases[0]}." for kind, cases in findings.cases.items()]
        cause = printable(" ".join(causes)) or f"Its {FORMATS[chosen][0]} lists no image."
        raise UserError(f"No label in {folder.title} can be used. {cause}")
    for kind, cases in findings.cases.items():
        folder.findings.cases[kind] += cases
    folder.findings.notes += [f"{folder.title}: read as {FORMATS[chosen][0]}.", *findings.notes]
    return reading


def _report_unused(folder: Folder, reading: Reading, prepared: PreparedSet) -> None:
    for path in folder.other_files:
        if path not in reading.files and path != prepared.frames_file and not is_image_list(path):
            folder.findings.add(Finding.IGNORED_FILE, folder.shown(path))


def _describe(folder: Folder, reading: Reading, frames: dict[Path, Frame]) -> list[Sample]:
    splits = listed_splits(folder) | reading.splits
    masks = {images[0]: mask for mask, images in folder.masks.items() if len(images) == 1}
    samples = {}
    for image in folder.images:
        shot = parse_shot(image)
        known = frames.get(image) or shot
        samples[image] = Sample(
            image,
            folder.shown(image),
            _file_name(folder, image, shot.sequence, keep_folders=image in frames),
            mask=masks.get(image),
            clear=isinstance(known, Frame) and known.label == "clear",
            split=known.split if isinstance(known, Frame) else splits.get(image) or folder.part_of(image),
            camera=known.camera or shot.camera,
            sequence=known.sequence or shot.sequence,
            unix_time=shot.unix_time if known.unix_time is None else known.unix_time,
            offset_s=shot.offset_s if known.offset_s is None else known.offset_s,
        )
    labelled = [
        replace(samples[labels.image], labels=labels, split=labels.split or samples[labels.image].split)
        for labels in reading.labels
    ]
    for labels in reading.labels:
        samples.pop(labels.image, None)
    return sorted([*labelled, *samples.values()], key=lambda sample: sample.shown)


def _file_name(folder: Folder, image: Path, sequence: str | None, keep_folders: bool) -> str:
    """The image's own name, under those of its folders that say more than `train` or `images`."""
    *folders, name = folder.parts(image)
    folders = [
        item for item in folders if not is_container(item) and (keep_folders or not part_named([item]))
    ]
    if sequence and sequence in image.parts:
        folders = [sequence]
    # The annotation files are UTF-8, and are read with a backslash as a separator.
    return "/".join([*folders, name]).replace("\\", "_").encode(errors="replace").decode()


def _settle_unlabelled(
    samples: list[Sample], reading: Reading, stated: set[Path], missing_labels: str | None, findings: Findings
) -> None:
    """Decides which of the images that no label file mentions are clear."""
    early_smoke = {sample.sequence for sample in samples if sample.boxes and (sample.offset_s or 0) < 0}
    for sample in samples:
        if sample.labels:
            continue
        if sample.path in reading.faulty:
            sample.distrust()
        elif sample.offset_s is not None and sample.offset_s < 0 and sample.path not in stated:
            sample.clear = sample.sequence not in early_smoke
            findings.add(
                Finding.BEFORE_IGNITION if sample.clear else Finding.SMOKE_BEFORE_IGNITION, sample.shown
            )
        elif (
            sample.offset_s is None
            and sample.path not in stated
            and (missing_labels == "clear" or (not missing_labels and sample.path in reading.backgrounds))
        ):
            sample.labels = Labels(sample.path, ())
            findings.add(Finding.ASSUMED_CLEAR, sample.shown)

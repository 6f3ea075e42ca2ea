"""From one source folder to samples: which format it has, and what is known of each image."""

import copy
from collections.abc import Callable
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path, PurePath

from tcsn_yolo.data.frames import Frame, read_frames, unknown_columns
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.data.text import LabelError, as_text, on_disk, printable
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import PICTURE_SUFFIXES
from tcsn_yolo.media.names import is_container, parse_shot
from tcsn_yolo.media.video import VIDEO_SUFFIXES
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.footage import add_times
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.formats.box_table import read_box_tables, why_no_box_table
from tcsn_yolo.preparation.formats.coco import read_coco
from tcsn_yolo.preparation.formats.foreign import foreign_format
from tcsn_yolo.preparation.formats.masks import read_masks, set_masks_apart
from tcsn_yolo.preparation.formats.voc import read_voc
from tcsn_yolo.preparation.formats.yolo import read_yolo
from tcsn_yolo.preparation.image_lists import add_listed_parts
from tcsn_yolo.preparation.negatives import add_doubts, settle_negatives
from tcsn_yolo.preparation.part_names import part_named
from tcsn_yolo.preparation.records import Finding, Findings, Sample

FORMATS: dict[str, tuple[str, Callable[[Folder], Reading | None]]] = {
    "coco": ("COCO JSON", read_coco),
    "voc": ("Pascal VOC", read_voc),
    "yolo": ("YOLO text", read_yolo),
    "csv": ("box CSV", read_box_tables),
    "masks": ("masks", read_masks),
}


def read_source(
    folder: Folder, label_format: str | None, missing_labels: str | None, zone: tzinfo | None
) -> tuple[list[Sample], list[str]]:
    """Returns a sample for each image and label entry, and the classes that the source lists."""
    prepared = PreparedSet(folder.root.parent if folder.root.name == "images" else folder.root)
    if prepared.image_dir.is_dir() and prepared.annotation_file("train") in folder.other_files:
        # The pictures of an earlier report are not data.
        folder.images = [
            image for image in folder.images if folder.parts(image)[0] not in ("report", "masks")
        ]
        folder.other_files = [
            path for path in folder.other_files if folder.parts(path) != ("report", "report.txt")
        ]
        folder.masks = _prepared_masks(folder, prepared)
        label_format = label_format or "coco"
    else:
        set_masks_apart(folder)
    if not folder.images:
        if media := folder.with_suffix(*PICTURE_SUFFIXES, *VIDEO_SUFFIXES):
            raise UserError(
                f"{folder.title} holds no images, but {len(media):,} files such as "
                f"{printable(folder.shown(media[0]))}, which are not read. Save their frames as JPEG or PNG."
            )
        raise UserError(
            f"{folder.title} holds no images. For labels in a folder of their own: "
            "tcsn-yolo prepare IMAGES --labels LABELS"
        )
    frames = _stated_frames(folder, prepared)
    folder.other_files = [path for path in folder.other_files if path != prepared.frames_file]
    reading = _read_labels(folder, label_format)
    add_listed_parts(folder, reading)
    if frames:
        reading.pass_over(unknown_columns(prepared.frames_file), prepared.frames_file)
    _report_unread(folder, reading)
    samples = _describe(folder, reading, frames, zone)
    settle_negatives(samples, reading, frames, missing_labels, folder.findings)
    return samples, reading.listed_classes


def _prepared_masks(folder: Folder, prepared: PreparedSet) -> dict[Path, list[Path]]:
    inside = (image for image in folder.images if image.is_relative_to(prepared.image_dir))
    pairs = ((prepared.mask_file(str(image.relative_to(prepared.image_dir))), image) for image in inside)
    return {mask: [image] for mask, image in pairs if mask.is_file()}


def _stated_frames(folder: Folder, prepared: PreparedSet) -> dict[Path, Frame]:
    if not prepared.frames_file.is_file():
        return {}
    folder.findings.notes.append(f"{folder.title}: cameras, clear frames and splits come from frames.csv.")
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
        causes = [(path, cause) for path in folder.other_files if (cause := _why_unread(path))]
        is_figlib = any(parse_shot(image).offset_s is not None for image in folder.images)
        if causes and (not is_figlib or len(folder.other_files) == 1):
            raise LabelError(*causes[0])
        if label_format or not is_figlib:
            wanted = [FORMATS[label_format]] if label_format else FORMATS.values()
            unread = [printable(folder.shown(path)) for path in folder.other_files[:3]]
            raise UserError(
                f"{folder.title} holds no labels in {' or '.join(title for title, _ in wanted)} for its "
                "images. If they are elsewhere, name them with --labels."
                + (f" Its other files begin with {', '.join(unread)}." if unread else "")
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
        faults = [f"{kind.value}: {len(cases):,}, as {cases[0]}." for kind, cases in findings.cases.items()]
        cause = printable(" ".join(faults)) or f"Its {FORMATS[chosen][0]} lists no image."
        raise UserError(f"No label in {folder.title} can be used. {cause}")
    for name, (other, _) in attempts.items():
        with_boxes = (labels.image for labels in other.labels if labels.boxes)
        reading.doubts |= dict.fromkeys(with_boxes, f"it has a box in the source's {FORMATS[name][0]}")
        reading.doubts |= dict.fromkeys(other.faulty, f"its {FORMATS[name][0]} cannot be used")
    for kind, cases in findings.cases.items():
        folder.findings.cases[kind] += cases
    folder.findings.notes += [f"{folder.title}: read as {FORMATS[chosen][0]}.", *findings.notes]
    return reading


def _why_unread(path: Path) -> str | None:
    if foreign := foreign_format(path):
        return f"it is {foreign}"
    return why_no_box_table(path) if path.suffix.lower() in (".csv", ".tsv") else None


def _report_unread(folder: Folder, reading: Reading) -> None:
    unread = [path for path in folder.other_files if path not in reading.files]
    foreign = {path: advice for path in unread if (advice := foreign_format(path))}
    for path in unread:
        if path in foreign:
            folder.findings.add(Finding.FOREIGN_LABELS, folder.shown(path), foreign[path])
        elif path.suffix.lower() in (*PICTURE_SUFFIXES, *VIDEO_SUFFIXES):
            folder.findings.add(Finding.UNREAD_MEDIA, folder.shown(path))
        else:
            folder.findings.add(Finding.IGNORED_FILE, folder.shown(path), _why_unread(path) or "")
    for mask, images in folder.masks.items():
        if len(images) != 1 and mask not in reading.files:
            folder.only(images, folder.shown(mask))
    for name, path in reading.unread_fields.items():
        folder.findings.add(Finding.UNREAD_FIELDS, name, f"in {folder.shown(path)}")
    add_doubts(folder, reading, unread, foreign)


def _describe(
    folder: Folder, reading: Reading, frames: dict[Path, Frame], zone: tzinfo | None
) -> list[Sample]:
    masks = {images[0]: mask for mask, images in folder.masks.items() if len(images) == 1}
    samples = {}
    for image in folder.images:
        shot = parse_shot(PurePath(as_text(str(image)).encode(errors="replace").decode()))
        known = frames.get(image) or shot
        samples[image] = Sample(
            image,
            folder.shown(image),
            _file_name(folder, image, shot.sequence, keep_folders=image in frames),
            mask=masks.get(image),
            clear=isinstance(known, Frame) and known.label == "clear",
            split=known.split
            if isinstance(known, Frame)
            else reading.splits.get(image) or folder.part_of(image),
            camera=known.camera or shot.camera,
            sequence=known.sequence or shot.sequence,
            unix_time=shot.unix_time if known.unix_time is None else known.unix_time,
            offset_s=shot.offset_s if known.offset_s is None else known.offset_s,
        )
    add_times(folder, samples, zone)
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
    if sequence and on_disk(sequence) in image.parts:
        folders = [sequence]
    # The annotation files are UTF-8, and are read with a backslash as a separator.
    return "/".join([*folders, name]).replace("\\", "_").encode(errors="replace").decode()

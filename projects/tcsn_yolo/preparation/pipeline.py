"""The steps of `tcsn-yolo prepare`, in order."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import chain
from pathlib import Path

from tcsn_yolo.data.frames import Frame, write_frames
from tcsn_yolo.data.prepared import SPLITS, LabelledImage, Part, PreparedSet
from tcsn_yolo.data.text import LabelError, on_disk, printable
from tcsn_yolo.errors import UserError
from tcsn_yolo.files import STAGING_PREFIX, atomic_path
from tcsn_yolo.media.names import is_container
from tcsn_yolo.preparation import cameras, published, verdicts
from tcsn_yolo.preparation.archives import ARCHIVE_SUFFIXES, is_archive, unpack
from tcsn_yolo.preparation.audit import Overlap, match_twins
from tcsn_yolo.preparation.checks import OnProgress, check_images
from tcsn_yolo.preparation.classes import parse_choices, settle_classes
from tcsn_yolo.preparation.duplicates import merge_duplicates, separate_names
from tcsn_yolo.preparation.folder import MAX_IMAGES, YAML_SUFFIXES, Folder
from tcsn_yolo.preparation.masks import save_mask
from tcsn_yolo.preparation.records import Finding, Findings, Sample
from tcsn_yolo.preparation.report import Report
from tcsn_yolo.preparation.source import read_source
from tcsn_yolo.preparation.splitting import split_samples


@dataclass(frozen=True)
class Options:
    """The command's options; docs/data.md explains each."""

    labels: Path | None = None
    label_format: str | None = None
    classes: Sequence[str] = ()
    missing_labels: str | None = None
    split: str = "auto"
    seed: int = 0
    exclude_cameras_of: Path | None = None
    timezone: tzinfo | None = None
    copies: Sequence[Path] = ()


def prepare(
    sources: Sequence[str | Path],
    out: Path,
    options: Options | None = None,
    on_progress: OnProgress | None = None,
) -> Report:
    """Writes a prepared set to `out`, whole or not at all. A source is a path or the name of a download."""
    options = options or Options()
    out = out.resolve()
    _check_request(sources, out, options)
    renaming = parse_choices(options.classes)
    findings = Findings()
    out.parent.mkdir(parents=True, exist_ok=True)
    # Archives unpack beside the set, so that their images can be linked into it.
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=out.parent) as scratch:
        samples: list[Sample] = []
        listed_classes: list[str] = []
        for number, source in enumerate(sources):
            own_scratch = Path(scratch, str(number))
            if _is_published(source, options):
                found = published.read_published(str(source), options.copies, own_scratch, findings)
            elif verdicts.is_store(source) and not options.labels:
                found = verdicts.read_store(Path(source), findings)
            else:
                folder = _open(source, own_scratch, options.labels, findings)
                _refuse_nesting(out, folder.root)
                found, listed = read_source(
                    folder, options.label_format, options.missing_labels, options.timezone
                )
                listed_classes += listed
            if len(samples) + len(found) > MAX_IMAGES:
                raise UserError(
                    f"The sources hold more than {MAX_IMAGES:,} images, the most that a set may have."
                )
            samples += check_images(found, findings, on_progress)
        if not samples:
            example = printable(findings.cases[Finding.UNREADABLE_IMAGE][0])
            raise UserError(f"No image can be read: {example}.")
        if options.split != "train" and any(map(verdicts.is_store, sources)):
            verdicts.refuse_too_little_smoke(samples)
        classes = settle_classes(samples, listed_classes, renaming, findings)
        samples = _arrange(merge_duplicates(samples, findings), options, findings)
        report = Report(classes, samples, findings, _audit(samples))
        with atomic_path(out) as partial:
            _write(PreparedSet(partial), classes, samples)
            _write_masks(PreparedSet(partial), samples, findings)
            report.write(partial / "report")
    return report


def _is_published(source: str | Path, options: Options) -> bool:
    """A folder of the same name comes first, unless there are copies to take."""
    return source in published.NAMES and bool(options.copies or not Path(source).exists())


def _check_request(sources: Sequence[str | Path], out: Path, options: Options) -> None:
    """Whatever can be refused before any work is done."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} exists already. Choose another --out, or remove it first.")
    own = [source for source in sources if not _is_published(source, options)]
    downloads = ", ".join(published.NAMES)
    for source in own:
        if not Path(source).exists():
            raise UserError(f"{source} is neither a file, a folder nor a download ({downloads}).")
        _refuse_nesting(out, Path(source))
    if options.copies and len(own) == len(sources):
        raise UserError(f"--copies goes with a download ({downloads}).")
    if not own and (options.labels or options.label_format or options.missing_labels):
        raise UserError(
            "A download brings its own labels: leave out --labels, --format and --missing-labels."
        )
    for folder in options.copies:
        if not folder.is_dir():
            raise UserError(f"The copies {folder} are not a folder.")
    if options.labels:
        if not options.labels.exists():
            raise UserError(f"The labels {options.labels} do not exist.")
        if len(sources) > 1:
            raise UserError("--labels goes with one source. Prepare each by itself, then merge the sets.")
        _refuse_nesting(out, options.labels)
    if options.seed < 0:
        raise UserError("--seed cannot be negative.")
    if options.exclude_cameras_of:
        PreparedSet(options.exclude_cameras_of).read("train")


def _refuse_nesting(out: Path, source: Path) -> None:
    if source.is_dir() and out.is_relative_to(source.resolve()):
        raise UserError(f"{out} is inside the source {source}, which is never changed. Choose another --out.")


def _open(source: str | Path, scratch: Path, labels: Path | None, findings: Findings) -> Folder:
    # Unlike resolve, this keeps the names of links, which may say the part or the sequence.
    path = Path(os.path.abspath(source))  # noqa: PTH100
    labels = Path(os.path.abspath(labels)) if labels else None  # noqa: PTH100
    if path.is_dir():
        return Folder(path, path.name, findings, labels)
    if is_archive(path):
        # FIgLib's archives are named after their sequence, and Roboflow's at times after their part.
        stem = path.name.rsplit(".", 2 if ".tar." in path.name.lower() else 1)[0].strip(".") or "archive"
        return Folder(unpack(path, scratch / stem, findings), path.name, findings, labels)
    if path.suffix.lower() in YAML_SUFFIXES:
        folder = Folder(path.parent, path.parent.name, findings, labels)
        rivals = set(folder.with_suffix(*YAML_SUFFIXES)) - {path}
        folder.other_files = [file for file in folder.other_files if file not in rivals]
        return folder
    if path.suffix.lower() in (".json", ".csv", ".tsv") and not labels:
        root = path.parents[1] if is_container(path.parent.name) else path.parent
        return Folder(root, root.name, findings, path)
    raise UserError(
        f"{source} is not a folder, an archive ({', '.join(ARCHIVE_SUFFIXES)}), or a JSON, CSV or YAML file "
        "beside its images."
    )


def _arrange(samples: list[Sample], options: Options, findings: Findings) -> list[Sample]:
    """Gives every sample its camera, its part and a name of its own."""
    groups = cameras.group_by_camera(samples)
    if options.exclude_cameras_of:
        groups = cameras.without_cameras_of(groups, PreparedSet(options.exclude_cameras_of), findings)
        if not groups:
            raise UserError(
                f"No image is left: {options.exclude_cameras_of} trains on every one of the cameras."
            )
    cameras.name_cameras(groups)
    split_samples(groups, options.split, options.seed, findings)
    kept = {id(sample) for sample in chain.from_iterable(groups)}
    samples = [sample for sample in samples if id(sample) in kept]
    separate_names(samples, findings)
    for sample in samples:
        if sample.label == "unlabelled":
            findings.add(Finding.UNLABELLED, sample.shown)
    return sorted(samples, key=lambda sample: (sample.sequence or "", sample.unix_time or 0, sample.file))


def _audit(samples: Sequence[Sample]) -> list[Overlap]:
    """As `tcsn-yolo audit` would, but from the signatures at hand."""
    known = [sample for sample in samples if sample.label != "unlabelled"]
    training = [sample for sample in known if sample.split == "train"]
    references = cameras.signatures(training)
    overlaps = []
    for split in ("val", "test") if training else ():
        part = [sample for sample in known if sample.split == split]
        if annotated := [sample for sample in part if sample.labels]:
            found = match_twins(cameras.signatures(annotated), references)
            twins = tuple(sample.file for sample, twin in zip(annotated, found, strict=True) if twin)
            shared = {sample.camera for sample in part} & {sample.camera for sample in training}
            overlaps.append(Overlap(split, len(annotated), twins, tuple(sorted(filter(None, shared)))))
    return overlaps


def _write(prepared: PreparedSet, classes: tuple[str, ...], samples: Sequence[Sample]) -> None:
    for sample in samples:
        target = prepared.image_dir / on_disk(sample.file)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(sample.path.resolve() if sample.path.is_symlink() else sample.path, target)
        except OSError:
            shutil.copyfile(sample.path, target)
    for split in SPLITS:
        images = tuple(
            LabelledImage(sample.file, sample.width, sample.height, sample.boxes)
            for sample in samples
            if sample.split == split and sample.labels
        )
        prepared.write(split, Part(classes, images))
    write_frames(prepared.frames_file, map(_frame, samples))


def _write_masks(prepared: PreparedSet, samples: Sequence[Sample], findings: Findings) -> None:
    for sample in samples:
        try:
            if sample.mask:
                save_mask(sample.mask, sample, prepared.mask_file(on_disk(sample.file)))
        except LabelError as error:
            findings.add(Finding.UNUSABLE_MASK, sample.shown, error.reason)


def _frame(sample: Sample) -> Frame:
    return Frame(
        file=sample.file,
        sequence=sample.sequence,
        camera=sample.camera,
        unix_time=sample.unix_time,
        offset_s=sample.offset_s,
        label=sample.label,
        split=sample.split or "train",
    )

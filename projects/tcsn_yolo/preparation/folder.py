"""The files of one source, and which image a label refers to."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from tcsn_yolo.data.text import as_text
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.folders import walk
from tcsn_yolo.media.images import IMAGE_SUFFIXES
from tcsn_yolo.media.names import fold, is_container, parse_listed_shot, parse_shot
from tcsn_yolo.preparation.part_names import part_named
from tcsn_yolo.preparation.records import Finding, Findings

MAX_IMAGES = 200_000
MAX_FILES = 1_000_000
YAML_SUFFIXES = (".yaml", ".yml")

_PROSE = re.compile(r"readme|licen[sc]e|notes|requirements")
_CLASS_LIST = re.compile(
    r"(_|predefined_)?(classes|labels|names|(class|label)_?(names|list))\.txt|.*\.(names|labels)"
)
# Label Studio puts eight hexadecimal digits before an uploaded file's name. Eight decimal ones are a date.
_UPLOAD_MARK = re.compile(r"^(?!\d{8})[0-9a-f]{8}(-|__)")

_Key = tuple[str, ...]


def is_prose(path: Path) -> bool:
    return bool(_PROSE.match(fold(path.name)))


def is_class_list(path: Path) -> bool:
    return bool(_CLASS_LIST.fullmatch(fold(path.name)))


def list_files(root: Path) -> list[Path]:
    files = list(islice(walk(root), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise UserError(f"{root} holds more than {MAX_FILES:,} files. Name the data set's own folder.")
    return files


class Folder:
    """A source's images and its label files, which may lie elsewhere."""

    def __init__(self, root: Path, title: str, findings: Findings, labels: Path | None = None) -> None:
        self.root, self.title, self.findings = root, as_text(title), findings
        files = list_files(root)
        self.images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
        if len(self.images) > MAX_IMAGES:
            raise UserError(f"{title} holds more than {MAX_IMAGES:,} images, the most that a set may have.")
        self.labels_root = root
        self.label_pictures: list[Path] = []
        """The content of a folder of labels that holds only pictures."""
        self.masks: dict[Path, list[Path]] = {}
        """Each mask, with the images that it may belong to."""
        if labels:
            self.labels_root = labels if labels.is_dir() else labels.parent
            # The file that names the labels' classes usually stays with the images.
            settings = [path for path in files if path.suffix.lower() in YAML_SUFFIXES or is_class_list(path)]
            files = list_files(labels) if labels.is_dir() else [labels]
            if all(path.suffix.lower() in IMAGE_SUFFIXES for path in files):
                self.label_pictures = files
            files = sorted({*files, *settings})
        self.other_files = [path for path in files if path.suffix.lower() not in IMAGE_SUFFIXES]

    def without(self, pictures: Collection[Path]) -> Folder:
        """Call it before looking for any image, which indexes them."""
        rest = copy.copy(self)
        rest.images = [image for image in self.images if image not in pictures]
        return rest

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.other_files if path.suffix.lower() in suffixes]

    def parts(self, path: Path) -> tuple[str, ...]:
        """The names that lead to a file from the top of the source."""
        for root in (self.root.parts, self.labels_root.parts):
            if path.parts[: len(root)] == root:
                return tuple(map(as_text, path.parts[len(root) :]))
        return (as_text(path.name),)

    def shown(self, path: Path) -> str:
        return "/".join((self.title, *self.parts(path)))

    def part_of(self, path: Path) -> str | None:
        """The part that a file's folders name."""
        return part_named((self.root.name, *self.parts(path)[:-1]))

    def pair(
        self, label_files: Iterable[Path], rename: Callable[[Sequence[str]], Sequence[str]] = tuple
    ) -> dict[Path, list[Path]]:
        """For files that label one image each: the images of the same name in the most similar place."""
        found = {
            path: self._closest(_key(rename(self.parts(path))), self.part_of(path)) for path in label_files
        }
        best: dict[Path, int] = defaultdict(int)
        for depth, images in found.values():
            for image in images:
                best[image] = max(best[image], depth)
        # Where a/1.jpg is missing, a/1.txt must not take b/1.jpg from b/1.txt.
        return {
            path: [image for image in images if best[image] == depth]
            for path, (depth, images) in found.items()
        }

    def find(self, reference: str, label_file: Path, part: str | None = None) -> list[Path]:
        """The images that a name or path inside a label file may mean."""
        path = PurePosixPath(as_text(reference).strip().replace("\\", "/"))
        if path.suffix.lower() not in IMAGE_SUFFIXES:
            path = PurePosixPath(f"{path}.")
        names = [name for name in path.parts if name != ".."]
        key = _key(names)
        _, images = self._closest(_key([*self.parts(label_file)[:-1], *names]), part_named(names[:-1]))
        if not re.match(r"/|[A-Za-z]:", str(path)):
            # Only a path from another machine may name other folders than the image is in.
            images = [image for image in images if _agree(key[:-1], self._keys[image][:-1])]
        for preferred in (
            lambda image: part is not None and self.part_of(image) == part,
            lambda image: fold(as_text(image.name)) == fold(path.name),
            lambda image: as_text(image.name) == path.name,
        ):
            if len(images) > 1:
                images = list(filter(preferred, images)) or images
        return images or self._same_shot(path)

    def only(self, images: Sequence[Path], label: str) -> Path | None:
        """The one image among candidates; otherwise the label is reported."""
        if len(images) == 1:
            return images[0]
        if images:
            self.findings.add(Finding.AMBIGUOUS_IMAGE, label, ", ".join(map(self.shown, images[:3])))
        else:
            self.findings.add(Finding.NO_IMAGE, label)
        return None

    def _closest(self, key: _Key, part: str | None) -> tuple[int, list[Path]]:
        """The images whose path ends most like `key`, and in how many names; none from another part."""
        if key in self._by_key:
            return len(key) + 1, self._by_key[key]
        for ending in _endings(key):
            images = self._by_ending.get(ending, [])
            if images := [image for image in images if not part or self.part_of(image) in (None, part)]:
                return len(ending), images
        if _UPLOAD_MARK.match(key[-1]):
            return 0, self._closest((*key[:-1], _UPLOAD_MARK.sub("", key[-1])), part)[1]
        return 0, []

    def _same_shot(self, path: PurePosixPath) -> list[Path]:
        """Open Climate Tech names a FIgLib frame by its device and local time."""
        shot = parse_listed_shot(path)
        if shot.sequence or not shot.device or shot.unix_time is None:
            return []
        # Some FIgLib folders leave out the -c of a colour device.
        devices = (shot.device, shot.device.removesuffix("-c"))
        return next(filter(None, (self._by_shot.get((name, shot.unix_time)) for name in devices)), [])

    @cached_property
    def _keys(self) -> dict[Path, _Key]:
        return {image: _key(self.parts(image)) for image in self.images}

    @cached_property
    def _by_key(self) -> Mapping[_Key, list[Path]]:
        index = defaultdict(list)
        for image, key in self._keys.items():
            index[key].append(image)
        return index

    @cached_property
    def _by_ending(self) -> Mapping[_Key, list[Path]]:
        index = defaultdict(list)
        for image, key in self._keys.items():
            for ending in _endings((fold(as_text(self.root.name)), *key)):
                index[ending].append(image)
        return index

    @cached_property
    def _by_shot(self) -> Mapping[tuple[str | None, int | None], list[Path]]:
        index = defaultdict(list)
        for image in self.images:
            shot = parse_shot(image)
            index[shot.device, shot.unix_time].append(image)
        return index


def _key(names: Sequence[str]) -> _Key:
    """What `train/images/a.jpg` and `labels/train/A.txt` have in common."""
    if not names:
        return ("",)
    folders = (part_named([name]) or fold(name) for name in names[:-1] if not is_container(name))
    # Text copied from a web page has no-break spaces.
    stem = re.sub(r"\s", " ", fold(names[-1].rpartition(".")[0]))
    # Some tools label a.jpg in a.jpg.txt.
    bare, dot, suffix = stem.rpartition(".")
    return (*folders, bare if dot + suffix in IMAGE_SUFFIXES else stem)


def _endings(key: _Key) -> Iterator[_Key]:
    return (key[start:] for start in range(len(key)))


def _agree(first: _Key, second: _Key) -> bool:
    return all(a == b for a, b in zip(reversed(first), reversed(second), strict=False))

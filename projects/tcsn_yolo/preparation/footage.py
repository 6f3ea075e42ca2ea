"""The times and cameras of a user's own frames, as `predict` and `watch` read them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import tzinfo
from pathlib import Path

from tcsn_yolo.data.text import as_text
from tcsn_yolo.media.cameras import CameraKey, by_camera
from tcsn_yolo.media.names import fold, roboflow_original
from tcsn_yolo.media.times import stated_times
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.part_names import part_named
from tcsn_yolo.preparation.records import Sample

_NO_CAMERA = re.compile(
    r"img|image|frame|snapshot|photo|pxl|dsc|data|obj_[a-z]+_data"
    r"|(no[-_ ]?)?(smoke|fire)|clear|positives?|negatives?|backgrounds?"
)


def add_times(folder: Folder, samples: Mapping[Path, Sample], zone: tzinfo | None) -> None:
    """Gives the time, and with it the camera, to the samples that have none yet."""
    originals = Counter(map(roboflow_original, samples))
    # Roboflow's flipped and cropped copies keep their original's name, but are no frames of its camera.
    untimed = [
        image
        for image, sample in samples.items()
        if sample.unix_time is None and originals[roboflow_original(image) or ""] <= 1
    ]
    times = {key: stated_times(files, zone) for key, files in _cameras(folder, untimed).items()}
    names = {key: _camera_name(key) for key, found in times.items() if found}
    # A source's only folder may just as well hold many cameras, so their pixels must agree.
    is_lone_folder = len(set(names.values())) == 1 and not any(_telling([key.prefix]) for key in names)
    for key, name in names.items():
        for image, seconds in times[key].items():
            sample = samples[image]
            sample.unix_time = int(seconds)
            if is_lone_folder:
                sample.likely_camera = name or "/".join(_telling([as_text(folder.root.name)]))
            else:
                sample.camera = sample.camera or name or None
    if names:
        folder.findings.notes.append(
            f"{folder.title}: {sum(map(len, times.values())):,} of {len(samples):,} images state their time. "
            + (
                f"Times without a zone are in {zone}."
                if zone
                else "Without a zone, it is this machine's; see --timezone."
            )
        )


def _cameras(folder: Folder, images: list[Path]) -> dict[CameraKey, list[Path]]:
    """Sorting frames into `train` and `val`, or `smoke` and `clear`, makes no new camera."""
    unsorted = defaultdict(list)
    for image in images:
        unsorted[Path(*_telling(folder.parts(image)[:-1]), as_text(image.name))].append(image)
    return {
        key: [image for path in paths for image in unsorted[path]]
        for key, paths in by_camera(unsorted).items()
    }


def _camera_name(key: CameraKey) -> str:
    """`train/north/north_TIME.jpg` and `val/north_TIME.jpg` both give `north`."""
    return "/".join(dict.fromkeys(_telling([*key.folder.parts, key.prefix])))


def _telling(names: Iterable[str]) -> list[str]:
    kept = (
        name for name in names if name and not part_named([name]) and not _NO_CAMERA.fullmatch(fold(name))
    )
    return [name.encode(errors="replace").decode() for name in kept]

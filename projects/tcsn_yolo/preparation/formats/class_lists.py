"""What class ids mean: `names` in a YAML file such as `data.yaml`, or a plain list such as `classes.txt`."""

from pathlib import Path
from typing import Any

import yaml

from tcsn_yolo.data.text import LabelError, read_bytes, read_text
from tcsn_yolo.preparation.folder import YAML_SUFFIXES, Folder, is_class_list
from tcsn_yolo.preparation.formats import Reading

Names = dict[int, str]


def class_lists(folder: Folder, reading: Reading) -> dict[Path, Names]:
    """The names by id, for each folder that has a list. A YAML file outranks a plain list."""
    lists: dict[Path, Names] = {}

    def add(path: Path, names: Names) -> None:
        if lists.setdefault(path.parent, names) != names:
            raise LabelError(path, "another file beside it lists other classes; keep one")
        reading.files.add(path)

    for path in folder.with_suffix(*YAML_SUFFIXES):
        if "names" in (settings := read_yaml(path)):
            add(path, _yaml_names(path, settings))
    for path in [] if lists else filter(is_class_list, folder.other_files):
        add(path, dict(enumerate(filter(None, map(str.strip, read_text(path).splitlines())))))
    reading.listed_classes = [name for names in lists.values() for name in names.values()]
    return lists


def names_for(label_file: Path, lists: dict[Path, Names]) -> Names:
    for parent in label_file.parents if len(lists) > 1 else ():
        if parent in lists:
            return lists[parent]
    first, *others = lists.values()
    if any(names != first for names in others):
        raise LabelError(label_file, "several lists of classes could apply to it; keep one")
    return first


def unnamed_classes(folder: Folder, ids: set[int]) -> Names:
    if ids <= {0}:
        folder.findings.notes.append(f"{folder.title} names no classes; its only class is taken as smoke.")
        return {0: "smoke"}
    folder.findings.notes.append(
        f"{folder.title} names no classes; name them as in --classes 0=smoke 1=fire."
    )
    return {class_id: str(class_id) for class_id in ids}


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        # The base loader builds only text, lists and mappings, so a class called "no" stays a name.
        settings = yaml.load(read_bytes(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise LabelError(path, f"it is not valid YAML ({' '.join(str(error).split())})") from None
    if not isinstance(settings, dict):
        return {}
    return {key.strip().lower(): value for key, value in settings.items()}


def _yaml_names(path: Path, settings: dict[str, Any]) -> Names:
    names = settings["names"]
    if isinstance(names, list):
        names = {str(class_id): name for class_id, name in enumerate(names)}
    if isinstance(names, dict) and all(
        key.isdecimal() and isinstance(name, str) for key, name in names.items()
    ):
        return {int(key): name for key, name in names.items()}
    raise LabelError(path, "names is neither a list of classes nor a mapping from ids to classes")

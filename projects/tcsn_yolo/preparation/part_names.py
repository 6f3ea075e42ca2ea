"""Which of train, val and test a name stands for."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from tcsn_yolo.media.names import fold

_PART = re.compile(r"(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)[-_ ]?(?:set|data|\d*)")


def part_named(names: Iterable[str]) -> str | None:
    """The part that the last such name stands for: `valid` and `val2017` both give `val`."""
    matches = [match for name in names if (match := _PART.fullmatch(fold(name)))]
    return next(filter(None, matches[-1].groups())) if matches else None


def part_in_stem(path: PurePath) -> str | None:
    """The part in a name such as `instances_train2017.json`."""
    parts = {part_named([word]) for word in re.split(r"[\W_]+", path.stem)} - {None}
    return parts.pop() if len(parts) == 1 else None

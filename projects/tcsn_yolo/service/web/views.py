"""A camera's views, each with all that can keep an alarm back in it."""

from contextlib import suppress
from typing import NamedTuple

from tcsn_yolo.alarms.holding import Advice
from tcsn_yolo.media.images import ImageError, read_size
from tcsn_yolo.service.glance import Glance


class ShownView(NamedTuple):
    name: str
    taken: float
    size: tuple[int, int]
    regions: list[tuple[str, list[float]]]
    """Each one's kind, and its corners in the picture."""


def shown_views(camera: Glance, advice: Advice) -> list[ShownView]:
    views, taken = [], {kept.view: kept.moment.taken for kept in camera.kept}
    for name, look in sorted(camera.looks.items()):
        in_view = {
            "fixed": camera.view_masks.get(name, ()),
            "mask": [mask.box for mask in advice.masks if mask.view == name],
            "lesson": [lesson.place for lesson in advice.lessons if lesson.view == name],
        }
        regions = [("fixed", list(box)) for box in camera.masks]
        regions += [(kind, box) for kind, boxes in in_view.items() for box in look.into_frame(boxes).tolist()]
        with suppress(ImageError):
            if file := camera.picture(name):
                views.append(ShownView(name, taken[name], read_size(file), regions))
    return views

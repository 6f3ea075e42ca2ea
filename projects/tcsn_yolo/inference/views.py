"""Knowing a camera's views from their pixels, each with its own history."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.inference import steadying
from tcsn_yolo.inference.history import (
    BACKGROUND_SECONDS,
    LEARNING_SECONDS,
    LONGEST_GAP_SECONDS,
    Floats,
    History,
)
from tcsn_yolo.inference.pace import Visits
from tcsn_yolo.inference.saved import Saved
from tcsn_yolo.inference.signatures import PREVIEW_SIZE, shifted, signature
from tcsn_yolo.inference.steadying import Placement
from tcsn_yolo.media.images import Pixels

MOST_VIEWS = 32
FORGET_SECONDS = 7 * 86400

# Unrelated views reach a likeness of 0.32, and one view in the light of another year 0.57.
_SAME_VIEW = 0.45
_SHORTLIST = 6
# Changes of shading, in percent. Few minutes bring the first, and another day brings more than the second.
_SAME_LIGHT, _OTHER_LIGHT = 1.5, 2.5
_OTHER_LIGHT_A_MINUTE = 0.1
_SLOW_MINUTES = 2
# A view is young until it has been watched, or known, for this many seconds.
_YOUNG_WATCHED, _YOUNG_KNOWN = 300, 1800
_BLANK = 1.5
# Frames that lie this share of a side off, on average, take their view with them.
_DRIFT = 0.01


class Glimpse:
    """The small images by which a frame is judged. `size` is the frame's own width and height."""

    def __init__(self, image: Pixels, size: tuple[int, int]) -> None:
        self.size = size
        self.scene = steadying.without_text(image)
        self.small = steadying.shrink(self.scene)
        self.grey = np.asarray(cv2.cvtColor(self.small, cv2.COLOR_BGR2GRAY), np.uint8)

    @cached_property
    def detail(self) -> Floats:
        return steadying.detail_of(self.grey)

    def is_blank(self) -> bool:
        """Whether it shows nothing but noise and shading."""
        grey = _preview(self.grey).astype(np.float32)
        return bool(np.percentile(np.abs(cv2.blur(grey, (3, 3)) - cv2.blur(grey, (7, 7))), 97) < _BLANK)


@dataclass
class View:
    name: str
    size: tuple[int, int]
    born: float
    visits: Visits
    detail: Floats
    """A running mean, in which clouds fade."""
    small: Pixels
    """The last frame that it learned from."""
    learned: float
    watched: float = 0.0
    """Seconds, of which a frame gives at most 60."""
    lessons: int = 1
    revision: int = 0
    origin: Placement = field(default_factory=lambda: np.eye(3))
    """From where the view lies now to where its first frame lay."""
    drift: Placement = field(default_factory=lambda: np.eye(3))
    histories: list[History] = field(default_factory=list)
    """One for each size of the frame."""

    def remember(
        self, images: Sequence[Pixels], now: float, placement: Placement | None, *, learn: bool = True
    ) -> list[Pixels]:
        """Each image with the planes of its history, if there is some."""
        if len(self.histories) != len(images):
            self.histories = [History(longest_gap=math.inf) for _ in images]
        planes = (
            history.add(image, now, placement, learn=learn)
            for history, image in zip(self.histories, images, strict=True)
        )
        return [image if known is None else known for image, known in zip(images, planes, strict=True)]

    def learn(
        self, glimpse: Glimpse, images: Sequence[Pixels], now: float, placement: Placement | None
    ) -> None:
        if (step := now - self.learned) < LEARNING_SECONDS:
            return
        self.learned, self.watched, self.lessons = now, self.watched + min(step, 60), self.lessons + 1
        weight = max(min(step / BACKGROUND_SECONDS, 0.25), 1 / self.lessons)
        self.detail = self.detail + weight * (steadying.align(glimpse.detail, placement) - self.detail)
        self.small = steadying.align(glimpse.small, placement)
        self.drift = 0.9 * self.drift + 0.1 * (np.eye(3) if placement is None else placement)
        if steadying.reach(self.drift) > _DRIFT:
            self._follow_drift(images, placement)

    def _follow_drift(self, images: Sequence[Pixels], placement: Placement | None) -> None:
        """After a knock, or there would be a margin without history for good."""
        back = np.linalg.inv(self.drift)
        self.detail, self.small = (steadying.align(image, back) for image in (self.detail, self.small))
        for history, image in zip(self.histories, images, strict=False):
            history.move(back, steadying.warp(image, back if placement is None else back @ placement))
        self.origin, self.drift = self.origin @ self.drift, np.eye(3)

    def forget_history(self) -> None:
        self.histories, self.revision = [], self.revision + 1

    def is_away(self, now: float) -> bool:
        """Whether its history is too old to use."""
        return self.visits.is_overdue(now, LONGEST_GAP_SECONDS)

    def state(self) -> Saved:
        data = {name: getattr(self, name) for name in ("name", "born", "learned", "watched", "lessons")}
        arrays = {name: getattr(self, name) for name in ("detail", "small", "origin", "drift")}
        histories = []
        for level, history in enumerate(self.histories):
            times, images = history.state()
            histories.append(times)
            arrays |= {f"{name}_{level}": image for name, image in images.items()}
        data |= {"size": list(self.size), "visits": asdict(self.visits), "histories": histories}
        return Saved(self.revision, data, arrays)

    @classmethod
    def restored(cls, part: Saved) -> View:
        data: dict[str, Any] = {**part.data, "histories": []}
        data |= {"size": tuple(data["size"]), "visits": Visits(**data["visits"])}
        data |= {name: part.arrays[name] for name in ("detail", "small", "origin", "drift")}
        for level, times in enumerate(part.data["histories"]):
            suffix, history = f"_{level}", History(longest_gap=math.inf)
            own = {
                name.removesuffix(suffix): part.arrays[name] for name in part.arrays if name.endswith(suffix)
            }
            history.restore(times, own)
            data["histories"].append(history)
        return cls(**data, revision=part.revision)


class Match(NamedTuple):
    view: View
    placement: Placement | None
    shading: float
    """How far light and shade have changed since the view was last seen, in percent."""


class Views:
    """One camera's views. Times are on its Timeline."""

    def __init__(self) -> None:
        self._views: dict[str, View] = {}

    @property
    def last(self) -> View | None:
        return next(reversed(self._views.values()), None)

    def recognise(self, glimpse: Glimpse, now: float) -> Match | None:
        self._forget(now)
        matches = []
        for view in self._candidates(glimpse):
            likeness, placement = steadying.fit(glimpse.detail, view.detail)
            if likeness >= _SAME_VIEW:
                match = Match(
                    view, placement, _shading(steadying.align(glimpse.small, placement), view.small)
                )
                if match.shading < _SAME_LIGHT and not view.is_away(now):
                    return match
                matches.append(match)
        if present := [match for match in matches if not match.view.is_away(now)]:
            return min(present, key=lambda match: match.shading)
        return max(matches, key=lambda match: match.view.watched, default=None)

    def is_like_last(self, glimpse: Glimpse, now: float) -> bool:
        match = self.recognise(glimpse, now)
        return bool(match and match.view is self.last and match.shading <= _OTHER_LIGHT)

    def visit(self, match: Match | None, glimpse: Glimpse, now: float, *, may_differ: bool = True) -> Match:
        """Takes what `recognise` gave, and starts a view if the frame needs one."""
        if match is None or (may_differ and self._is_lookalike(match, now)):
            match = Match(self._start(glimpse, now, match.view.born if match else now), None, 0.0)
        view = match.view
        view.visits.add(now)
        view.revision += 1
        self._views[view.name] = self._views.pop(view.name, view)
        return match

    def forget_histories(self) -> None:
        for view in self._views.values():
            view.forget_history()

    def history_of(self, image: Pixels, now: float) -> History:
        """The history of the image's view, for training, which does not steady its frames."""
        glimpse = Glimpse(image, (image.shape[1], image.shape[0]))
        view = self.visit(self.recognise(glimpse, now), glimpse, now).view
        view.learn(glimpse, [image], now, None)
        view.histories = view.histories or [History(longest_gap=math.inf)]
        return view.histories[0]

    def state(self) -> dict[str, Saved]:
        return {name: view.state() for name, view in self._views.items()}

    def restore(self, parts: Mapping[str, Saved]) -> None:
        views = sorted(map(View.restored, parts.values()), key=lambda view: view.visits.last)
        self._views = {view.name: view for view in views}

    def _is_lookalike(self, match: Match, now: float) -> bool:
        """Whether the frame only resembles the view, as with two lenses, or presets that share a mast.

        A sudden change of light looks the same, so only a view with next to no history to lose is doubted.
        """
        view, minutes = match.view, (now - match.view.learned) / 60
        is_young = view.watched < _YOUNG_WATCHED and now - view.born < _YOUNG_KNOWN
        is_slow_and_fixed = len(self._views) == 1 and minutes > _SLOW_MINUTES
        is_other_light = match.shading > _OTHER_LIGHT + _OTHER_LIGHT_A_MINUTE * minutes
        return is_young and is_other_light and not is_slow_and_fixed

    def _start(self, glimpse: Glimpse, now: float, born: float) -> View:
        while len(self._views) >= MOST_VIEWS:
            # Frames caught while the camera turns must not push out its presets.
            spare = min(self._views.values(), key=lambda view: (view.lessons > 1, view.visits.last))
            del self._views[spare.name]
        # Numbers would go to other views once the memory is lost, and their masks with them.
        name = "v" + hashlib.sha256(glimpse.small.tobytes() + repr(now).encode()).hexdigest()[:6]
        return View(name, glimpse.size, born, Visits(now), glimpse.detail, glimpse.small, now)

    def _forget(self, now: float) -> None:
        for view in list(self._views.values()):
            if now - view.visits.last > FORGET_SECONDS:
                del self._views[view.name]
            elif view.histories and view.is_away(now):
                view.forget_history()

    def _candidates(self, glimpse: Glimpse) -> Iterator[View]:
        """The last view, and then, only if asked, those whose signatures are nearest."""
        views = [
            view
            for view in self._views.values()
            if view.size == glimpse.size and view.detail.shape == glimpse.grey.shape
        ]
        if views:
            yield views.pop()
        if len(views) > 1:
            own = _signature(glimpse.small)[None]
            moved = np.vstack([shifted(own, *shift) for shift in product(range(-2, 3), repeat=2)])
            views.sort(key=lambda view: -float((moved @ _signature(view.small)).max()))
        yield from views[:_SHORTLIST]


def _shading(small: Pixels, other: Pixels) -> float:
    """The median change of colour, beyond that of exposure and white balance."""
    first, second = (
        np.log(cv2.resize(image, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA) + np.float32(8))
        for image in (small, other)
    )
    change = (first - second).reshape(-1, 3)
    middle = len(change) // 2
    distances = np.abs(change - np.partition(change, middle, axis=0)[middle]).mean(1)
    return 100 * float(np.partition(distances, middle)[middle])


def _preview(grey: NDArray[Any]) -> Pixels:
    return np.asarray(cv2.resize(grey, PREVIEW_SIZE, interpolation=cv2.INTER_AREA), np.uint8)


def _signature(small: Pixels) -> Floats:
    return signature(_preview(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))).astype(np.float32)

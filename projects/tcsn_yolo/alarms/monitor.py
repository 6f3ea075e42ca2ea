"""One camera's state: from its looks, its failures and the passing of time to events."""

from collections.abc import Mapping, Sequence
from typing import Any

from tcsn_yolo.alarms.events import (
    Alarm,
    CameraBlind,
    CameraDown,
    CameraUp,
    Cleared,
    Corners,
    Event,
    Status,
    StatusEvent,
    make_id,
)
from tcsn_yolo.alarms.evidence import THRESHOLD
from tcsn_yolo.alarms.tracks import Tracker
from tcsn_yolo.detections import areas, intersections, rounded
from tcsn_yolo.inference.look import Condition, Look

DOWN_SECONDS = 300.0
_FAILURES_UNTIL_DOWN = 3
_MASKED_SHARE = 0.5


class Monitor:
    """`saw`, `failed` and `tick` return the events that follow. Call them from one thread at a time.

    Args:
        masks: Regions to ignore in every view, in the frame's pixels.
        view_masks: More of them for single views, by the view's name.
        down_after: The seconds without a new picture that make a fault. By default it follows the pace.
    """

    def __init__(
        self,
        name: str,
        classes: Sequence[str],
        *,
        threshold: float = THRESHOLD,
        masks: Sequence[Corners] = (),
        view_masks: Mapping[str, Sequence[Corners]] | None = None,
        down_after: float | None = None,
    ) -> None:
        self.name = name
        self.classes = classes
        self.masks = masks
        self.view_masks = view_masks or {}
        self.down_after = down_after
        self.status = Status.WATCHING
        self._tracker = Tracker(threshold)
        self._failures = 0
        self._frozen: str | None = None
        self._trouble = "no new frames"
        self._last_new: float | None = None
        self._last_seconds: float | None = None

    def saw(self, look: Look, source: str, clock: float) -> list[Event]:
        """`source` names the frame in events. `clock` is on the scale of `tick`'s."""
        self._failures, seconds = 0, look.seconds
        if look.condition is Condition.REPEATED or seconds == self._last_seconds:
            self._frozen = "picture" if look.condition is Condition.REPEATED else "time"
            return []
        self._last_seconds, self._last_new, self._trouble, self._frozen = (
            seconds,
            clock,
            "no new frames",
            None,
        )
        events = self._become(CameraUp, seconds, source=source)
        found, masks = look.found, [*self.masks, *self.view_masks.get(look.view or "", ())]
        found = found[intersections(found.boxes, masks).sum(1) < _MASKED_SHARE * areas(found.boxes)]
        for event, box, score, label, birth in self._tracker.update(found, seconds):
            x1, y1, x2, y2 = rounded(box)
            events.append(
                (Alarm if event == "alarm" else Cleared)(
                    camera=self.name,
                    time=seconds,
                    id=make_id(self.name, birth),
                    view=look.view,
                    source=source,
                    box=(x1, y1, x2, y2),
                    score=round(score, 4),
                    label=self.classes[label],
                )
            )
        return events

    def failed(self, reason: str, seconds: float) -> list[Event]:
        """A frame could not be read."""
        self._failures += 1
        self._trouble, self._frozen = reason, None
        return (
            self._become(CameraDown, seconds, reason=reason) if self._failures >= _FAILURES_UNTIL_DOWN else []
        )

    def tick(self, seconds: float, clock: float) -> list[Event]:
        """`seconds` is the time now, and `clock` never jumps."""
        if self._last_new is None:
            self._last_new = clock
        overdue = clock - self._last_new - (self.down_after or DOWN_SECONDS)
        if overdue <= 0:
            return []
        if self._frozen:
            reason = f"frozen: the {self._frozen} does not change"
            return self._become(CameraBlind, seconds - overdue, reason=reason)
        return self._become(CameraDown, seconds - overdue, reason=self._trouble)

    def replay(self, look: Look, source: str) -> list[Event]:
        """`tick` and `saw` for a recording, whose only clock is its frames' times."""
        return self.tick(look.seconds, look.seconds) + self.saw(look, source, look.seconds)

    def state(self) -> dict[str, Any]:
        """Plain JSON, and small. Store it in one transaction with the events that led to it."""
        return {"status": self.status.value, "tracks": self._tracker.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Takes what `state` gave, before the first look. The clock may have started anew."""
        self.status = Status(state["status"])
        self._tracker.restore(state["tracks"])

    def _become(self, kind: type[StatusEvent], seconds: float, **details: Any) -> list[Event]:
        was, self.status = self.status, kind.status
        if was is self.status:
            return []
        identity = make_id(self.name, kind.kind, seconds)
        return [kind(camera=self.name, time=seconds, id=identity, was=was, **details)]

"""One live source, with the cameras that it turns out to hold."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tcsn_yolo.service.addresses import Address
from tcsn_yolo.service.follower import Follower, Shared
from tcsn_yolo.service.settings import LIVE_INTERVAL, SourceSettings
from tcsn_yolo.service.sources.folders import Folder
from tcsn_yolo.service.sources.frames import Failure, Feed, Frame, Part, Parts
from tcsn_yolo.service.sources.network import live_frames
from tcsn_yolo.service.store.cameras import FORGET_SECONDS

MOST_CAMERAS = 200
"""In one folder."""
_START_GAP = 0.1

log = logging.getLogger(__name__)


def camera_names(source: str, parts: Collection[Part]) -> dict[Part, str]:
    """A source's only camera has the source's name. Several add as much as tells them apart."""
    sharing = Counter(part.folder for part in parts)
    own = {part: Part(part.folder, part.prefix if sharing[part.folder] > 1 else "") for part in parts}
    return {part: f"{source}/{own[part]}".rstrip("/") if len(parts) > 1 else source for part in parts}


def open_feed(settings: SourceSettings, out: Path, stop: threading.Event) -> Feed:
    if isinstance(settings.source, Address):
        return live_frames(settings.source, settings.interval or LIVE_INTERVAL, stop)
    return Folder(settings.source, out, settings.timezone).frames(stop)


class LiveSource:
    def __init__(self, settings: SourceSettings, out: Path, shared: Shared) -> None:
        self._settings, self._out, self._shared = settings, out, shared
        self._followers: dict[str, Follower] = {}
        self._lock = threading.Lock()
        for identity, state in shared.store.cameras.states(settings.name).items():
            self._add(identity, None, state)
        if isinstance(settings.source, Address):
            # The name may have been a folder's before.
            for identity in self._followers.keys() - {""}:
                self._followers.pop(identity).forget()
            (self._followers.get("") or self._add("", None)).become(Part())
        if not self._followers:
            # A folder that never gets a frame must go down too.
            self._add("", None)
        self._rename()

    def followers(self) -> list[Follower]:
        with self._lock:
            return list(self._followers.values())

    def run(self, rank: int, sources: int) -> None:
        """Sources start one after another, within an interval, so that their looks do not queue up."""
        stop = self._shared.vitals.stop
        stop.wait(rank * min(_START_GAP, (self._settings.interval or LIVE_INTERVAL) / sources))
        for item in open_feed(self._settings, self._out, stop):
            if stop.is_set():
                return
            if isinstance(item, Parts):
                for part in item.parts:
                    self._find(part)
            elif isinstance(item, Failure):
                for follower in self.followers() if item.part is None else self._find(item.part):
                    follower.wait()
                    follower.failed(item.reason)
            elif isinstance(item, Frame):
                for follower in self._find(item.part):
                    follower.offer(item)
                    # The next snapshot is fetched only when it can be looked at.
                    if isinstance(self._settings.source, Address) and not item.is_streamed:
                        follower.wait()
            else:
                self._shared.load.count(made=0, missed=item.frames)

    def tick(self) -> None:
        for follower in self.followers():
            follower.tick()

    def _find(self, part: Part) -> list[Follower]:
        """The part's follower, or none if the folder has too many."""
        with self._lock:
            known = list(self._followers.values())
            near = [one for one in known if one.part is None or one.part.folder == part.folder]
            # It takes a few files to show that their names' beginning is a camera's name.
            if found := [one for one in near if one.part == part or (one.part and not part.prefix)]:
                return [next((one for one in found if one.part == part), found[0])]
            self._forget_the_gone()
            if heir := next((one for one in near if not (one.part and one.part.prefix)), None):
                heir.become(part)
            elif len(self._followers) < MOST_CAMERAS:
                names = (f"{part}{'+' * count}" for count in range(MOST_CAMERAS + 1))
                heir = self._add(next(name for name in names if name not in self._followers), part)
            else:
                reason = f"it holds over {MOST_CAMERAS} cameras, and the rest are not watched"
                self._shared.vitals.fails(f"The folder {self._settings.name}", reason)
                return []
            self._rename()
            return [heir]

    def _add(self, identity: str, part: Part | None, state: dict[str, Any] | None = None) -> Follower:
        self._followers[identity] = Follower(self._settings, identity, part, self._shared)
        self._followers[identity].restore(state)
        return self._followers[identity]

    def _forget_the_gone(self) -> None:
        """A week behind the folder's liveliest camera is gone for good."""
        newest = max((follower.last_seen for follower in self._followers.values()), default=time.time())
        for identity, follower in list(self._followers.items()):
            if newest - follower.last_seen > FORGET_SECONDS:
                log.info("%s has sent nothing for a week, and is forgotten", follower.name)
                self._followers.pop(identity).forget()

    def _rename(self) -> None:
        followers = self._followers.values()
        names = camera_names(self._settings.name, [follower.part or Part() for follower in followers])
        for follower in followers:
            follower.name = names[follower.part or Part()]

"""The running watch. Each source, each receiver, the store and the log have a thread of their own."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tcsn_yolo.errors import UserError
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.service.dispatch import Dispatcher
from tcsn_yolo.service.follower import LOOKING, Shared
from tcsn_yolo.service.live import LiveSource
from tcsn_yolo.service.load import ALL_CAMERAS, Load
from tcsn_yolo.service.notifiers.base import Notifier
from tcsn_yolo.service.notifiers.lines import Lines
from tcsn_yolo.service.notifiers.receivers import receivers
from tcsn_yolo.service.once import RecordedSource
from tcsn_yolo.service.output import logging_to_stderr
from tcsn_yolo.service.settings import Settings
from tcsn_yolo.service.store.store import Store
from tcsn_yolo.service.turns import Turns
from tcsn_yolo.service.vitals import Heartbeat, Vitals, tell_systemd
from tcsn_yolo.workers import cores

CLOSING_SECONDS = 5.0
_TICK_SECONDS = 0.25

log = logging.getLogger(__name__)


class Watcher:
    """`run` goes on until `stop` is set or, with `once`, the frames end."""

    def __init__(
        self, detector: Detector, settings: Settings, notifiers: Sequence[Notifier] | None = None
    ) -> None:
        self._detector, self._settings = detector, settings
        own = [Lines(is_stored=not settings.once), *receivers(settings, is_live=not settings.once)]
        self._notifiers = own if notifiers is None else notifiers
        self._vitals = Vitals()
        self.stop = self._vitals.stop
        self.page: str | None = None
        """The page's URL, once it is served."""

    def run(self) -> bool:
        """False if a recording was not read whole, or one of its events did not get through."""
        settings, vitals = self._settings, self._vitals
        for source in settings.sources:
            if (
                not settings.once
                and isinstance(source.source, Path)
                and source.source.resolve() == settings.out.resolve()
            ):
                raise UserError(
                    f"--out cannot be the folder of {source.name}, which would see its own alarms."
                )
        with ExitStack() as stack:
            stack.enter_context(logging_to_stderr(vitals))
            store = Store(settings.out, settings.keep_mb, vitals)
            stack.callback(store.close)
            for notifier in self._notifiers:
                notifier.open()
                stack.callback(notifier.close)
            dispatcher = Dispatcher(self._notifiers, settings, store.database, store.alarms, vitals)
            stack.callback(self._deliver_the_rest, dispatcher)
            # Frames are worked on by a few threads, as each thread that does so keeps memory.
            workers = Turns(cores())
            load = Load(store.cameras.states(ALL_CAMERAS).get(ALL_CAMERAS, False), time.monotonic())
            shared = Shared(self._detector, workers, store, dispatcher, load, vitals)
            is_whole = self._replay(shared) if settings.once else self._watch(shared, stack)
        couriers = dispatcher.couriers
        return is_whole and not (settings.once and any(len(one.queue) or one.refusals for one in couriers))

    def _replay(self, shared: Shared) -> bool:
        sources = [RecordedSource(source, self._settings.out, shared) for source in self._settings.sources]
        threads = [self._vitals.start(source.run) for source in sources]
        try:
            for thread in threads:
                while thread.is_alive() and not self.stop.is_set():
                    thread.join(_TICK_SECONDS)
            is_whole = not self.stop.is_set() and not any(source.failures for source in sources)
        except BaseException:
            self.stop.set()
            raise
        finally:
            self._end(shared, threads)
        return is_whole

    def _watch(self, shared: Shared, stack: ExitStack) -> bool:
        settings, vitals = self._settings, self._vitals
        shared.store.cameras.tidy([source.name for source in settings.sources])
        sources = [LiveSource(source, settings.out, shared) for source in settings.sources]
        if settings.web:
            # Flask takes memory that a watch without a page can keep.
            from tcsn_yolo.service.web.app import Page, make_app
            from tcsn_yolo.service.web.server import serving

            page = Page(shared, lambda: [one for source in sources for one in source.followers()])
            self.page = stack.enter_context(serving(make_app(page, settings), settings.web, vitals))
        heartbeat = Heartbeat(settings.heartbeat, vitals) if settings.heartbeat else None
        own_memory = shared.store.cameras.memory(ALL_CAMERAS, ALL_CAMERAS)
        for rank, source in enumerate(sources):
            vitals.start(partial(source.run, rank, len(sources)))
        log.info("Watching %s", ", ".join(source.name for source in settings.sources))
        tell_systemd(b"READY=1")
        try:
            while not self.stop.is_set():
                # Waiting on `stop` would take its lock, which a signal's handler needs on this thread.
                time.sleep(_TICK_SECONDS)
                for source in sources:
                    source.tick()
                cameras = [follower.state() for source in sources for follower in source.followers()]
                for notifier in self._notifiers:
                    notifier.show(cameras)
                if events := shared.load.tick(time.time(), time.monotonic()):
                    shared.dispatcher.report(events, own_memory.row(shared.load.is_overloaded))
                # A restart cures a look that hangs, but not a receiver or a disk that fails.
                if LOOKING not in vitals.stuck():
                    tell_systemd(b"WATCHDOG=1")
                if heartbeat:
                    heartbeat.pulse()
        finally:
            self.stop.set()
            self._end(shared, [], sources)
        return True

    def _end(
        self, shared: Shared, threads: Sequence[threading.Thread], sources: Sequence[LiveSource] = ()
    ) -> None:
        # The sources' threads end with errors of no interest once the workers are gone.
        crash, deadline = self._vitals.crash, time.monotonic() + CLOSING_SECONDS
        shared.workers.shutdown(wait=False, cancel_futures=True)
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        for follower in (follower for source in sources for follower in source.followers()):
            follower.finish(max(0, deadline - time.monotonic()))
        if crash:
            raise crash

    def _deliver_the_rest(self, dispatcher: Dispatcher) -> None:
        """A replay waits for as long as its events are being taken, and a watch that was stopped does not."""
        dispatcher.close()
        for courier in dispatcher.couriers:
            while courier.is_working() and not self.stop.is_set():
                courier.join(_TICK_SECONDS)
        deadline = time.monotonic() + CLOSING_SECONDS
        for courier in dispatcher.couriers:
            courier.join(max(0, deadline - time.monotonic()))
            if waiting := len(courier.queue):
                fate = "wait for the next start" if courier.notifier.key else "are lost"
                log.warning("%s: %d events were not sent, and %s", courier.notifier.name, waiting, fate)

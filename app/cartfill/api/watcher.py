"""Keeping a worker's snapshot in step with the store."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from cartfill.api import metrics
from cartfill.errors import CartfillError
from cartfill.recommend.live import LiveSnapshot, is_compiled
from cartfill.recommend.reply.explain import unmatched_in
from cartfill.results.recorder import Recorder
from cartfill.settings import Settings, with_owners
from cartfill.store.database import Database
from cartfill.store.models import Store
from cartfill.store.sightings import Sightings

log = logging.getLogger("cartfill.serving")

_POLL_SECONDS = 0.2
_RETRY_SECONDS = 10
_STILL_SECONDS = 3
_FLUSH_SECONDS = 0.5
_PATIENCE_SECONDS = 5


class Watcher:
    """The catalog has a thread of its own, so that loading a model never delays a sell-out."""

    def __init__(self, given: Settings, may_use_stopgap: bool = False) -> None:
        """`given` are the settings of the file, the environment and the flags."""
        self.given, self.settings = given, (settings := with_owners(given))
        self.live: LiveSnapshot | None = None
        self._may_use_stopgap = may_use_stopgap
        self.store = Store.of(settings)
        self.recorder = Recorder(self.store.activity, settings.events, metrics.count_dropped)
        self.sightings = Sightings(self.store.activity)
        self.shop_origin: str | None = None
        self._files: list[int] = []
        self._changing = threading.RLock()
        self._tried: str | None = None
        self._retry_at = 0.0
        self._settled: dict[Database, object] = {}
        self._stopping = threading.Event()
        self._recording = threading.Thread(target=self._record, daemon=True)
        self._threads = [
            threading.Thread(target=self._follow, args=(step,), daemon=True)
            for step in (self._follow_model, self._follow_catalog, self._follow_shoppers)
        ]

    def start(self) -> None:
        """Load the model first: while this worker warms up, the others take the requests."""
        self._recording.start()
        with suppress(CartfillError):  # The thread meets the fault again, and logs it.
            self._follow_model()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(_PATIENCE_SECONDS)
        self._recording.join(_PATIENCE_SECONDS)

    def follow_settings(self) -> None:
        with self._changing:
            files = (self.store.owner.path, self.store.keys.path)
            if (
                state := [path.exists() and path.stat().st_mtime_ns for path in files]
            ) == self._files:
                return
            before, settings, self._files = self.settings, with_owners(self.given), state
            self.store.customers.secret, self.settings = settings.customers.plain_secret, settings
            if self.live and (before.currency, before.customers) != (
                settings.currency,
                settings.customers,
            ):
                self.live = LiveSnapshot(self.store, settings)

    def _follow_model(self) -> None:
        with self._changing:
            self.follow_settings()
            self._load_current_model()

    def _load_current_model(self) -> None:
        # With its pointer lost, a store names its newest model, which a rollback may have rejected.
        pointer = self.store.stored_pointer() if self.live else self.store.pointer()
        if not pointer:
            return
        version = pointer.version
        if self.live and version == self.live.model_version and not self.live.snapshot.is_stopgap:
            return
        if version == self._tried and time.monotonic() < self._retry_at:
            return
        self._tried, self._retry_at = version, time.monotonic() + _RETRY_SECONDS
        if self.live:
            self.live.load_model(version)
        else:
            is_stopgap = self._may_use_stopgap and not is_compiled()
            self.live = LiveSnapshot(self.store, self.settings, is_stopgap)
            self._settled.clear()
        self._tried = None
        if self.live.snapshot.is_stopgap:
            log.info("Answering from pairs and best sellers until the kernels are compiled")
            return
        manifest = self.live.snapshot.model.manifest
        sample = " of the invented sample shop" if manifest.is_sample else ""
        log.info("Serving model %s%s", manifest.version, sample)
        for name, problem in unmatched_in(self.live.snapshot, self.store.merchandising.profile()):
            log.warning("%s: %s", name, problem)

    def _follow_catalog(self) -> None:
        self._if_changed(self.store.database, self._read_catalog)

    def _read_catalog(self) -> None:
        self.shop_origin = self.store.merchandising.profile().origin
        if self.live:
            self.live.refresh_catalog()

    def _follow_shoppers(self) -> None:
        if self.live:
            self._if_changed(self.store.activity, self.live.refresh_shoppers)

    def _if_changed(self, database: Database, read: Callable[[], None]) -> None:
        """Opening SQLite would delay a request, so a file that has long been still is only looked at."""
        state = database.file_state()
        if not state or state != self._settled.get(database):
            is_still = state and not state[-1] and time.time() - state[0] / 1e9 > _STILL_SECONDS
            read()
            self._settled[database] = state if is_still else None

    def _record(self) -> None:
        logged, is_last = None, False
        while True:
            try:
                self.recorder.flush(self.live.snapshot.settings if self.live else self.settings)
                self.sightings.flush()
            except CartfillError as error:
                if str(error) != logged:
                    log.warning("Events are not logged: %s", logged := str(error))
            if is_last:
                return
            is_last = self._stopping.wait(_FLUSH_SECONDS)

    def _follow(self, step: Callable[[], None]) -> None:
        logged = None
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                step()
            except Exception as error:  # Whatever the store holds, the old model keeps serving.
                metrics.LOAD_FAILURES.inc(self.live is not None)
                if repr(error) != logged:
                    is_bug = not isinstance(error, CartfillError | OSError)
                    log.error("Not loaded: %s", error, exc_info=is_bug)
                logged = repr(error)

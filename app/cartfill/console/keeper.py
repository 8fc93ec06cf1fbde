"""What `cartfill start` does by itself: syncing, updates, the night, its backup, and alerts."""

import logging
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from cartfill.alerts import send_alert
from cartfill.console.health import SILENT_SECONDS
from cartfill.errors import CartfillError
from cartfill.platforms.connecting import is_connected
from cartfill.platforms.sync import sync
from cartfill.schedule import Schedule
from cartfill.store.activity import read_state, write_state
from cartfill.store.backup import back_up
from cartfill.store.reports import nights
from cartfill.store.sightings import last_sightings

if TYPE_CHECKING:
    from cartfill.console.context import Console

log = logging.getLogger("cartfill.serving")

_TICK_SECONDS, _WAITING_SECONDS, _BACKUPS_KEPT = 2, 86_400, 7
_NIGHTLY, _TOLD_OF_SILENCE = "0 3 * * *", "told_of_silence"


class Keeper:
    def __init__(self, console: "Console") -> None:
        self._console, self._store = console, console.store
        self._synced_at = self._updated_at = time.time()
        self._position = 0
        self.stopping = threading.Event()

    def run(self) -> None:
        logged = None
        while not self.stopping.wait(_TICK_SECONDS):
            try:
                self.tick(time.time())
            except Exception as error:  # The nights must go on.
                if repr(error) != logged:
                    log.error("%s", error, exc_info=not isinstance(error, CartfillError | OSError))
                logged = repr(error)

    def tick(self, now: float) -> None:
        console, nightly = self._console, self._console.settings.nightly
        self._drop_abandoned_uploads(now)
        job = console.jobs.status()
        if job.get("is_running"):
            return
        pointer = self._store.pointer()
        if not pointer:
            # The first training waits for the owner, unless a restart cut it off or files were named.
            if job.get("was_cut_off") or (console.has_named_files() and not job):
                console.retrain()
        elif now > self._next_night():
            with self._store.owner.editing() as owner:
                owner["night_at"] = now
            console.retrain(then=self._after_night)
        elif now > self._synced_at + 60 * nightly.sync_minutes:
            self._synced_at = now
            self._tell_of_silence(now)
            if is_connected(self._store):
                sync(self._store, console.settings)
        elif nightly.update_minutes and now > self._updated_at + 60 * nightly.update_minutes:
            self._updated_at, position = now, self._store.orders.position()
            learnt = self._store.manifest(pointer.version).log_position
            if not pointer.held and position not in (self._position, learnt):
                self._position = position
                console.jobs.begin("Adding new orders", ["update", "--gated"])

    def _drop_abandoned_uploads(self, now: float) -> None:
        """They are as they came, with customers' names and addresses."""
        for path in self._store.uploads.glob("waiting/*/*"):
            with suppress(FileNotFoundError):
                if now > path.stat().st_mtime + _WAITING_SECONDS:
                    path.unlink()

    def _next_night(self) -> float:
        """It counts from the last one, so a night that the server slept through is made up for."""
        settings = self._console.settings
        zone = settings.nightly.timezone if settings.nightly.schedule else settings.orders.timezone
        if not (last := self._store.owner.read().get("night_at")):
            with self._store.owner.editing() as owner:
                last = owner["night_at"] = time.time()
        schedule = Schedule(settings.nightly.schedule or _NIGHTLY, zone)
        return schedule.next_after(datetime.fromtimestamp(last, UTC)).timestamp()

    def _after_night(self, fault: str | None) -> None:
        nightly, folder = self._console.settings.nightly, self._store.root / "backups"
        started_at = self._store.owner.read()["night_at"]
        has_report = any(
            datetime.fromisoformat(it["started_at"]).timestamp() >= started_at
            for it in nights(self._store, 1)
        )
        if fault and not has_report:  # A night that ends with a report has sent its own alert.
            send_alert(f"cartfill's nightly run failed: {fault}", nightly)
        try:
            folder.mkdir(exist_ok=True)
            back_up(self._store, folder / f"cartfill-{datetime.now(UTC):%Y-%m-%d}.zip")
            for old in sorted(folder.glob("*.zip"))[:-_BACKUPS_KEPT]:
                old.unlink()
        except (CartfillError, OSError) as error:
            log.error("No backup was made: %s", error)
            send_alert(f"cartfill made no backup: {error}", nightly)

    def _tell_of_silence(self, now: float) -> None:
        seen_at = last_sightings(self._store.activity).get("answered", {}).get("at")
        if (
            seen_at
            and now > seen_at + SILENT_SECONDS
            and read_state(self._store.activity, _TOLD_OF_SILENCE) != seen_at
        ):
            write_state(self._store.activity, _TOLD_OF_SILENCE, seen_at)
            send_alert(
                "cartfill's widget has asked for nothing in two days. Check your cart page.",
                self._console.settings.nightly,
            )

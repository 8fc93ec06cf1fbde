"""What the scheduled job does between nights: it syncs, and folds new orders into the model."""

import time
from collections.abc import Callable

from cartfill.errors import CartfillError
from cartfill.platforms import connecting
from cartfill.platforms.connecting import connection_of
from cartfill.platforms.sync import sync
from cartfill.settings import Settings
from cartfill.store.models import Store
from cartfill_training.jobs.pipeline import update
from cartfill_training.progress import log


class Daytime:
    def __init__(self, settings: Settings, night: Callable[[], object]) -> None:
        self._settings, self._store, self._night = settings, Store.of(settings), night
        self._due = {self._sync: 0.0, self._update: 0.0}
        self._tried_at_position = -1

    def tick(self) -> None:
        for task, due in self._due.items():
            try:
                if time.monotonic() >= due:
                    task()
            except (CartfillError, OSError) as error:
                log.error("%s", error)
            except Exception:  # The nights must go on.
                log.exception("A task between nights failed")

    def _sync(self) -> None:
        if connection_of(self._store):
            self._due[self._sync] = time.monotonic() + 60 * self._settings.nightly.sync_minutes
            sync(self._store, self._settings)
            if self._lacks_a_model():
                self._due[self._update] = 0

    def _update(self) -> None:
        store, minutes = self._store, self._settings.nightly.update_minutes
        self._due[self._update] = time.monotonic() + 60 * (
            minutes or self._settings.nightly.sync_minutes
        )
        if (position := store.orders.position()) == self._tried_at_position or not (
            position or connecting.is_connected(store)
        ):
            return
        self._tried_at_position = position
        if self._lacks_a_model():
            self._night()
        elif minutes and position and not store.current().held:
            version, _ = update([], self._settings, is_gated=True)
            if version:
                log.info("Published the update %s", version)

    def _lacks_a_model(self) -> bool:
        """A newly connected shop need not wait for the night."""
        return not self._store.pointer() or self._store.holds_sample()

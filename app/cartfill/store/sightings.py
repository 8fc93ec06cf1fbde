"""When the widget last asked from a shop's page, and whether it was answered."""

import time
from typing import Any

from cartfill.store import activity
from cartfill.store.database import Database

_STATE, _REST_SECONDS = "widget", 60


class Sightings:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[str, dict[str, Any]] = {}
        self._noted: dict[str, float] = {}

    def note(self, outcome: str, origin: str, detail: str = "") -> None:
        """`outcome` is `answered`, `foreign` for an origin that is not allowed, or `refused`."""
        if (now := time.time()) > self._noted.get(outcome, 0) + _REST_SECONDS:
            self._noted[outcome] = now
            self._waiting[outcome] = {"at": now, "origin": origin[:200], "detail": detail[:200]}
            if outcome != "answered":  # So that the next answer shows at once that it is mended.
                self._noted.pop("answered", None)

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        if waiting:
            with self._database.writing(create=True) as connection:
                activity.set_state(
                    connection, _STATE, (activity.state(connection, _STATE) or {}) | waiting
                )


def last_sightings(database: Database) -> dict[str, dict[str, Any]]:
    return activity.read_state(database, _STATE) or {}

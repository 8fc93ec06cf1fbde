"""What the console's pages and its keyed API work with."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import datetime
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, Protocol
from zoneinfo import ZoneInfo

from cartfill.console.jobs import Jobs
from cartfill.console.keeper import Keeper
from cartfill.domain.money import Currency
from cartfill.domain.promotions import terms_by_market
from cartfill.errors import CartfillError, RequestError
from cartfill.platforms.connecting import is_connected
from cartfill.recommend.live import LiveSnapshot
from cartfill.recommend.snapshot import Snapshot
from cartfill.results.experiments import results_of
from cartfill.results.recorder import Recorder
from cartfill.settings import Settings, with_owners
from cartfill.settings.look import Look
from cartfill.store.activity import read_state
from cartfill.store.merchandising import OF_FILE, ConflictError, checked_edit
from cartfill.store.models import Store
from cartfill.store.reports import nights

_PATIENCE_SECONDS = 0.15
# Results are worked out again only after this many times as long as they took.
_REST = 20
_NIGHTS_LOOKED_AT = 30


class Server(Protocol):
    """What the console needs of the worker that it runs in."""

    store: Store
    given: Settings
    settings: Settings
    live: LiveSnapshot | None
    recorder: Recorder

    def follow_settings(self) -> None: ...


class Console:
    """Its methods are also the keyed API's."""

    def __init__(self, server: Server, is_self_run: bool) -> None:
        self._server, self.store, self.is_self_run = server, server.store, is_self_run
        self.jobs, self._keeper = Jobs(self.store), Keeper(self)
        self._worker = ThreadPoolExecutor(1)
        self._results: dict[str, Any] | None = None
        self._pending: Future[None] | None = None
        self._stale_at = 0.0

    def start(self) -> None:
        if self.is_self_run:
            threading.Thread(target=self._keeper.run, daemon=True).start()

    def stop(self) -> None:
        self._keeper.stopping.set()
        self.jobs.stop()

    def live(self) -> LiveSnapshot | None:
        return self._server.live

    @property
    def settings(self) -> Settings:
        return self._server.settings

    @property
    def given(self) -> Settings:
        """Those of the file and the environment, which the console cannot change."""
        return self._server.given

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.settings.orders.timezone)

    @property
    def snapshot(self) -> Snapshot:
        if live := self.live():
            return live.snapshot
        raise CartfillError("there is nothing to suggest yet; finish the set-up first")

    @property
    def currency(self) -> Currency:
        if not self.settings.currency and (live := self.live()):
            return live.snapshot.currency
        return Currency.of(self.settings.currency)

    def change_settings(self, changes: dict[str, Any], are_secret: bool = False) -> None:
        """They are shaped like the settings file. None takes one back."""
        with_owners(self.given, changes)
        with (self.store.keys if are_secret else self.store.owner).editing() as saved:
            saved["settings"] = _patched(saved.get("settings", {}), changes)
        self._server.follow_settings()

    def has_lost_activity(self) -> bool:
        """The servers' own key is made with the file, so a new file has another key, or none."""
        key = self._server.recorder.key
        return key is not None and read_state(self.store.activity, "own_key") != key.hex()

    def note_restore(self) -> None:
        self._server.recorder.key = None
        self._server.follow_settings()

    def has_named_files(self) -> bool:
        return bool(self._named_files() or self._named().get("catalog"))

    def has_orders_elsewhere(self) -> bool:
        """Than in the uploads."""
        return bool(self._named_files() or is_connected(self.store) or self.store.orders.position())

    def can_train(self) -> bool:
        """A model that was trained from a terminal may have files that we do not know of."""
        if self.has_orders_elsewhere() or self._uploaded("orders"):
            return True
        if live := self.live():
            return not live.snapshot.model.manifest.data["orders"]
        return bool(self._uploaded("catalog") or self._named().get("catalog"))

    def retrain(self, force: bool = False, then: Callable[[str | None], object] = bool) -> bool:
        """Through the gate, on the shop's orders and on what was uploaded."""
        orders = [*self._named_files(), *map(str, self._uploaded("orders"))]
        night = ["nightly", "--once", *orders, *self._catalog_flags(), *["--force"] * force]
        return self.jobs.begin("Training", night, then)

    def retrain_as_meant(self) -> None:
        """After a change that the gate would take for a mistake. A rollback's hold stays."""
        if (pointer := self.store.pointer()) and not pointer.held:
            self.retrain(force=True)

    def _catalog_flags(self) -> list[str]:
        uploaded = next(iter(self._uploaded("catalog")), None)
        if not uploaded:
            return [f"--catalog={named}"] if (named := self._named().get("catalog")) else []
        taken_at = (
            datetime.fromisoformat(it["started_at"]).timestamp()
            for it in nights(self.store, _NIGHTS_LOOKED_AT)
            if it["outcome"] not in ("failed", "rejected")
        )
        is_new = uploaded.stat().st_mtime > next(taken_at, 0)
        if is_connected(self.store):  # An old file must not undo the shop's prices and stock.
            return [f"--catalog={uploaded}"] * is_new
        return [f"--catalog={uploaded}", *["--complete"] * is_new]

    def _uploaded(self, kind: str) -> list[Path]:
        return sorted((self.store.uploads / kind).glob("*"))

    def _named(self) -> dict[str, Any]:
        """What `cartfill start` was given. It lies with the keys, as a URL may hold a password."""
        return self.store.keys.read().get("sources", {})

    def _named_files(self) -> list[str]:
        """An empty folder is none."""
        named = self._named().get("orders", [])
        return [it for it in named if not Path(it).is_dir() or any(Path(it).glob("[!.]*"))]

    def checked(self, kind: str, name: str, value: Any) -> Any:
        if kind == "market":
            return self._checked_market(name, value)
        markets = self.store.merchandising.applied_to(self.settings).markets
        settings = self.settings.model_copy(update={"markets": markets})
        return checked_edit(kind, name, value, settings, self.currency)

    def _checked_market(self, name: str, value: Any) -> Any:
        if name in self.settings.markets:
            raise RequestError("name", OF_FILE)
        if "." in name:  # It is a part of its fields' paths.
            raise RequestError("name", "must have no full stop")
        if not self.currency.code:
            raise RequestError("currency", "needs the store's own currency to be set first")
        applied_to = partial(self.store.merchandising.applied_to, self.settings)
        others = applied_to({("market", name): None})
        checked = checked_edit("market", name, value, others, self.currency)
        after = applied_to({("market", name): checked})
        for promotion in after.promotions.values():
            terms_by_market(promotion, self.currency, after.markets)
        return checked

    def save(self, kind: str, name: str, value: Any, version: int) -> int:
        return self._applied(
            self.store.merchandising.save(kind, name, self.checked(kind, name, value), version)
        )

    def save_form(self, kind: str, name: str, value: Any, version: int) -> None:
        """A form that was sent twice has been saved, and is no conflict."""
        try:
            self.save(kind, name, value, version)
        except ConflictError:
            stored = self.store.merchandising.current().get((kind, name))
            if not stored or stored.value != self.checked(kind, name, value):
                raise

    def replace(self, kind: str, name: str, value: Any) -> None:
        """Whatever its version."""
        stored = self.store.merchandising.current().get((kind, name))
        if (stored and stored.value) != self.checked(kind, name, value):
            self.save(kind, name, value, stored.number if stored else 0)

    def undo(self, version: int) -> int:
        return self._applied(self.store.merchandising.undo(version))

    def results(self, is_outdated: bool = False) -> dict[str, Any] | None:
        """A page does not wait for a long count: it shows the last one, or none."""
        if (is_outdated or monotonic() >= self._stale_at) and not (
            self._pending and self._pending.running()
        ):
            self._pending = self._worker.submit(self._count)
        if self._pending and wait([self._pending], _PATIENCE_SECONDS).done:
            self._pending.result()
        return self._results

    def _count(self) -> None:
        start = monotonic()
        self._results = results_of(self.store, self.settings)
        self._stale_at = monotonic() + _REST * max(monotonic() - start - _PATIENCE_SECONDS, 0)

    def _applied(self, version: int) -> int:
        if live := self.live():
            live.refresh_catalog()
        return version


def _patched(saved: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    changed = {
        key: _patched(saved.get(key, {}), it) if isinstance(it, dict) else it
        for key, it in changes.items()
    }
    return {key: it for key, it in (saved | changed).items() if it is not None}


def look_of(store: Store) -> Look:
    return Look.model_validate(store.owner.read().get("look", {}))

"""The one way in, for the command line, HTTP and Python."""

import mmap
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cartfill.errors import CartfillError, first_fault
from cartfill.recommend.answer import answer
from cartfill.recommend.reply import Reply
from cartfill.recommend.request import CartLine, CartRequest
from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill.store.models import Store


class Recommender:
    """Answers from a store's current model and catalog. Safe to share between threads."""

    _snapshot: Snapshot
    _revision: int

    def __init__(self, store: str | Path | None = None, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self._store = Store(Path(store or self._settings.store))
        self._refreshing = threading.Lock()
        self._load(self._store.current().version)

    @property
    def model_version(self) -> str:
        return self._snapshot.model.manifest.version

    def recommend(self, cart: Iterable[str | Mapping[str, Any]], **fields: Any) -> Reply:
        """Takes the fields of `POST /v1/recommendations`. A cart line may be just an id."""
        cart = [cart] if isinstance(cart, str) else cart
        lines = [{"item_id": line} if isinstance(line, str) else line for line in cart]
        try:
            request = CartRequest.model_validate({"cart": lines, **fields})
        except ValidationError as error:
            raise first_fault(error) from None
        return self._answer(request)

    def companions(self, item_id: str, top_n: int = 10) -> Reply:
        return self.recommend([item_id], top_n=top_n)

    def refresh(self) -> None:
        """Take up changes to the catalog, and a newly published model.

        Raises CartfillError on a model that cannot be used, and keeps answering from the old one.
        """
        self._refresh_catalog()
        if (version := self._store.current().version) != self.model_version:
            self._load(version)

    def _answer(self, request: CartRequest, request_id: str | None = None) -> Reply:
        return answer(self._snapshot, request, request_id)

    def _refresh_catalog(self) -> None:
        with self._refreshing:
            revision, changed = self._store.catalog.read(self._revision)
            if revision < self._revision:  # The file was restored from a backup.
                revision, items = self._store.catalog.read()
                self._snapshot = Snapshot(self._snapshot.model, self._settings, items)
            elif changed:
                self._snapshot = self._snapshot.updated(changed)
            self._revision = revision

    def _load(self, version: str) -> None:
        model = self._store.load(version)
        revision, items = self._store.catalog.read()
        try:
            snapshot = Snapshot(model, self._settings, items)
        except KeyError as error:
            raise CartfillError(f"model {version} is corrupt: it lacks {error}") from error
        _warm(snapshot)
        with self._refreshing:
            # The catalog may have moved on while the model was loading.
            revision, changed = self._store.catalog.read(revision)
            self._snapshot = snapshot.updated(changed) if changed else snapshot
            self._revision = revision


def _warm(snapshot: Snapshot) -> None:
    """Compile the loops and touch the tables, so that no shopper waits for either."""
    for table in snapshot.shelf.tables:
        table.reshape(-1).view("u1")[:: mmap.PAGESIZE].max(initial=0)
    gap = snapshot.currency.text(3 * snapshot.median_price) if snapshot.has_prices else None
    for row in snapshot.shelf.sales_order[:5].tolist():
        cart = [CartLine(item_id=snapshot.shelf.items[row].item_id)]
        answer(snapshot, CartRequest(cart=cart))
        answer(snapshot, CartRequest.model_validate({"cart": cart, "gap": gap}))

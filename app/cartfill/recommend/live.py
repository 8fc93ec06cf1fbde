"""Keeping a snapshot in step with a store."""

import mmap
import threading

from cartfill.recommend.answer import answer
from cartfill.recommend.schemas import CartLine, CartRequest
from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill.store.models import Store


class LiveSnapshot:
    """`snapshot` is replaced whole, so readers need no lock."""

    snapshot: Snapshot
    _revision: int

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._replacing = threading.Lock()
        self.load_model(store.current().version)

    @property
    def model_version(self) -> str:
        return self.snapshot.model.manifest.version

    def refresh_catalog(self) -> None:
        with self._replacing:
            revision, changed = self._store.catalog.read(self._revision)
            if revision < self._revision:  # The file was restored from a backup.
                revision, items = self._store.catalog.read()
                self.snapshot = self.snapshot.with_catalog(items)
            elif changed:
                self.snapshot = self.snapshot.with_items(changed)
            self._revision = revision

    def load_model(self, version: str) -> None:
        model = self._store.load(version)
        revision, items = self._store.catalog.read()
        snapshot = Snapshot(model, self._settings, items)
        _warm(snapshot)
        with self._replacing:
            # The catalog may have moved on while the model was loading.
            revision, changed = self._store.catalog.read(revision)
            self.snapshot = snapshot.with_items(changed) if changed else snapshot
            self._revision = revision


def _warm(snapshot: Snapshot) -> None:
    """Compile the loops and touch the tables, so that no shopper waits for either."""
    index = snapshot.catalog_index
    for table in index.tables:
        table.reshape(-1).view("u1")[:: mmap.PAGESIZE].max(initial=0)
    gap = snapshot.currency.text(3 * snapshot.median_price) if snapshot.has_prices else None
    for row in index.sales_order[:5].tolist():
        cart = [CartLine(item_id=index.items[row].item_id)]
        answer(snapshot, CartRequest(cart=cart))
        answer(snapshot, CartRequest.model_validate({"cart": cart, "gap": gap}))

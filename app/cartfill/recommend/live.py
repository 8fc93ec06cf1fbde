"""Keeping a snapshot in step with a store."""

import logging
import mmap
import threading
from contextlib import suppress
from decimal import Decimal
from functools import partial

from cartfill.domain.catalog import Item
from cartfill.domain.customers import GUEST
from cartfill.errors import CartfillError
from cartfill.kernels.compiling import is_cached
from cartfill.kernels.scoring import score_cart
from cartfill.memory import return_freed_memory
from cartfill.recommend.answer import answer
from cartfill.recommend.schemas import CartLine, CartRequest
from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill.store.catalog import Position
from cartfill.store.database import NoDatabaseError
from cartfill.store.models import Store

log = logging.getLogger("cartfill.serving")


class LiveSnapshot:
    """`snapshot` is replaced whole, so readers need no lock."""

    snapshot: Snapshot
    _position: Position

    def __init__(self, store: Store, settings: Settings, is_stopgap: bool = False) -> None:
        """A stopgap needs few kernels compiled. It lasts until the next `load_model`."""
        self._store, self._settings = store, settings
        self._replacing, self._following = threading.Lock(), threading.Lock()
        store.open_usable(partial(self.load_model, is_stopgap=is_stopgap))

    @property
    def model_version(self) -> str:
        return self.snapshot.model.manifest.version

    def refresh_catalog(self) -> None:
        with self._replacing:
            self._catch_up(self.snapshot, self._position)

    def refresh_shoppers(self) -> None:
        """Take up erasures, and shoppers' new orders."""
        self._follow_shoppers(self.snapshot)

    def load_model(self, version: str, is_stopgap: bool = False) -> None:
        model = self._store.load(version)
        position, items = self._store.catalog.in_pages()
        snapshot = Snapshot(
            model, self._store.merchandising.applied_to(self._settings), items, is_stopgap
        )
        # The catalog index holds the ids too, in a fifth of the memory.
        model.item_ids = []
        _warm(snapshot)
        return_freed_memory()
        with suppress(CartfillError):  # Until they can be read, everyone is a guest.
            self._follow_shoppers(snapshot)
        with self._replacing:
            # The catalog may have moved on while the model was loading.
            self._catch_up(snapshot, position)

    def _follow_shoppers(self, snapshot: Snapshot) -> None:
        if not self._store.customers.secret:
            return
        with self._following:
            shoppers, before = snapshot.shoppers, snapshot.shoppers.fault
            with suppress(NoDatabaseError), self._store.activity.reading() as (connection, _):
                shoppers.follow(connection, self._store.customers.erased_in_ledger())
            if shoppers.fault and shoppers.fault != before:
                log.error("Everyone is a guest: %s", shoppers.fault)

    def _catch_up(self, snapshot: Snapshot, since: Position) -> None:
        position, items, is_whole = self._store.catalog.changes(since)
        if is_whole:
            snapshot = snapshot.with_catalog(items)
        elif items:
            snapshot = snapshot.with_items(items)
        settings = self._store.merchandising.applied_to(self._settings)
        if settings != snapshot.settings:
            snapshot = snapshot.with_merchandising(settings)
        self.snapshot, self._position = snapshot, position


def is_compiled() -> bool:
    """Whether the kernel that takes by far the longest to compile is ready to load."""
    return is_cached(score_cart)


def _warm(snapshot: Snapshot) -> None:
    """Compile the loops and touch the tables, so that no shopper waits for either."""
    index = snapshot.catalog_index
    for table in index.tables:
        table.reshape(-1).view("u1")[:: mmap.PAGESIZE].max(initial=0)
    gap = snapshot.currency.text(3 * snapshot.median_price) if snapshot.has_prices else None
    items = [index.items[row] for row in index.sales_order[:5].tolist()]
    # New prices and new items have loops of their own.
    repriced = [item._replace(price=(item.price or Decimal(0)) + 1) for item in items]
    snapshot = snapshot.with_items([*repriced, Item("\0")])
    for item in items:
        cart = [CartLine(item_id=item.item_id)]
        answer(snapshot, CartRequest(cart=cart))
        asked = {"cart": cart, "gap": gap, "choices": True}
        answer(snapshot, CartRequest.model_validate(asked))
    # So have variants and markets, which a change of the catalog may bring at any time.
    sized = [
        Item(f"\0{it}", Decimal(1), available=True, group_id="\0", options={"Size": it})
        for it in "SM"
    ]
    abroad = {"cart": [], "currency": "XTS", "rate": "2", "choices": True}
    answer(snapshot.with_items(sized), CartRequest.model_validate(abroad))
    snapshot.shoppers.lookup.history(snapshot.shoppers.lookup.customer_of(GUEST), 0)

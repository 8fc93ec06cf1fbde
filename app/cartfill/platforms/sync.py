"""Pulling what has changed in a shop. Progress is kept, so a killed pull resumes."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cartfill.domain.orders import Order
from cartfill.errors import CartfillError
from cartfill.platforms.connecting import LAST_SYNC, connection_of, opened, register_webhooks
from cartfill.platforms.shop_api import Changes, Connection, DeniedError, ShopApi, log
from cartfill.settings import Settings
from cartfill.store.activity import orders, read_state, write_state
from cartfill.store.models import Store

# A change may be stamped a little before it can be read.
_OVERLAP_SECONDS = 120
# How far back orders are checked for deletions.
_CHECKED_DAYS = 100

Progress = Callable[[str, int, int | None], object]
"""Takes a stream's name, how many more of its records were read, and their total if known."""


def last_sync(store: Store) -> dict[str, Any]:
    """When one last went well, as `at`, and the `fault` of any since."""
    return read_state(store.activity, LAST_SYNC) or {}


def sync(
    store: Store, settings: Settings, is_thorough: bool = False, progress: Progress | None = None
) -> None:
    """A thorough one reads every product and customer, since a deletion or a change of stock leaves no trace."""
    if not (connection := connection_of(store)):
        raise CartfillError("no shop is connected; run `cartfill connect` first")
    outcome: dict[str, Any] = {}
    try:
        with opened(connection) as shop:
            # Whatever webhooks would have told of meanwhile must be looked for.
            is_thorough = is_thorough or bool(connection.public_url and shop.webhooks_have_lapsed())
            if is_thorough:
                store.merchandising.save_profile(shop.profile())
                for note in register_webhooks(shop) if connection.public_url else ():
                    log.warning("%s", note)
            for stream in shop.streams:
                try:
                    if stream != "customers" or store.customers.secret:
                        _pull(shop, stream, store, settings, is_thorough, progress)
                except DeniedError as error:
                    log.warning("%s", outcome.setdefault("fault", str(error)))
            if is_thorough:
                _note_deletions(shop, store)
    except CartfillError as error:
        with suppress(CartfillError):
            write_state(store.activity, LAST_SYNC, last_sync(store) | {"fault": str(error)})
        raise
    write_state(store.activity, LAST_SYNC, outcome | {"at": time.time()})


def read_product_again(store: Store, connection: Connection, product_id: str) -> None:
    with opened(connection) as shop:
        apply(store, Changes([shop.product(product_id)]))


def apply(store: Store, changes: Changes) -> None:
    if changes.products:
        store.catalog.take_products(changes.products)
    for market, prices in changes.market_prices.items():
        store.catalog.take_market_prices(market, prices)
    if changes.orders or changes.links:
        store.orders.add(changes.orders, changes.links)


def _pull(
    shop: ShopApi,
    stream: str,
    store: Store,
    settings: Settings,
    is_thorough: bool,
    progress: Progress | None,
) -> None:
    name = f"sync {stream}"
    state, reach = read_state(store.activity, name) or {}, shop.reach(stream)
    if not state or state.get("reach") != reach:
        state = {"since": None, "reach": reach}
    if "cursor" not in state:
        if is_thorough and not stream.endswith("orders"):
            state["since"] = None
        elif stream.endswith("orders") and not state["since"]:
            state["since"] = max(time.time() - settings.orders.keep_days * 86_400, 1)
    while True:
        page = shop.page(stream, state["since"], state.get("cursor"))
        changes = page.changes
        started = min([shop.shop_time, *(it.changed_at for it in changes.products)])
        count = len(changes.products or changes.orders or changes.links)
        count += sum(map(len, changes.market_prices.values()))
        apply(store, changes)
        state = {"started": started, **state, "cursor": page.next_cursor}
        state["count"] = state.get("count", 0) + count
        if progress:
            progress(stream, count, page.total)
        if not page.next_cursor:
            break
        write_state(store.activity, name, state)
    if stream == "products" and not state["since"] and state["count"]:
        store.catalog.withdraw_unseen(state["started"])
    write_state(
        store.activity, name, {"since": state["started"] - _OVERLAP_SECONDS, "reach": reach}
    )


def _note_deletions(shop: ShopApi, store: Store) -> None:
    source, since = shop.connection.platform, time.time() - _CHECKED_DAYS * 86_400
    recent = store.orders.read(orders.c.source == source, orders.c.ordered_at > since)
    gone = shop.deleted_among(
        [it.order_id for it in recent if it.status not in ("deleted", "trash")]
    )
    store.orders.add([Order(source=source, order_id=it, items=[], status="deleted") for it in gone])

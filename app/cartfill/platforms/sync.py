"""Connecting a shop, and pulling what has changed. Progress is kept, so a killed pull resumes."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from secrets import token_hex
from typing import Any

import httpx

from cartfill.errors import CartfillError
from cartfill.platforms.shop_api import MALFORMED, Changes, Connection, PlatformName, ShopApi, log
from cartfill.platforms.shopify.client import Shopify
from cartfill.platforms.woocommerce.client import WooCommerce
from cartfill.settings import Settings
from cartfill.store.activity import read_state, write_state
from cartfill.store.models import Store

_CONNECTION, _LAST_SYNC = "connection", "last_sync"
# A change may be stamped a little before it can be read.
_OVERLAP_SECONDS = 120

Progress = Callable[[str, int, int | None], object]
"""Takes a stream's name, how many more of its records were read, and their total if known."""


def connection_of(store: Store) -> Connection | None:
    found = read_state(store.activity, _CONNECTION)
    return found and Connection(**found)


def last_sync(store: Store) -> dict[str, Any]:
    """When one last went well, as `at`, and the `fault` of any since."""
    return read_state(store.activity, _LAST_SYNC) or {}


def connect(
    store: Store,
    platform: PlatformName,
    address: str,
    key: str,
    secret: str,
    public_url: str | None,
) -> list[str]:
    """Check the credentials, keep them, and register webhooks. Returns notes for the owner."""
    if platform == "shopify" and "://" not in address:
        address = address if "." in address else f"{address}.myshopify.com"
    address, old = _checked(address), connection_of(store)
    is_same = old is not None and old.address == address
    connection = Connection(
        platform=platform,
        address=address,
        key=key,
        secret=secret,
        webhook_secret=secret if platform == "shopify" else token_hex(24),
        public_url=public_url and _checked(public_url),
    )
    if old and is_same:
        connection.public_url = connection.public_url or old.public_url
        if platform == "woocommerce":
            connection.webhook_secret = old.webhook_secret
    with _opened(connection) as shop:
        notes = shop.check()
        for stream in () if is_same else shop.streams:
            write_state(store.activity, f"sync {stream}", None)
        write_state(store.activity, _CONNECTION, connection.model_dump())
        return notes + _register(shop)


def sync(
    store: Store, settings: Settings, is_thorough: bool = False, progress: Progress | None = None
) -> None:
    """A thorough one reads every product and customer, since a deletion or a change of stock leaves no trace."""
    if not (connection := connection_of(store)):
        raise CartfillError("no shop is connected; run `cartfill connect` first")
    try:
        with _opened(connection) as shop:
            for stream in shop.streams:
                if stream != "customers" or store.customers.secret:
                    _pull(shop, stream, store, settings, is_thorough, progress)
            for note in _register(shop) if is_thorough and connection.public_url else ():
                log.warning("%s", note)
    except CartfillError as error:
        with suppress(CartfillError):
            write_state(store.activity, _LAST_SYNC, last_sync(store) | {"fault": str(error)})
        raise
    write_state(store.activity, _LAST_SYNC, {"at": time.time()})


def read_product_again(store: Store, connection: Connection, product_id: str) -> None:
    with _opened(connection) as shop:
        apply(store, Changes([shop.product(product_id)]))


def apply(store: Store, changes: Changes) -> None:
    if changes.products:
        store.catalog.take_products(changes.products)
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
    state = read_state(store.activity, name) or {"since": None}
    if "cursor" not in state:
        if stream in ("products", "customers") and is_thorough:
            state["since"] = None
        elif stream.endswith("orders") and not state["since"]:
            state["since"] = max(time.time() - settings.orders.keep_days * 86_400, 1)
    while True:
        page = shop.page(stream, state["since"], state.get("cursor"))
        started = min([shop.shop_time, *(it.changed_at for it in page.changes.products)])
        count = max(map(len, page.changes[:3]))
        apply(store, page.changes)
        state = {"started": started, **state, "cursor": page.next_cursor}
        state["count"] = state.get("count", 0) + count
        if progress:
            progress(stream, count, page.total)
        if not page.next_cursor:
            break
        write_state(store.activity, name, state)
    if stream == "products" and not state["since"] and state["count"]:
        store.catalog.withdraw_unseen(state["started"])
    write_state(store.activity, name, {"since": state["started"] - _OVERLAP_SECONDS})


def _register(shop: ShopApi) -> list[str]:
    late = "changes arrive with each sync, and not at once"
    if not (url := shop.connection.public_url):
        return [f"With no --public-url there are no webhooks, so {late}."]
    try:
        shop.register_webhooks(f"{url}/v1/webhooks/{shop.connection.platform}")
    except CartfillError as error:
        return [f"No webhooks were registered, so {late}: {error}"]
    return []


@contextmanager
def _opened(connection: Connection) -> Iterator[ShopApi]:
    client = Shopify if connection.platform == "shopify" else WooCommerce
    try:
        with closing(client(connection)) as shop:
            yield shop
    except MALFORMED as error:
        kind = type(error).__name__
        raise CartfillError(
            f"{connection.address} gave a reply that makes no sense ({kind})"
        ) from None


def _checked(address: str) -> str:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(address if "://" in address else f"https://{address}")
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query):
            return str(url).rstrip("/")
    raise CartfillError("an address must look like https://shop.example, with no password or query")

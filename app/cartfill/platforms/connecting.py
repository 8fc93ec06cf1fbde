"""Which shop a store belongs to. Its credentials are kept encrypted."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from secrets import token_hex

import httpx

from cartfill.domain.markets import ShopProfile
from cartfill.domain.orders import Order
from cartfill.errors import CartfillError
from cartfill.platforms import PLATFORMS
from cartfill.platforms.shop_api import MALFORMED, Connection, DeniedError, ShopApi
from cartfill.store.activity import CONNECTION, orders, read_state, write_state
from cartfill.store.models import Store

LAST_SYNC = "last_sync"


def is_connected(store: Store) -> bool:
    return bool(read_state(store.activity, CONNECTION))


def connection_of(store: Store) -> Connection | None:
    if not (found := read_state(store.activity, CONNECTION)):
        return None
    if "credentials" not in found:  # The second release stored them in the clear.
        _save(store, connection := Connection(**found))
        return connection
    if not (text := store.keys.decrypt(found["credentials"])):
        raise CartfillError(
            f"the shop's credentials need {store.keys.path}; restore it, or connect the shop again"
        )
    return Connection.model_validate_json(text)


def seal_connection(store: Store) -> None:
    with suppress(CartfillError):  # Credentials without their key are sealed already.
        connection_of(store)


def connect(
    store: Store, platform: str, address: str, key: str, secret: str, public_url: str | None
) -> list[str]:
    """Check the credentials, keep them, and register webhooks. Returns notes for the owner."""
    kind, old = PLATFORMS[platform], None
    with suppress(CartfillError):
        old = connection_of(store)
    if old and old.platform != platform:
        raise CartfillError(f"this store is connected to {old.address}; disconnect that first")
    own_secret = old.webhook_secret if old else token_hex(24)
    connection = Connection(
        platform=platform,
        address=checked_address(kind.full_address(address)),
        key=key,
        secret=secret,
        webhook_secret=secret if kind.signs_with_secret else own_secret,
        public_url=checked_address(public_url) if public_url else old and old.public_url,
    )
    with opened(connection) as shop:
        notes = shop.check()
        if not (old and old.address == connection.address):
            if not _is_the_stores_shop(shop, store, platform):
                raise CartfillError(
                    f"{connection.address} is not the shop whose orders and products this store"
                    " holds. Give it a store of its own, or first run `cartfill disconnect --forget`"
                )
            read_again(store)
        store.merchandising.save_profile(shop.profile())
        _save(store, connection)
        return notes + register_webhooks(shop)


def disconnect(store: Store, forget: bool = False) -> None:
    """With `forget`, the platforms' orders go and the products are withdrawn."""
    for name in (CONNECTION, LAST_SYNC):
        write_state(store.activity, name, None)
    if forget:
        for platform in PLATFORMS:
            store.orders.forget(platform)
        with store.catalog.writing(create=True) as writer:
            writer.forget([item.item_id for item in writer.items() if item.product_id])
        store.merchandising.save_profile(ShopProfile())


def read_again(store: Store) -> None:
    """Have the next sync start from the beginning."""
    for stream in {stream for it in PLATFORMS.values() for stream in it.client.streams}:
        write_state(store.activity, f"sync {stream}", None)


def register_webhooks(shop: ShopApi) -> list[str]:
    late = "changes arrive with each sync, and not at once"
    if not (url := shop.connection.public_url):
        return [f"With no --public-url there are no webhooks, so {late}."]
    try:
        return shop.register_webhooks(f"{url}/v1/webhooks/{shop.connection.platform}")
    except CartfillError as error:
        return [f"No webhooks were registered, so {late}: {error}"]


def _is_the_stores_shop(shop: ShopApi, store: Store, platform: str) -> bool:
    """A shop that has moved still has its old orders, or failing those its products."""
    is_theirs = orders.c.source == platform
    has_orders = bool(next(store.orders.read(is_theirs), None))
    theirs: Sequence[Order] = ()
    with suppress(DeniedError):
        theirs = shop.page("orders", None, None).changes.orders if has_orders else ()
    placed = {it.order_id: it.ordered_at.timestamp() for it in theirs if it.ordered_at}
    votes = [
        abs(it.ordered_at - placed[it.order_id]) < 1
        for it in store.orders.read(is_theirs, orders.c.order_id.in_(placed))
    ]
    if votes:
        return 2 * sum(votes) > len(votes)
    names = {it.variant_id: it.name for it in store.catalog.dry_run().items() if it.product_id}
    products = shop.page("products", None, None).changes.products if names else ()
    # With no orders at stake, the only harm is that an id would come to mean another product.
    votes = [
        names.get(it.variant_id) in (it.name, product.name)
        for product in products
        for it in product.variants
        if has_orders or it.variant_id in names
    ]
    return 2 * sum(votes) > len(votes) if votes else not has_orders


def _save(store: Store, connection: Connection) -> None:
    sealed = store.keys.encrypt(connection.model_dump_json())
    write_state(store.activity, CONNECTION, {"credentials": sealed})


@contextmanager
def opened(connection: Connection) -> Iterator[ShopApi]:
    client = PLATFORMS[connection.platform].client
    try:
        with closing(client(connection)) as shop:
            yield shop
    except MALFORMED as error:
        kind = type(error).__name__
        raise CartfillError(
            f"{connection.address} gave a reply that makes no sense ({kind})"
        ) from None


def checked_address(address: str) -> str:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(address if "://" in address else f"https://{address}")
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query):
            return str(url).rstrip("/")
    raise CartfillError("an address must look like https://shop.example, with no password or query")

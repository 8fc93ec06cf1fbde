"""Who is asking, and what the store has learnt of them since the model was made."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from cartfill.domain.customers import customer_key, customer_of_token, fingerprint
from cartfill.domain.orders import LoggedLine
from cartfill.domain.statuses import reason_of_status
from cartfill.kernels.history import History
from cartfill.model.folder import Model
from cartfill.recommend.context.history import NO_HISTORY, HistoryLookup
from cartfill.recommend.inventory.catalog_index import CatalogIndex
from cartfill.recommend.inventory.variants import Variants
from cartfill.recommend.schemas import CartRequest
from cartfill.settings import Settings
from cartfill.store import activity
from cartfill.store.customers import LOST_ERASURES, SECRET, WRONG_SECRET
from cartfill.store.orders import select_orders

_DAY = 86_400
_MOST_NEW_ORDERS, _MOST_NEW_BYTES = 50_000, 20_000_000
_MOST_EACH = 50


class Shopper(NamedTuple):
    history: History = NO_HISTORY
    guest_note: str | None = None
    """The code of a note on why a named shopper was taken for a guest."""
    bought: Sequence[int] = ()
    returned: Sequence[int] = ()
    """These two are rows of their orders since the model, newest first."""


GUEST = Shopper()


class KnownShoppers:
    """One thread calls `follow`, while any number read."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.lookup, self._manifest = HistoryLookup(model), model.manifest
        self._secret, self._orders = settings.customers.plain_secret, settings.orders
        self._signing_keys = [key.get_secret_value() for key in settings.customers.signing_keys]
        self.fault: str | None = "the store's erasures have not been read"
        """Why everyone is a guest."""
        self._erased: set[int] = set()
        self._position = model.manifest.log_position
        self._new: dict[int, bytes] = {}
        """Orders since the model, by customer. As objects they would take twenty times the room."""
        self._new_bytes = 0

    def shopper(self, request: CartRequest, index: CatalogIndex, variants: Variants) -> Shopper:
        customer_id = request.customer_id
        if request.customer_token and self._secret:
            customer_id = customer_of_token(request.customer_token, self._signing_keys)
            if customer_id is None:
                return Shopper(guest_note="token_refused")
        if not (customer_id or request.customer_token):
            return GUEST
        if self.fault or not self._secret:
            return Shopper(guest_note="shoppers_off")
        key = customer_key(self._secret, customer_id)
        customer = self.lookup.customer_of(key)
        if key in self._erased or customer in self._erased:
            return GUEST
        since, bought, returned = [], [], []
        for day, packed in self._orders_of(customer).values():
            lines = [
                LoggedLine(item, units, None, variant, None) for item, variant, units in packed
            ]
            rows = index.rows_of_lines(it for it in lines if it.quantity > 0)
            leads = set(variants.leads[rows].tolist() if variants else rows)
            since.append((day, sorted(row for row in leads if row < index.trained)))
            bought += rows
            returned += index.rows_of_lines(it for it in lines if it.quantity < 0)
        history = self.lookup.history(customer, time.time() / _DAY, since)
        return Shopper(history, None, bought[::-1], returned)

    def follow(self, connection: sa.Connection, erased: set[int]) -> None:
        assert self._secret
        ours, trained_with = fingerprint(self._secret), self._manifest.customer_secret
        stored = activity.state(connection, SECRET)
        fault = None
        if stored and stored != ours:
            fault = WRONG_SECRET
        elif trained_with and stored is None:
            fault = LOST_ERASURES
        elif trained_with and (stored, trained_with) != (ours, ours):
            fault = "the model's customers were hashed with another customers.secret; train again"
        self._erased = erased.union(connection.scalars(activity.erasures.select()))
        self._read_orders(connection)
        self.fault = fault

    def _read_orders(self, connection: sa.Connection) -> None:
        log = activity.orders.c
        newest = connection.scalar(sa.select(sa.func.max(log.sequence))) or 0
        if newest == self._position:
            return
        is_unread = log.sequence > max(self._position, newest - _MOST_NEW_ORDERS)
        for order in select_orders(connection, is_unread, log.customer.is_not(None)):
            assert order.customer
            own, rules = self._orders_of(order.customer), self._orders
            lines = [(it.item_id, it.variant_id, it.quantity) for it in order.lines]
            own[key := f"{order.source} {order.order_id}"] = order.ordered_at / _DAY, lines
            if reason_of_status(order.state or "", rules.drop_statuses, rules.keep_statuses):
                del own[key]
            self._keep(order.customer, orjson.dumps(dict(list(own.items())[-_MOST_EACH:])))
        self._position = newest

    def _orders_of(self, customer: int) -> dict[str, Any]:
        return orjson.loads(packed) if (packed := self._new.get(customer)) else {}

    def _keep(self, customer: int, packed: bytes) -> None:
        self._new_bytes += len(packed) - len(self._new.get(customer, b""))
        self._new[customer] = bytes(memoryview(packed))  # orjson's own has a kilobyte to spare.
        while len(self._new) > _MOST_NEW_ORDERS or self._new_bytes > _MOST_NEW_BYTES:
            self._new_bytes -= len(self._new.pop(next(iter(self._new))))

"""Who is asking, and what the store has learnt of them since the model was made."""

import time

import sqlalchemy as sa

from cartfill.domain.customers import customer_key, customer_of_token, fingerprint
from cartfill.domain.orders import LoggedLine
from cartfill.domain.statuses import reason_of_status
from cartfill.kernels.history import History
from cartfill.model.folder import Model
from cartfill.recommend.context.history import NO_HISTORY, HistoryLookup
from cartfill.recommend.inventory.catalog_index import CatalogIndex
from cartfill.recommend.schemas import CartRequest
from cartfill.settings import Settings
from cartfill.store import activity
from cartfill.store.customers import LOST_ERASURES, SECRET, WRONG_SECRET
from cartfill.store.orders import select_orders

_DAY = 86_400
_MOST_NEW_ORDERS = 50_000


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
        self._new: dict[int, dict[tuple[str, str], tuple[float, list[LoggedLine]]]] = {}

    def history(self, request: CartRequest, index: CatalogIndex) -> tuple[History, str | None]:
        """The shopper's history, and the code of a note where they were taken for a guest."""
        customer_id = request.customer_id
        if request.customer_token and self._secret:
            customer_id = customer_of_token(request.customer_token, self._signing_keys)
            if customer_id is None:
                return NO_HISTORY, "token_refused"
        if not (customer_id or request.customer_token):
            return NO_HISTORY, None
        if self.fault or not self._secret:
            return NO_HISTORY, "shoppers_off"
        key = customer_key(self._secret, customer_id)
        customer = self.lookup.customer_of(key)
        if key in self._erased or customer in self._erased:
            return NO_HISTORY, None
        since = [
            (day, index.trained_items(lines)) for day, lines in self._new.get(customer, {}).values()
        ]
        return self.lookup.history(customer, time.time() / _DAY, since), None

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
            own, rules = dict(self._new.get(order.customer, {})), self._orders
            own[order[:2]] = order.ordered_at / _DAY, [it for it in order.lines if it.quantity > 0]
            if reason_of_status(order.state or "", rules.drop_statuses, rules.keep_statuses):
                del own[order[:2]]
            self._new[order.customer] = own
            if len(self._new) > _MOST_NEW_ORDERS:
                del self._new[next(iter(self._new))]
        self._position = newest

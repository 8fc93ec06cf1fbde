"""The order log: the latest state of each order that a shop has told of."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from cartfill.domain.orders import CLOCK_SLACK, LoggedLine, LoggedOrder, Order
from cartfill.domain.statuses import reason_of_status
from cartfill.store import activity
from cartfill.store.activity import aliases, erasures, orders
from cartfill.store.customers import Customers
from cartfill.store.database import Database, NoDatabaseError, upsert

ORDER_COLUMNS = [orders.c[name] for name in LoggedOrder._fields]
_SEQUENCE = "order_sequence"
_AT_ONCE = 500
_LONG_AGO = 86_400.0
_KEPT_IF_UNSTATED = LoggedOrder._fields[LoggedOrder._fields.index("status") : -1]
# Of two states of one moment, the one further on in this list wins. None is a sale.
_STAGES = ("failed", None, "refunded", "cancelled")
# A payment that failed may be made after all, but these do not turn into a sale.
_FAILED_FOR_GOOD = re.compile("(?i)delet|trash|fraud")


class OrderLog:
    def __init__(self, database: Database, customers: Customers) -> None:
        self._database, self._customers = database, customers

    def add(self, told: Sequence[Order], links: Iterable[tuple[str, str]] = ()) -> int:
        """All are on disk when this returns. Returns how many changed the log.

        `links` pairs other names of customers with their ids.
        """
        changed = 0
        with self._database.writing(create=True) as connection:
            if any(order.customer_id for order in told):
                self._customers.claim(connection)
            self._customers.link(connection, links)
            for at in range(0, len(told), _AT_ONCE):
                changed += self._add(connection, told[at : at + _AT_ONCE])
        return changed

    def position(self) -> int:
        return activity.read_state(self._database, _SEQUENCE) or 0

    def read(self, *where: sa.ColumnElement[bool]) -> Iterator[LoggedOrder]:
        with suppress(NoDatabaseError), self._database.reading() as (connection, _):
            yield from select_orders(connection, *where)

    def expire(self, days: float) -> None:
        """Days count back from the newest order, so that a pause or a wrong clock loses nothing."""
        with suppress(NoDatabaseError), self._database.writing() as connection:
            newest = connection.scalar(sa.select(sa.func.max(orders.c.ordered_at))) or 0
            is_old = orders.c.ordered_at < min(newest, time.time()) - days * 86_400
            connection.execute(orders.delete().where(is_old))

    def forget(self, source: str) -> None:
        with self._database.writing(create=True) as connection:
            connection.execute(orders.delete().filter_by(source=source))
            connection.execute(aliases.delete())

    def _add(self, connection: sa.Connection, told: Sequence[Order]) -> int:
        now, sequence = time.time(), activity.state(connection, _SEQUENCE) or 0
        is_named = sa.and_(
            orders.c.source.in_(set(map(_source, told))),
            orders.c.order_id.in_({order.order_id for order in told}),
        )
        known = {order[:2]: order for order in select_orders(connection, is_named)}
        keys = [self._customers.key(order.customer_id) for order in told]
        customer_of, erased = _resolved(connection, set(keys) - {0})
        changed = {}
        for order, key in zip(told, keys, strict=True):
            state = _logged(order, customer_of.get(key, key) or None, now)
            if before := known.get(state[:2]):
                state = _merged(before, state, is_timed=bool(_stated_time(order.updated_at, now)))
            if key in erased or state.customer in erased:
                state = state._replace(customer=None, visitor=None)
            if not before or state._replace(sequence=before.sequence) != before:
                sequence += 1
                known[state[:2]] = changed[state[:2]] = state._replace(sequence=sequence)
        if changed:
            insert = upsert(connection, orders)
            replace = insert.on_conflict_do_update(
                index_elements=["source", "order_id"], set_=dict(insert.excluded)
            )
            connection.execute(replace, [state._asdict() for state in changed.values()])
            activity.set_state(connection, _SEQUENCE, sequence)
        return len(changed)


def select_orders(connection: sa.Connection, *where: Any) -> Iterator[LoggedOrder]:
    query = sa.select(*ORDER_COLUMNS).where(*where)
    return map(logged_order, connection.execute(query, execution_options={"yield_per": 2000}))


def logged_order(row: Sequence[Any]) -> LoggedOrder:
    return LoggedOrder._make((*row[:5], list(map(LoggedLine._make, row[5])), *row[6:]))


def _resolved(connection: sa.Connection, keys: set[int]) -> tuple[dict[int, int], set[int]]:
    if not keys:
        return {}, set()
    links = connection.execute(aliases.select().where(aliases.c.alias.in_(keys)))
    erased = connection.scalars(erasures.select().where(erasures.c.customer.in_(keys)))
    return dict(links.all()), set(erased)


def _text(amount: Decimal | None) -> str | None:
    return None if amount is None else format(amount, "f")


def _logged(order: Order, customer: int | None, now: float) -> LoggedOrder:
    lines = [
        LoggedLine(it.item_id, it.quantity, _text(it.unit_price), it.variant_id, it.name)
        for it in order.items
    ]
    # A time in the future is a mistake. It must not outrank any true time that follows.
    unstated = _LONG_AGO if order.updated_at and not reason_of_status(order.status or "") else now
    return LoggedOrder(
        source=_source(order),
        order_id=order.order_id,
        ordered_at=_stated_time(order.ordered_at, now) or now,
        updated_at=_stated_time(order.updated_at, now) or unstated,
        status=order.status,
        lines=lines,
        customer=customer,
        visitor=order.visitor_id,
        currency=order.currency,
        discount=_text(order.discount),
        shipping=_text(order.shipping),
        refunded=_text(order.refunded),
        refunded_shipping=_text(order.refunded_shipping),
        pickup=order.pickup,
        rate=_text(order.rate),
        country=order.country,
        sequence=0,
    )


def _source(order: Order) -> str:
    return (order.source or "").strip().lower()


def _stated_time(moment: datetime | None, now: float) -> float | None:
    """A time in the future says nothing."""
    return moment.timestamp() if moment and moment.timestamp() < now + CLOCK_SLACK else None


def _merged(known: LoggedOrder, state: LoggedOrder, is_timed: bool) -> LoggedOrder:
    """The later of two states, with what only the other one says."""
    if known.updated_at > time.time() + CLOCK_SLACK:
        known = known._replace(updated_at=_LONG_AGO)
    if is_timed:
        earlier, later = sorted((known, state), key=lambda it: (it.updated_at, _progress(it)))
    elif _takes_back(known, state):  # It may be a retry.
        earlier, later = state, known
    else:
        earlier, later = known, state._replace(updated_at=max(known.updated_at, state.updated_at))
    unstated = (name for name in _KEPT_IF_UNSTATED if getattr(later, name) in (None, []))
    # A state with no time of its own has that of its arrival, which is no earlier than the true one.
    later = later._replace(ordered_at=min(known.ordered_at, state.ordered_at))
    return later._replace(**{name: getattr(earlier, name) for name in unstated})


def _progress(order: LoggedOrder) -> tuple[int, Decimal]:
    return _STAGES.index(reason_of_status(order.state or "")), Decimal(order.refunded or 0)


def _takes_back(known: LoggedOrder, state: LoggedOrder) -> bool:
    """Whether `state` would undo a cancellation, a deletion or a refund."""
    was, would_be = (reason_of_status(it.state or "") for it in (known, state))
    if was in ("refunded", "cancelled"):
        return _progress(state) < _progress(known)
    if was and not would_be and _FAILED_FOR_GOOD.search(known.status or ""):
        return True
    is_less = state.refunded and Decimal(state.refunded) < Decimal(known.refunded or 0)
    return bool(is_less) and not would_be

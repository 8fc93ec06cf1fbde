"""The tables of what shoppers do: orders, erasures, experiments and events.

Times are seconds since 1970, and a customer is a keyed hash.
"""

from contextlib import suppress
from secrets import token_hex
from typing import Any

import sqlalchemy as sa

from cartfill.store.database import Database, NoDatabaseError, Schema, upsert

FORMAT = 2
CONNECTION = "connection"
"""The name of the state that holds the connected shop."""

metadata = sa.MetaData()
_Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _columns(**kinds: Any) -> list[sa.Column]:
    return [sa.Column(name, kind) for name, kind in kinds.items()]


def _key(name: str, kind: Any) -> sa.Column:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


formats = sa.Table("activity_formats", metadata, _key("format", sa.Integer))
states = sa.Table("facts", metadata, _key("name", sa.Text), sa.Column("value", sa.JSON))

orders = sa.Table(
    "order_log",
    metadata,
    _key("source", sa.Text),
    _key("order_id", sa.Text),
    *_columns(ordered_at=sa.Double, updated_at=sa.Double, status=sa.Text, lines=sa.JSON),
    *_columns(customer=sa.BigInteger, visitor=sa.Text, currency=sa.Text),
    *_columns(discount=sa.Text, shipping=sa.Text, refunded=sa.Text),
    # Rises with every change, so that a reader can follow the log.
    sa.Column("sequence", sa.BigInteger, index=True),
    *_columns(refunded_shipping=sa.Text, pickup=sa.Boolean, rate=sa.Text, country=sa.Text),
    sa.Index("order_log_by_customer", "customer"),
    sa.Index("order_log_by_time", "ordered_at"),
)
aliases = sa.Table(
    "customer_aliases",
    metadata,
    _key("alias", sa.BigInteger),
    sa.Column("customer", sa.BigInteger, index=True),
)
erasures = sa.Table("erasures", metadata, _key("customer", sa.BigInteger))

experiments = sa.Table(
    "experiments",
    metadata,
    _key("id", sa.Text),
    *_columns(design=sa.JSON, started_at=sa.Double, ended_at=sa.Double, results=sa.JSON(True)),
)
visitors = sa.Table(
    "visitors",
    metadata,
    sa.Column("number", _Serial, primary_key=True),
    *_columns(experiment=sa.Text, visitor=sa.Text, variant=sa.Text, enrolled_at=sa.Double),
    # Of the first reply: its cart's subtotal in the store's currency, and its leading entries' items.
    *_columns(first_cart=sa.Double, leading=sa.JSON(True), market=sa.Text),
    sa.UniqueConstraint("visitor", "experiment"),
)

# The promotions and markets that the servers had, from each time on.
terms = sa.Table("terms", metadata, _key("at", sa.Double), sa.Column("promotions", sa.JSON))
events = sa.Table(
    "events",
    metadata,
    sa.Column("number", _Serial, primary_key=True),
    *_columns(visitor=sa.Text, digest=sa.BigInteger, at=sa.Double, action=sa.Text),
    *_columns(
        item_id=sa.Text, kind=sa.Text, reason=sa.Text, gap=sa.SmallInteger, placement=sa.Text
    ),
    sa.UniqueConstraint("visitor", "digest"),
)

ACTIVITY = Schema("activity", FORMAT, formats, first_table=states, is_busy=True)


def state(connection: sa.Connection, name: str) -> Any:
    return connection.scalar(sa.select(states.c.value).filter_by(name=name))


def set_state(connection: sa.Connection, name: str, value: Any) -> None:
    insert = upsert(connection, states).values(name=name, value=value)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": value}))


def read_state(database: Database, name: str) -> Any:
    with suppress(NoDatabaseError), database.reading() as (connection, _):
        return state(connection, name)
    return None


def write_state(database: Database, name: str, value: Any) -> None:
    with database.writing(create=True) as connection:
        set_state(connection, name, value)


def own_key(database: Database) -> bytes:
    """A random key that all of a store's servers share, to sign what they hand out."""
    if not (key := read_state(database, "own_key")):
        with database.writing(create=True) as connection:
            set_state(connection, "own_key", key := state(connection, "own_key") or token_hex(32))
    return bytes.fromhex(key)

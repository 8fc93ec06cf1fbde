"""The live catalog. The newest statement wins, field by field."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import fields
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

import sqlalchemy as sa

from cartfill.domain.catalog import Item, ItemUpdate, Product
from cartfill.store import schema
from cartfill.store.catalog_writer import CatalogWriter
from cartfill.store.database import Database, NoDatabaseError, Transaction, column_at
from cartfill.store.entry import Entry
from cartfill.store.schema import catalog_revisions, items

_KEPT = [field.name for field in fields(Entry) if field.name not in ("item_id", "stated")]
# The stated fields that have a column. The others are in `details`.
_STATED = [name for name in ItemUpdate.model_fields if name in items.c and name != "item_id"]
_COLUMNS = ["item_id", "details", *_STATED, *_KEPT]
_ROWS_AT_ONCE, _ROWS_A_PAGE = 500, 2500
VIEWS = {"all": "All items", "withdrawn": "Not on offer", "stuck": "Cannot be added as they are"}
_MARKS_KEPT = 10_000


class Position(NamedTuple):
    """How far a reader has read."""

    revision: int
    mark: object


class Changes(NamedTuple):
    position: Position
    items: list[Item]
    is_whole: bool
    """These are all of the items, and not only those that changed."""


class Catalog:
    def __init__(self, database: Database) -> None:
        self.database = database

    def items(self) -> list[Item]:
        return self.changes(None).items

    def changes(self, since: Position | None) -> Changes:
        """Everything, if `since` is not a part of this catalog's history."""
        with self.database.reading() as transaction:
            revision = _revision(transaction.connection)
            is_known = since and since.mark == self._mark(transaction, since.revision)
            after = since.revision if since and is_known else 0
            found = [entry.item() for entry in _entries(transaction, items.c.revision > after)]
            return Changes(Position(revision, self._mark(transaction, revision)), found, not after)

    def in_pages(self) -> tuple[Position, Iterator[Item]]:
        """All items, read as they are needed. `changes` since the position makes them consistent."""
        with self.database.reading() as transaction:
            revision = _revision(transaction.connection)
            return Position(revision, self._mark(transaction, revision)), self._pages()

    def _pages(self) -> Iterator[Item]:
        after = ""
        while page := self.search("", after=after, most=_ROWS_A_PAGE):
            yield from page
            after = page[-1].item_id

    def writing(
        self, only: Sequence[str] | None = None, create: bool = False
    ) -> AbstractContextManager[CatalogWriter]:
        """A writer over the entries with the ids in `only`, or over all."""
        wanted = [sa.true()] if only is None else map(items.c.item_id.in_, _batched(only))
        return self._writing(wanted, create)

    @contextmanager
    def _writing(self, wanted: Iterable[Any], create: bool) -> Iterator[CatalogWriter]:
        with self.database.writing(create) as connection:
            transaction = Transaction(connection, schema.FORMAT)
            entries = (entry for where in wanted for entry in _entries(transaction, where))
            writer = CatalogWriter(entries, _revision(connection) + 1)
            yield writer
            for batch in _batched(list(writer.changed_entries())):
                connection.execute(
                    items.delete().where(items.c.item_id.in_([it.item_id for it in batch]))
                )
                connection.execute(items.insert(), list(map(_row_of, batch)))
            if _revision(connection) < writer.revision:
                writer.revision -= 1
            else:
                _add_mark(connection, writer.revision)

    def take_products(self, products: Sequence[Product]) -> None:
        variants = [variant for product in products for variant in product.variants]
        keys: dict[sa.Column, list[Any]] = {
            items.c.product_id: [
                it
                for product in products
                for it in (product.product_id, *(product.translations or ()))
            ],
            items.c.variant_id: [variant.variant_id for variant in variants],
            items.c.item_id: [variant.item_id for variant in variants]
            + [f"id:{product.product_id}" for product in products],
        }
        wanted = [column.in_(batch) for column in keys for batch in _batched(keys[column])]
        with self._writing(wanted, create=True) as writer:
            for product in products:
                writer.take_product(product)

    def take_market_prices(self, market: str, prices: Mapping[str, Decimal | None]) -> None:
        wanted = map(items.c.variant_id.in_, _batched(list(prices)))
        with self._writing(wanted, create=True) as writer:
            writer.take_market_prices(market, prices)

    def withdraw_unseen(self, since: float) -> None:
        """After all of a shop's products were read: the others are gone."""
        is_unseen = sa.and_(~items.c.gone, sa.func.coalesce(items.c.changed_at, 0) < since)
        with self._writing([is_unseen], create=True) as writer:
            for item in writer.items():
                writer.withdraw(item.item_id, since)

    def find(self, item_ids: Iterable[str]) -> dict[str, Item]:
        with suppress(NoDatabaseError), self.database.reading() as transaction:
            wanted = map(items.c.item_id.in_, _batched(list(item_ids)))
            return {
                it.item_id: it.item() for where in wanted for it in _entries(transaction, where)
            }
        return {}

    def search(
        self,
        words: str,
        show: str = "all",
        after: str = "",
        most: int = 50,
        blocked: Sequence[str] = (),
    ) -> list[Item]:
        """By id, the items whose id, name or category holds every word. `show` is a key of `VIEWS`."""
        texts: Any = (
            items.c[name] for name in ("item_id", "name", "sold_name", "category", "sold_category")
        )
        label = reduce(lambda all_, text: all_ + " " + sa.func.coalesce(text, ""), texts)
        # SQLite folds the case of ASCII alone.
        spellings = (
            {it} if it.isascii() else {it.lower(), it.upper(), it.title()}
            for it in words.split()[:8]
        )
        found = [
            sa.or_(*(label.icontains(it, autoescape=True) for it in each)) for each in spellings
        ]
        with suppress(NoDatabaseError), self.database.reading() as (connection, format_):
            columns = [column_at(items.c[name], format_) for name in _COLUMNS]
            is_listed = items.c.listed | (items.c.derived & ~items.c.retired)
            is_charge = column_at(items.c.is_charge, format_).is_(True)
            is_offered = is_listed & ~items.c.gone & items.c.in_stock.is_not(False) & ~is_charge
            needs_choice = items.c.needs_choice.is_(True) if format_ > 1 else sa.false()
            views = {
                "withdrawn": ~is_offered | items.c.item_id.in_(blocked),
                "stuck": is_offered & (items.c.price.is_(None) | needs_choice),
            }
            query = sa.select(*columns).where(
                *found, views.get(show, sa.true()), items.c.item_id > after
            )
            rows = connection.execute(query.order_by(items.c.item_id).limit(most))
            return [_entry_of(row).item() for row in rows]
        return []

    def dry_run(self) -> CatalogWriter:
        """A writer whose changes go nowhere, to see what they would do."""
        with suppress(NoDatabaseError), self.database.reading() as transaction:
            return CatalogWriter(_entries(transaction, sa.true()), 0)
        return CatalogWriter((), 0)

    def _mark(self, transaction: Transaction, revision: int) -> object:
        """A revision from format 1 has no mark, so it holds only while the file is untouched."""
        query = sa.select(catalog_revisions.c.mark).filter_by(revision=revision)
        mark = transaction.connection.scalar(query) if transaction.format > 1 else None
        return mark or self.database.file_state()


def _entries(transaction: Transaction, where: sa.ColumnElement[bool]) -> Iterator[Entry]:
    columns = (column_at(items.c[name], transaction.format) for name in _COLUMNS)
    return map(_entry_of, transaction.connection.execute(sa.select(*columns).where(where)))


def _entry_of(row: Sequence[Any]) -> Entry:
    item_id, details, *values = row
    stated = {name: it for name, it in zip(_STATED, values, strict=False) if it is not None}
    return Entry(item_id, stated | details if details else stated, *values[len(_STATED) :])


def _row_of(entry: Entry) -> dict[str, Any]:
    details = dict(entry.stated)
    row = {name: details.pop(name, None) for name in _STATED}
    row |= {name: getattr(entry, name) for name in ("item_id", *_KEPT)}
    return row | {"details": details or None}


def _revision(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(items.c.revision))) or 0


def _add_mark(connection: sa.Connection, revision: int) -> None:
    is_old = catalog_revisions.c.revision <= revision - _MARKS_KEPT
    connection.execute(catalog_revisions.delete().where(is_old))
    connection.execute(
        catalog_revisions.insert(), {"revision": revision, "mark": os.urandom(8).hex()}
    )


def _batched(values: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (values[at : at + _ROWS_AT_ONCE] for at in range(0, len(values), _ROWS_AT_ONCE))

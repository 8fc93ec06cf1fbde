"""The live catalog. The newest statement wins, field by field."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import fields
from functools import reduce
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from cartfill.domain.catalog import DerivedItem, Item, ItemUpdate, Product, merged
from cartfill.store import schema
from cartfill.store.database import Database, NoDatabaseError, Transaction, column_at
from cartfill.store.entry import Entry
from cartfill.store.schema import catalog_revisions, items

_COLUMNS = [field.name for field in fields(Entry)]
_values_of = attrgetter(*_COLUMNS)
_ROWS_AT_ONCE = 500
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


class CatalogWriter:
    """Changes to some entries, in memory until the transaction ends."""

    def __init__(self, entries: Iterable[Entry], revision: int) -> None:
        self.revision = revision
        self._entries = {entry.item_id: entry for entry in entries}
        self._before: dict[str, tuple[Any, ...]] = {}

    def patch(self, updates: Sequence[ItemUpdate]) -> list[str]:
        """Returns the ids that are new to the store."""
        named = dict.fromkeys(update.item_id for update in updates)
        added = [item_id for item_id in named if item_id not in self._entries]
        for update in updates:
            self._edited(update.item_id).patch(update)
        return added

    def import_items(self, updates: Sequence[ItemUpdate], complete: bool, read_at: float) -> int:
        """Take a file that was read at `read_at`. Returns the number of items changed."""
        absent = self._entries.keys() - {update.item_id for update in updates} if complete else ()
        changed = sum(self._edited(it.item_id).take_import(it, read_at) for it in updates)
        return changed + sum(self._edited(item_id).leave_import(read_at) for item_id in absent)

    def take_product(self, product: Product) -> None:
        """A variant keeps the item that it has, so that a new name or SKU loses no history."""
        variant_ids = {variant.variant_id for variant in product.variants}
        own = [
            entry
            for entry in self._entries.values()
            if entry.product_id == product.product_id or entry.variant_id in variant_ids
        ]
        if own and all(product.changed_at < (entry.changed_at or 0) for entry in own):
            return  # A late state must not bring a variant that has gone since.
        if not (own or product.variants or self._has_variant(product.product_id)):
            # A deletion may overtake the news of its product, so it leaves a trace.
            own = [self._edited(f"id:{product.product_id}")]
            own[0].product_id = product.product_id
        item_of = {variant: it.item_id for it in own for variant in it.item().variant_ids}
        variants_of: dict[str, list[ItemUpdate]] = {}
        for variant in product.variants:
            if not (product.is_whole or variant.name or variant.variant_id in item_of):
                continue  # It is new, and too little is known of it.
            item_id = item_of.get(variant.variant_id or "", variant.item_id)
            holder = self._entries.get(item_id)
            if holder and holder not in own and holder.product_id and not holder.gone:
                item_id = f"id:{variant.variant_id}"
            variants_of.setdefault(item_id, []).append(
                variant.model_copy(update={"item_id": item_id})
            )
        for item_id, variants in variants_of.items():
            entry = self._edited(item_id)
            if product.is_whole or not entry.other_variant_ids:
                update = merged(variants, product.name) if variants[1:] else variants[0]
                entry.take_from_shop(update, product.changed_at)
        for entry in own if product.is_whole else ():
            if entry.item_id not in variants_of:
                self.withdraw(entry.item_id, product.changed_at)

    def derive(self, sold: Sequence[DerivedItem], *, offer: bool) -> None:
        """Record what all of the orders tell. With `offer`, being sold lists an item."""
        for item_id in self._entries.keys() - {item.item_id for item in sold}:
            self._edited(item_id).retired = True
        for item in sold:
            self._edited(item.item_id).derive(item, offer)

    def withdraw(self, item_id: str, changed_at: float) -> None:
        self._edited(item_id).take_from_shop(None, changed_at)

    def forget(self, item_ids: Iterable[str]) -> None:
        """The rows stay, blank, so that running workers see the items go."""
        for item_id in self._entries.keys() & item_ids:
            self._edited(item_id)
            self._entries[item_id] = Entry(item_id)

    def is_derived(self) -> bool:
        return any(entry.derived for entry in self._entries.values())

    def items(self) -> list[Item]:
        return [entry.item() for entry in self._entries.values()]

    def changed_entries(self) -> Iterator[Entry]:
        """One gets the new revision only if a reader would see a difference."""
        for item_id, before in self._before.items():
            entry = self._entries[item_id]
            if not entry.revision or entry.item() != Entry(*before).item():
                entry.revision = self.revision
            if _values_of(entry) != before:
                yield entry

    def _has_variant(self, variant_id: str) -> bool:
        return any(entry.variant_id == variant_id for entry in self._entries.values())

    def _edited(self, item_id: str) -> Entry:
        if item_id not in self._entries:
            self._entries[item_id] = Entry(item_id)
        self._before.setdefault(item_id, _values_of(self._entries[item_id]))
        return self._entries[item_id]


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
                rows = [dict(zip(_COLUMNS, _values_of(entry), strict=True)) for entry in batch]
                connection.execute(items.insert(), rows)
            if _revision(connection) < writer.revision:
                writer.revision -= 1
            else:
                _add_mark(connection, writer.revision)

    def take_products(self, products: Sequence[Product]) -> None:
        variants = [variant for product in products for variant in product.variants]
        keys: dict[sa.Column, list[Any]] = {
            items.c.product_id: [product.product_id for product in products],
            items.c.variant_id: [variant.variant_id for variant in variants],
            items.c.item_id: [variant.item_id for variant in variants]
            + [f"id:{product.product_id}" for product in products],
        }
        wanted = [column.in_(batch) for column in keys for batch in _batched(keys[column])]
        with self._writing(wanted, create=True) as writer:
            for product in products:
                writer.take_product(product)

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

    def search(self, words: str, show: str = "all", after: str = "", most: int = 50) -> list[Item]:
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
            is_offered = is_listed & ~items.c.gone & items.c.in_stock.is_not(False)
            needs_choice = items.c.needs_choice.is_(True) if format_ > 1 else sa.false()
            views = {
                "withdrawn": ~is_offered,
                "stuck": is_offered & (items.c.price.is_(None) | needs_choice),
            }
            query = sa.select(*columns).where(
                *found, views.get(show, sa.true()), items.c.item_id > after
            )
            rows = connection.execute(query.order_by(items.c.item_id).limit(most))
            return [Entry(*row).item() for row in rows]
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
    return (Entry(*row) for row in transaction.connection.execute(sa.select(*columns).where(where)))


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

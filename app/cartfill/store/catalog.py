"""The live catalog. The newest statement wins, field by field."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from cartfill.domain.catalog import DerivedItem, Item, ItemUpdate
from cartfill.store import schema
from cartfill.store.database import Database, NoDatabaseError, Transaction
from cartfill.store.entry import Entry
from cartfill.store.schema import catalog_revisions, items

_COLUMNS = [field.name for field in fields(Entry)]
_values_of = attrgetter(*_COLUMNS)
_ROWS_AT_ONCE = 500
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

    def derive(self, sold: Sequence[DerivedItem], *, offer: bool) -> None:
        """Record what all of the orders tell. With `offer`, being sold lists an item."""
        for item_id in self._entries.keys() - {item.item_id for item in sold}:
            self._edited(item_id).retired = True
        for item in sold:
            self._edited(item.item_id).derive(item, offer)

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

    @contextmanager
    def writing(
        self, only: Sequence[str] | None = None, create: bool = False
    ) -> Iterator[CatalogWriter]:
        """A writer over the entries with the ids in `only`, or over all."""
        with self.database.writing(create) as connection:
            transaction = Transaction(connection, schema.FORMAT)
            wanted = [sa.true()] if only is None else list(map(items.c.item_id.in_, _batched(only)))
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

    def rehearsal(self) -> CatalogWriter:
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
    columns = (schema.column_at(items.c[name], transaction.format) for name in _COLUMNS)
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

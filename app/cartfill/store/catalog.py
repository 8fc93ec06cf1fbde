"""The live catalog: one SQLite file beside the models. The last write wins, field by field."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import orjson

from cartfill.domain.catalog import DerivedItem, Item, ItemUpdate, web_address
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError

FORMAT = 1

_SCHEMA = (
    """CREATE TABLE items (
        item_id TEXT PRIMARY KEY,
        -- What the shop stated.
        price TEXT, in_stock INTEGER, name TEXT, category TEXT,
        group_id TEXT, image_url TEXT, url TEXT, variant_id TEXT,
        listed INTEGER NOT NULL DEFAULT 0,
        gone INTEGER NOT NULL DEFAULT 0,
        -- What imports said last, as JSON, and whether the last complete one held the item.
        imported BLOB,
        in_import INTEGER,
        -- What the orders tell.
        sold_price TEXT, sold_name TEXT, sold_category TEXT,
        derived INTEGER NOT NULL DEFAULT 0,
        retired INTEGER NOT NULL DEFAULT 0,
        revision INTEGER NOT NULL
    ) WITHOUT ROWID""",
    "CREATE INDEX items_by_revision ON items (revision)",
    f"PRAGMA user_version = {FORMAT}",
)
_STATED = [name for name in ItemUpdate.model_fields if name != "item_id"]
_STATE = f"""
    INSERT INTO items (item_id, {", ".join(_STATED)}, listed, revision)
    VALUES (?, {", ".join("?" for _ in _STATED)}, 1, ?)
    ON CONFLICT DO UPDATE SET
        {", ".join(f"{name} = coalesce(excluded.{name}, {name})" for name in _STATED)},
        listed = 1, gone = gone AND NOT coalesce(excluded.in_stock, 0), revision = excluded.revision
"""
_DERIVE = """
    INSERT INTO items (item_id, sold_price, sold_name, sold_category, retired, derived, revision)
    VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET
        sold_price = coalesce(excluded.sold_price, sold_price),
        sold_name = coalesce(excluded.sold_name, sold_name),
        sold_category = coalesce(excluded.sold_category, sold_category),
        retired = excluded.retired, derived = derived OR excluded.derived,
        revision = excluded.revision
"""
_READ = """
    SELECT item_id, coalesce(price, sold_price), price IS NULL AND sold_price IS NOT NULL,
        (listed OR (derived AND NOT retired)) AND NOT gone AND coalesce(in_stock, 1),
        coalesce(name, sold_name), coalesce(category, sold_category),
        group_id, image_url, url, variant_id
    FROM items WHERE revision > ?
"""


def check_prices(updates: Iterable[ItemUpdate], currency: Currency) -> Iterator[tuple[int, str]]:
    """Yield the position and the fault of each price that the currency cannot express."""
    for position, update in enumerate(updates):
        try:
            if update.price is not None:
                currency.exact(update.price)
        except ValueError as error:
            yield position, str(error)


class CatalogWriter:
    """Changes within one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.revision = _revision(connection) + 1

    def patch(self, updates: Sequence[ItemUpdate]) -> list[str]:
        """Returns the ids that are new to the store."""
        added = [
            item_id
            for item_id in dict.fromkeys(update.item_id for update in updates)
            if not self._connection.execute(
                "SELECT 1 FROM items WHERE item_id = ?", [item_id]
            ).fetchone()
        ]
        self._state((update.item_id, _stated(update)) for update in updates)
        return added

    def import_items(self, updates: Sequence[ItemUpdate], complete: bool = False) -> int:
        """Write what differs from the previous import, so a stale file undoes no live update.

        Returns the number of items changed.
        """
        execute = self._connection.executemany
        rows = self._connection.execute("SELECT item_id, imported, in_import, listed FROM items")
        known = {item_id: rest for item_id, *rest in rows}
        changes, records = [], []
        for update in updates:
            imported, in_import, _ = known.pop(update.item_id, (None, None, 0))
            before, now = orjson.loads(imported or "{}"), _stated(update)
            changed = {name: value for name, value in now.items() if before.get(name) != value}
            if changed or not in_import:
                changes.append((update.item_id, changed))
                records.append((orjson.dumps(before | now), update.item_id))
        self._state(changes)
        execute("UPDATE items SET imported = ?, in_import = 1, gone = 0 WHERE item_id = ?", records)
        # An item that only a live update has named may be newer than the file.
        absent = [
            (self.revision, item_id)
            for item_id, (_, in_import, listed) in known.items()
            if complete and (in_import or (in_import is None and not listed))
        ]
        execute("UPDATE items SET gone = 1, in_import = 0, revision = ? WHERE item_id = ?", absent)
        return len(changes) + len(absent)

    def derive(self, items: Iterable[DerivedItem], *, offer: bool, whole: bool = True) -> None:
        """Record what the orders tell. With `offer`, being sold puts an item in the catalog.

        With `whole`, the orders are the whole history, so that an item missing from it retires.
        """
        if whole:
            self._connection.execute(
                "UPDATE items SET retired = 1, revision = ? WHERE NOT retired", [self.revision]
            )
        rows = (
            (item.item_id, _text(item.price), *item[2:], offer, self.revision) for item in items
        )
        self._connection.executemany(_DERIVE, rows)

    def withdraw_everything(self) -> None:
        """Forget every item. The rows stay, so that running workers see them go."""
        blank = ", ".join(f"{name} = NULL" for name in [*_STATED, "imported", "in_import"])
        self._connection.execute(
            f"""UPDATE items SET {blank}, sold_price = NULL, sold_name = NULL, sold_category = NULL,
                listed = 0, derived = 0, gone = 0, revision = ?""",
            [self.revision],
        )

    def is_derived(self) -> bool:
        """Whether being sold has put items in the catalog."""
        return bool(
            self._connection.execute("SELECT 1 FROM items WHERE derived LIMIT 1").fetchone()
        )

    def items(self) -> list[Item]:
        return _read(self._connection, 0)

    def _state(self, changes: Iterable[tuple[str, dict[str, Any]]]) -> None:
        rows = ((item_id, *map(fields.get, _STATED), self.revision) for item_id, fields in changes)
        self._connection.executemany(_STATE, rows)


class CatalogFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, since: int = 0) -> tuple[int, list[Item]]:
        """The latest revision, and the items changed after revision `since`."""
        with self._opened() as connection:
            connection.execute("BEGIN")
            return _revision(connection), _read(connection, since)

    @contextmanager
    def writing(self) -> Iterator[CatalogWriter]:
        """All changes land together, or none does."""
        with self._opened(create=True) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield _writer(connection)
            connection.execute("COMMIT")

    @contextmanager
    def rehearsing(self) -> Iterator[CatalogWriter]:
        """A writer over a copy in memory, to see what a change would do."""
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
            if self.path.exists():
                with self._opened() as connection:
                    connection.backup(copy)
            copy.execute("BEGIN")
            yield _writer(copy)

    @contextmanager
    def _opened(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
        try:
            connection = sqlite3.connect(address, timeout=30, isolation_level=None, uri=True)
            with closing(connection):
                if (found := _format(connection)) > FORMAT:
                    raise CartfillError(f"{self.path} has format {found}; upgrade cartfill")
                yield connection
        except sqlite3.Error as error:
            raise CartfillError(f"cannot use the catalog {self.path}: {error}") from error


def _writer(connection: sqlite3.Connection) -> CatalogWriter:
    if not _format(connection):
        for statement in _SCHEMA:
            connection.execute(statement)
    return CatalogWriter(connection)


def _format(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def _revision(connection: sqlite3.Connection) -> int:
    return connection.execute("SELECT coalesce(max(revision), 0) FROM items").fetchone()[0]


def _read(connection: sqlite3.Connection, since: int) -> list[Item]:
    rows = connection.execute(_READ, [since])
    return [
        Item(
            item_id,
            None if price is None else Decimal(price),
            bool(estimated),
            bool(available),
            name,
            category,
            group_id,
            web_address(image),
            web_address(url),
            variant,
        )
        for item_id, price, estimated, available, name, category, group_id, image, url, variant in rows
    ]


def _text(price: Decimal | None) -> str | None:
    return None if price is None else format(price.normalize(), "f")


def _stated(update: ItemUpdate) -> dict[str, Any]:
    fields = {name: getattr(update, name) for name in _STATED} | {"price": _text(update.price)}
    return {name: value for name, value in fields.items() if value is not None}

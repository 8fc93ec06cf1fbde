"""The tables of live data, and how an older database gains what it lacks.

Format 1 is the `items` table alone. A later format only adds tables and nullable columns, so the
release before it can still use the file while the servers and the job are being upgraded.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.schema import CreateColumn

FORMAT = 2
metadata = sa.MetaData()


def _since(format_: int, **kinds: Any) -> list[sa.Column]:
    return [sa.Column(name, kind, info={"since": format_}) for name, kind in kinds.items()]


def _flag(name: str) -> sa.Column:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


formats = sa.Table("formats", metadata, sa.Column("format", sa.Integer, primary_key=True))

# `store/entry.py` says what the columns mean.
items = sa.Table(
    "items",
    metadata,
    sa.Column("item_id", sa.Text, primary_key=True),
    *_since(1, price=sa.Text, in_stock=sa.Boolean, name=sa.Text, category=sa.Text),
    *_since(1, group_id=sa.Text, image_url=sa.Text, url=sa.Text, variant_id=sa.Text),
    *map(_flag, ("listed", "gone", "derived", "retired")),
    *_since(1, imported=sa.LargeBinary, in_import=sa.Boolean),
    *_since(1, sold_price=sa.Text, sold_name=sa.Text, sold_category=sa.Text),
    sa.Column("revision", sa.BigInteger, nullable=False),
    *_since(2, **dict.fromkeys(("other_variant_ids", "other_categories", "tags"), sa.JSON(True))),
    *_since(2, product_id=sa.Text, cost=sa.Text, needs_choice=sa.Boolean, max_quantity=sa.Integer),
    *_since(2, stated_at=sa.LargeBinary),
    sa.Index("items_by_revision", "revision"),
    sqlite_with_rowid=False,
)

# A random mark for each revision, which tells a restored copy from the history that a reader knew.
catalog_revisions = sa.Table(
    "catalog_revisions",
    metadata,
    sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("mark", sa.Text, nullable=False),
)


def format_of(connection: sa.Connection) -> int:
    """0 for an empty database."""
    tables = sa.inspect(connection).get_table_names()
    if formats.name in tables:
        return connection.scalar(sa.select(sa.func.max(formats.c.format))) or 0
    return int(items.name in tables)


def column_at(column: sa.Column, format_: int) -> sa.ColumnElement:
    """Reading never migrates, since a store may be read-only. A column not yet there is NULL."""
    return column if column.info.get("since", 1) <= format_ else sa.null().label(column.name)


def migrate(connection: sa.Connection, found: int) -> None:
    for table in metadata.tables.values() if found else ():
        for column in table.columns:
            if column.info.get("since", 1) > found:
                added = CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {added}")
    metadata.create_all(connection)
    connection.execute(formats.insert(), {"format": FORMAT})
    if connection.dialect.name == "sqlite":
        # The oldest format whose release can use this file.
        connection.exec_driver_sql("PRAGMA user_version = 1")

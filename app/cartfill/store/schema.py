"""The catalog's tables. A change to them needs a new format, and a revision in `migrations/`."""

from typing import Any

import sqlalchemy as sa

from cartfill.store.database import Schema

FORMAT = 3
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
    *_since(2, stated_at=sa.LargeBinary, changed_at=sa.Double),
    *_since(3, details=sa.JSON(True), sold_variant=sa.JSON(True), is_charge=sa.Boolean),
    sa.Index("items_by_revision", "revision"),
    sa.Index("items_by_product", "product_id"),
    sa.Index("items_by_variant", "variant_id"),
    sqlite_with_rowid=False,
)

# A random mark for each revision, which tells a restored copy from the history that a reader knew.
catalog_revisions = sa.Table(
    "catalog_revisions",
    metadata,
    sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("mark", sa.Text, nullable=False),
)


# Every change to a promotion, a rule or the like. The last for a kind and a name holds.
edits = sa.Table(
    "merchandising_edits",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "name")),
    sa.Column("value", sa.JSON(True)),
    sa.Column("at", sa.Double, nullable=False),
    *_since(3, is_undo=sa.Boolean),
)

CATALOG = Schema("catalog", FORMAT, formats, first_table=items)

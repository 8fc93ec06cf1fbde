"""What the platforms state of an item, marks of revisions, and the console's edits."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "catalog_2"
down_revision = "catalog_1"


def upgrade() -> None:
    added: dict[str, Any] = {
        "other_variant_ids": sa.JSON,
        "other_categories": sa.JSON,
        "tags": sa.JSON,
        "product_id": sa.Text,
        "cost": sa.Text,
        "needs_choice": sa.Boolean,
        "max_quantity": sa.Integer,
        "stated_at": sa.LargeBinary,
        "changed_at": sa.Double,
    }
    for name, kind in added.items():
        op.add_column("items", sa.Column(name, kind))
    for name, column in (
        ("revision", "revision"),
        ("product", "product_id"),
        ("variant", "variant_id"),
    ):
        op.create_index(f"items_by_{name}", "items", [column], if_not_exists=True)
    op.create_table("formats", sa.Column("format", sa.Integer, primary_key=True))
    op.create_table(
        "catalog_revisions",
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("mark", sa.Text, nullable=False),
    )
    op.create_table(
        "merchandising_edits",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("value", sa.JSON),
        sa.Column("at", sa.Double, nullable=False),
    )

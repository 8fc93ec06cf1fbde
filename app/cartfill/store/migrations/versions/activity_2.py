"""Shipping and markets of orders, first replies, past terms, and sources in lower case."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "activity_2"
down_revision = "activity_1"


def upgrade() -> None:
    added: dict[str, dict[str, Any]] = {
        "order_log": {
            "refunded_shipping": sa.Text,
            "pickup": sa.Boolean,
            "rate": sa.Text,
            "country": sa.Text,
        },
        "visitors": {"first_cart": sa.Double, "leading": sa.JSON, "market": sa.Text},
        "events": {"placement": sa.Text},
    }
    for table, columns in added.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    op.create_table(
        "terms", sa.Column("at", sa.Double, primary_key=True), sa.Column("promotions", sa.JSON)
    )
    # One order under two spellings of its source keeps its later state.
    op.execute("""
        DELETE FROM order_log WHERE sequence IN (
            SELECT sequence FROM (
                SELECT sequence, row_number() OVER (
                    PARTITION BY lower(source), order_id ORDER BY updated_at DESC, sequence DESC) AS place
                FROM order_log
            ) ranked WHERE place > 1)
    """)
    op.execute("UPDATE order_log SET source = lower(source) WHERE source <> lower(source)")

"""One JSON column for every further field of an item, and a mark on charges."""

import sqlalchemy as sa
from alembic import op

revision = "catalog_3"
down_revision = "catalog_2"


def upgrade() -> None:
    op.add_column("items", sa.Column("details", sa.JSON))
    op.add_column("items", sa.Column("is_charge", sa.Boolean))

"""One JSON column for every further field of an item, and more of what orders tell."""

import sqlalchemy as sa
from alembic import op

revision = "catalog_3"
down_revision = "catalog_2"


def upgrade() -> None:
    op.add_column("items", sa.Column("details", sa.JSON))
    op.add_column("items", sa.Column("sold_variant", sa.JSON))
    op.add_column("items", sa.Column("is_charge", sa.Boolean))
    op.add_column("merchandising_edits", sa.Column("is_undo", sa.Boolean))

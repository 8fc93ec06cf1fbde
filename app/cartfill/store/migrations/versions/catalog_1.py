"""The `items` table alone."""

revision = "catalog_1"
down_revision = None
branch_labels = ("catalog",)


def upgrade() -> None:
    """A new store is made from `schema.py`, so none is upgraded to this."""

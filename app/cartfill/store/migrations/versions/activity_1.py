"""Orders, erasures, experiments and events."""

revision = "activity_1"
down_revision = None
branch_labels = ("activity",)


def upgrade() -> None:
    """A new store is made from `activity.py`, so none is upgraded to this."""

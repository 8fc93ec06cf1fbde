"""Alembic's revisions. `catalog_3` is format 3 of the catalog, and so on."""

import threading
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

# Alembic keeps the running migration in a global.
_one_at_a_time = threading.Lock()


def upgrade(connection: sa.Connection, name: str, found: int) -> None:
    """Within the caller's transaction. A store's own table of formats says where it stands."""
    folder = str(Path(__file__).parent).replace("%", "%%")
    config = Config(attributes={"connection": connection, "version_table": f"{name}_revision"})
    config.set_main_option("script_location", folder)
    with _one_at_a_time:
        command.stamp(config, f"{name}_{found}", purge=True)
        command.upgrade(config, f"{name}@head")

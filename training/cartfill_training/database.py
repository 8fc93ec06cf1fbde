"""A scratch DuckDB database that keeps to the memory limit."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from cartfill.errors import CartfillError
from cartfill.settings import Settings
from cartfill_training.threads import usable_cores


@contextmanager
def scratch_database(settings: Settings) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """A connection, and a folder for its files. Both are gone afterwards."""
    with tempfile.TemporaryDirectory(prefix="cartfill-") as name:
        options = {
            "memory_limit": settings.memory_limit,
            "temp_directory": str(Path(name, "spill")),
            # Each thread needs memory of its own, which cannot spill.
            "threads": min(usable_cores(), max(2, _megabytes(settings.memory_limit) // 250)),
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=options) as connection:
            connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            try:
                yield connection, Path(name)
            except duckdb.OutOfMemoryException as error:
                raise CartfillError(
                    f"out of memory or temporary space at memory_limit = {settings.memory_limit};"
                    " raise it, or point TMPDIR at a larger disk"
                ) from error


def _megabytes(limit: str) -> int:
    number = limit.rstrip("KMGTiB ")
    unit = limit[len(number) :].strip()[0]
    return int(float(number) * 1000 ** ("KMGT".index(unit) - 1))


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"

"""A scratch DuckDB database that keeps to the memory limit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from cartfill.errors import CartfillError
from cartfill.scratch import scratch_folder
from cartfill.settings import Settings
from cartfill_training.threads import usable_cores


@contextmanager
def scratch_database(settings: Settings) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """A connection, and a folder for its files. Both are gone afterwards."""
    with scratch_folder() as folder:
        options: dict[str, Any] = {
            "memory_limit": settings.memory_limit,
            "temp_directory": str(folder / "spill"),
            # Each thread needs memory of its own, which cannot spill.
            "threads": min(usable_cores(), max(2, megabytes(settings.memory_limit) // 250)),
            "autoinstall_known_extensions": False,
        }
        try:
            with duckdb.connect(folder / "scratch.duckdb", config=options) as connection:
                connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
                # That optimiser keeps each group's top rows in lists, which cannot spill.
                connection.execute("SET disabled_optimizers = 'top_n_window_elimination'")
                yield connection, folder
        except duckdb.OutOfMemoryException as error:
            raise CartfillError(
                f"out of memory or temporary space at memory_limit = {settings.memory_limit};"
                " raise it, or point TMPDIR at a larger disk"
            ) from error
        except duckdb.Error as error:
            raise CartfillError(f"DuckDB failed in {folder}: {first_line(error)}") from error


def megabytes(limit: str) -> int:
    number = limit.rstrip("KMGTiB ")
    unit = limit[len(number) :].strip()[0]
    return max(1, int(float(number) * 1000 ** ("KMGT".index(unit) - 1)))


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"

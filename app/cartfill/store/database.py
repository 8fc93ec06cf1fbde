"""The one layer under all live data: an SQLite file in the store, or PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from cartfill.errors import CartfillError
from cartfill.store import schema

_WAIT_SECONDS = 30
_WRITE_LOCK = int.from_bytes(b"cartfill")


class NoDatabaseError(CartfillError):
    """It is missing or empty."""


class Transaction(NamedTuple):
    connection: sa.Connection
    format: int


class Database:
    def __init__(self, path: Path, url: str | None = None) -> None:
        self.path = None if url else path
        self.name = "the database at `database_url`" if url else str(path)
        self._engine = _postgresql(url) if url else _sqlite(path)

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """All reads see one state."""
        with self._begun("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") as transaction:
            yield transaction

    @contextmanager
    def writing(self, create: bool = False) -> Iterator[sa.Connection]:
        """Writers take turns. All changes land together and are on disk, or none does."""
        lock = f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
        with self._begun("BEGIN IMMEDIATE", lock, create) as (connection, found):
            if found < schema.FORMAT:
                schema.migrate(connection, found)
            yield connection
            connection.commit()

    def file_state(self) -> tuple[int, ...] | None:
        """What changes whenever the SQLite file is written or replaced. None with no file."""
        if not (self.path and self.path.exists()):
            return None
        stat = self.path.stat()
        return stat.st_ctime_ns, stat.st_mtime_ns, stat.st_ino, stat.st_size

    @contextmanager
    def _begun(self, sqlite: str, postgresql: str, create: bool = False) -> Iterator[Transaction]:
        absent = NoDatabaseError(
            f"{self.name} is missing or empty; restore it from a backup, or run `cartfill train`"
        )
        if self.path and not self.path.exists():
            if not create:
                raise absent
            self.path.touch()
        try:
            with self._engine.connect() as connection:
                connection.exec_driver_sql(sqlite if self.path else postgresql)
                found = schema.format_of(connection)
                if found > schema.FORMAT:
                    raise CartfillError(f"{self.name} has format {found}; upgrade cartfill")
                if not (found or create):
                    raise absent
                yield Transaction(connection, found)
        except sa.exc.DBAPIError as error:
            reason = str(error.orig).partition("\n")[0]
            raise CartfillError(f"cannot use {self.name}: {reason}") from error


def _sqlite(path: Path) -> sa.Engine:
    """Opened afresh each time, since a restore replaces the file."""
    address = f"{path.resolve().as_uri()}?mode=rw"
    return sa.create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True),
        poolclass=sa.NullPool,
    )


@cache
def _postgresql(url: str) -> sa.Engine:
    try:
        address = sa.make_url(url).set(drivername="postgresql+psycopg")
        return sa.create_engine(address, pool_pre_ping=True, connect_args={"connect_timeout": 5})
    except ImportError:
        raise CartfillError("PostgreSQL needs its driver: pip install 'psycopg[binary]'") from None
    except (sa.exc.ArgumentError, ValueError):  # Its message may quote the password.
        raise CartfillError("bad setting database_url: it is not a valid URL") from None

"""The one layer under all live data: SQLite files in the store, or one PostgreSQL database."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from cartfill.errors import CartfillError

_WAIT_SECONDS = 30


class NoDatabaseError(CartfillError):
    """It is missing or empty."""


class Schema(NamedTuple):
    """Tables that share a format, a writers' lock and an SQLite file."""

    name: str
    format: int
    formats: sa.Table
    first_table: sa.Table
    is_busy: bool = False
    """Written all the time, and private: its file has a write-ahead log, and only its owner reads it."""


class Transaction(NamedTuple):
    connection: sa.Connection
    format: int


class Database:
    def __init__(self, schema: Schema, folder: Path, url: str | None = None) -> None:
        path = folder / f"{schema.name}.sqlite"
        self.schema, self.path = schema, None if url else path
        self.name = "the database at `database_url`" if url else str(path)
        self._engine = _postgresql(url) if url else _sqlite(path, schema.is_busy)
        self._is_current = False
        self._seen_in: int | None = None
        """The inode of the folder in which this process has seen the file whole."""

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """All reads see one state. An old catalog is read as it is, since it may be read-only."""
        begin = "BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._begun(*begin) as transaction:
            if transaction.format == self.schema.format or not self.schema.is_busy:
                yield transaction
                return
        with self.writing():
            pass
        with self._begun(*begin) as transaction:
            yield transaction

    @contextmanager
    def writing(self, create: bool = False) -> Iterator[sa.Connection]:
        """Writers take turns. All changes land together and are on disk, or none does."""
        number = crc32(self.schema.name.encode())
        lock = (
            f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'; SELECT pg_advisory_xact_lock({number})"
        )
        with self._begun("BEGIN IMMEDIATE", lock, create) as (connection, found):
            opened = self.path and self.path.stat().st_ino
            if found < self.schema.format:
                _migrate(connection, self.schema, found)
            yield connection
            connection.commit()
            if self.path and self.path.stat().st_ino != opened:
                raise CartfillError(f"{self.name} was replaced during a write; try again")
            self._note_seen()

    def file_state(self) -> tuple[int, ...] | None:
        """What changes whenever the SQLite file is written or replaced. None with no file."""
        if not (self.path and self.path.exists()):
            return None
        stat, logged = self.path.stat(), 0
        with suppress(FileNotFoundError):
            logged = Path(f"{self.path}-wal").stat().st_size
        return stat.st_ctime_ns, stat.st_mtime_ns, stat.st_ino, stat.st_size, logged

    def _note_seen(self) -> None:
        self._seen_in = self.path.parent.stat().st_ino if self.path else None

    def _was_here(self) -> bool:
        """A log that was here is not made again: its orders would go when the old one is put back."""
        if not (self.path and self.schema.is_busy and self._seen_in):
            return False
        return not self.path.parent.exists() or self.path.parent.stat().st_ino == self._seen_in

    @contextmanager
    def _begun(self, sqlite: str, postgresql: str, create: bool = False) -> Iterator[Transaction]:
        anew = "restart to begin an empty one" if self.schema.is_busy else "run `cartfill train`"
        absent = NoDatabaseError(
            f"{self.name} is missing or empty; restore it from a backup, or {anew}"
        )
        try:
            create = create and not self._was_here()
            if self.path and not self.path.exists():
                if not create:
                    raise absent
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600 if self.schema.is_busy else 0o666)
            with self._engine.connect() as connection:
                connection.exec_driver_sql(sqlite if self.path else postgresql)
                found = self.schema.format if self._is_current else _format(connection, self.schema)
                if found > self.schema.format:
                    raise CartfillError(f"{self.name} has format {found}; upgrade cartfill")
                if not (found or create):
                    raise absent
                self._is_current = not self.path and found == self.schema.format
                if found:
                    self._note_seen()
                yield Transaction(connection, found)
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, OSError) as error:
            self._is_current = False
            reason = str(getattr(error, "orig", error)).partition("\n")[0]
            raise CartfillError(f"cannot use {self.name}: {reason}") from error


def upsert(connection: sa.Connection, table: sa.Table) -> Any:
    """An insert that has the `on_conflict_` methods."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)


def column_at(column: sa.Column, format_: int) -> sa.ColumnElement:
    """A column that an old catalog lacks is NULL."""
    return column if column.info.get("since", 1) <= format_ else sa.null().label(column.name)


def _format(connection: sa.Connection, schema: Schema) -> int:
    """0 for an empty database."""
    tables = sa.inspect(connection).get_table_names()
    if schema.formats.name in tables:
        return connection.scalar(sa.select(sa.func.max(schema.formats.c.format))) or 0
    return int(schema.first_table.name in tables)


def _migrate(connection: sa.Connection, schema: Schema, found: int) -> None:
    if found:
        from cartfill.store.migrations import upgrade  # Alembic is slow to import.

        upgrade(connection, schema.name, found)
    else:
        schema.formats.metadata.create_all(connection)
    connection.execute(schema.formats.insert(), {"format": schema.format})
    if connection.dialect.name == "sqlite":
        # The first release reads this, and no table of formats.
        connection.exec_driver_sql("PRAGMA user_version = 1")


def _sqlite(path: Path, is_busy: bool) -> sa.Engine:
    """The file is opened afresh each time. So it is whole when idle, and may be replaced at any time."""
    address = f"{path.absolute().as_uri()}?mode=rw"

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            address, _WAIT_SECONDS, isolation_level=None, uri=True, check_same_thread=False
        )
        if is_busy:
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA journal_mode = WAL")
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)


@cache
def _postgresql(url: str) -> sa.Engine:
    try:
        address = sa.make_url(url).set(drivername="postgresql+psycopg")
        return sa.create_engine(address, pool_pre_ping=True, connect_args={"connect_timeout": 5})
    except ImportError:
        raise CartfillError("PostgreSQL needs its driver: pip install 'psycopg[binary]'") from None
    except (sa.exc.ArgumentError, ValueError):  # Its message may quote the password.
        raise CartfillError("bad setting database_url: it is not a valid URL") from None

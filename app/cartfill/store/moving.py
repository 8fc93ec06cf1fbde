"""Copying a store's data between SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress

import sqlalchemy as sa

from cartfill.errors import CartfillError
from cartfill.store.database import Database, NoDatabaseError, column_at


def copy_data(pairs: Iterable[tuple[Database, Database]], replace: bool = False) -> dict[str, int]:
    """From each source to its target. Returns each table's rows. A fault copies nothing."""
    copied: dict[str, int] = {}
    with ExitStack() as transactions:
        for source, target in pairs:
            with suppress(NoDatabaseError):
                reader, format_ = transactions.enter_context(source.reading())
                writer = transactions.enter_context(target.writing(create=True))
                for table in target.schema.formats.metadata.tables.values() if replace else ():
                    if table is not target.schema.formats:
                        writer.execute(table.delete())
                copied.update(_copy(source, reader, format_, writer))
    return copied


def _copy(
    source: Database, reader: sa.Connection, format_: int, writer: sa.Connection
) -> Iterator[tuple[str, int]]:
    formats, present = source.schema.formats, sa.inspect(reader).get_table_names()
    for table in formats.metadata.tables.values():
        if table is formats or table.name not in present:
            continue
        if writer.execute(table.select().limit(1)).first():
            raise CartfillError(f"the database already has rows in {table.name}; use an empty one")
        query, count = sa.select(*(column_at(column, format_) for column in table.columns)), 0
        for rows in reader.execute(query).mappings().partitions(5000):
            writer.execute(table.insert(), list(map(dict, rows)))
            count += len(rows)
        if (
            (serial := table.autoincrement_column) is not None
            and count
            and writer.dialect.name == "postgresql"
        ):
            sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
            writer.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
        yield table.name, count

"""Sources that Python reads row by row: baskets, feeds and queries."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy

from cartfill.errors import CartfillError
from cartfill_training.database import first_line, quoted
from cartfill_training.ingest.tables.files import File, lines_of
from cartfill_training.ingest.tables.table import Reading, Table, check_width

_ROWS_AT_ONCE = 50_000
_LINES_SAMPLED = 5000

Numbered = tuple[int, Sequence[Any] | None]
"""A row's number, and its cells: None for a malformed row."""
Record = tuple[int, dict[str, Any] | None]


def read_feed(path: File, reading: Reading) -> Table:
    """A Google Merchant feed in RSS or Atom."""

    def local(element: ElementTree.Element) -> str:
        return element.tag.rpartition("}")[2]

    with path.open_text(reading) as file:
        try:
            root = ElementTree.parse(file).getroot()
        except ElementTree.ParseError as error:
            raise CartfillError(f"{path} is not valid XML: {error}") from None
    entries = (element for element in root.iter() if local(element) in ("item", "entry"))
    records = [
        {local(child): child.text or child.get("href") for child in reversed(entry)}
        for entry in entries
    ]
    return table_of_records(path, lambda: enumerate(records, 1), reading)


def read_baskets(path: File, reading: Reading) -> Table:
    with path.open_text(reading) as file:
        marks = {mark for line in islice(file, _LINES_SAMPLED) for mark in ",\t" if mark in line}
    separator = re.escape(min(marks)) if marks else r"\s"
    with path.open_text(reading) as file:
        rows = (
            (number, [f"{path.name}:{number}", item.strip().strip('"')])
            for number, line in enumerate(lines_of(path, file), 1)
            for item in re.findall(rf'"[^"]+"|[^{separator}\s][^{separator}\n]*', line)
        )
        return replace(table_of_rows(path, ["order_id", "item_id"], rows, reading), is_baskets=True)


def read_query(url: str, query: str | None, reading: Reading) -> Table:
    if not query:
        raise CartfillError("a database needs orders.query, the SQL that reads the order lines")
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        if engine.name == "sqlite" and not Path(engine.url.database or "").is_file():
            raise CartfillError(f"there is no SQLite file {engine.url.database}")
        options = {"stream_results": True, "no_parameters": True}
        with engine.connect().execution_options(**options) as connection:
            result = connection.exec_driver_sql(query)
            return table_of_rows("the query", list(result.keys()), enumerate(result, 1), reading)
    except ImportError as error:
        raise CartfillError(f"the database's driver is not installed: {error.name}") from None
    except sqlalchemy.exc.DBAPIError as error:
        raise CartfillError(f"the query failed: {first_line(error)}") from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError):
        # The library's message may quote the URL, and with it the password.
        raise CartfillError("the database URL is not valid, or the query gives no rows") from None


def table_of_rows(
    source: File | str, header: list[str], rows: Iterable[Numbered], reading: Reading
) -> Table:
    check_width(source, len(header))
    texts = [(f"c{place}", pa.string()) for place in range(len(header))]
    schema = pa.schema([("row", pa.int64()), ("torn", pa.int64()), *texts])
    copy, rows = reading.folder / "rows.parquet", iter(rows)
    with pq.ParquetWriter(copy, schema) as writer:
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            columns: list[Any] = [
                [number for number, _ in batch],
                [int(not row) for _, row in batch],
            ]
            for place in range(len(header)):
                columns.append([text_of(row[place]) if row else "" for _, row in batch])
            writer.write_table(pa.table(columns, schema=schema))
    modified = source.modified if isinstance(source, File) else 0
    return Table(str(source), header, f"FROM read_parquet({quoted(copy)})", modified=modified)


def table_of_records(
    path: File, records: Callable[[], Iterable[Record]], reading: Reading
) -> Table:
    """`records` is read twice, since a key may first appear in the last of them."""
    keys: dict[str, Any] = {}
    for _, record in records():
        keys.update(record or {})
        check_width(path, len(keys))
    if not (header := list(keys)):
        raise CartfillError(f"{path} is empty, or holds no records of the kind its name promises")
    rows = ((at, list(map(record.get, header)) if record else None) for at, record in records())
    return table_of_rows(path, header, rows, reading)


def text_of(value: Any) -> str:
    if value is None or value != value or isinstance(value, dict | list):
        return ""
    # A spreadsheet keeps the id 123 as 123.0, and only 15 digits of a longer one.
    if isinstance(value, float) and value.is_integer():
        value = int(value) if abs(value) < 1e15 else f"{value:E}"
    text = str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()

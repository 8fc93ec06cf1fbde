"""Sources that Python reads row by row: workbooks, JSON Lines, baskets, feeds and queries."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy
from python_calamine import CalamineError, CalamineWorkbook

from cartfill.errors import CartfillError
from cartfill_training.database import first_line, quoted
from cartfill_training.ingest.tables.delimited import open_text
from cartfill_training.ingest.tables.table import TITLE_ROWS, Reading, Table

_ROWS_AT_ONCE = 50_000
_RECORDS_FOR_KEYS = 5000

Numbered = tuple[int, Sequence[Any] | None]
"""A row's number, and its cells: None for a malformed row."""


def read_workbook(path: Path, reading: Reading) -> Table:
    try:
        book, wanted = CalamineWorkbook.from_path(path), reading.settings.sheet
        if wanted and wanted not in book.sheet_names:
            raise CartfillError(
                f"{path} has no sheet {wanted}; it has {', '.join(book.sheet_names)}"
            )
        names = [wanted] if wanted else book.sheet_names
        sheets = [book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names]
    except CalamineError as error:
        raise CartfillError(f"{path} is not a readable workbook: {error}") from None
    options = [
        (reading.recognise([_text(value) for value in row]), -sheet, -start)
        for sheet, rows in enumerate(sheets)
        for start, row in enumerate(rows[:TITLE_ROWS])
    ]
    if not options:
        raise CartfillError(f"{path} is empty")
    _, sheet, start = map(abs, max(options))
    rows = enumerate(sheets[sheet][start + 1 :], start + 2)
    return table_of_rows(path, [_text(value) for value in sheets[sheet][start]], rows, reading)


def read_json_lines(path: Path, reading: Reading) -> Table:
    with open_text(path, reading) as file:
        records = (
            (number, record)
            for number, line in enumerate(file, 1)
            if line.strip()
            for record in _json_records(line)
        )
        return _table_of_records(path, records, reading)


def read_feed(path: Path, reading: Reading) -> Table:
    """A Google Merchant feed in RSS or Atom."""

    def local(element: ElementTree.Element) -> str:
        return element.tag.rpartition("}")[2]

    with open_text(path, reading) as file:
        try:
            root = ElementTree.parse(file).getroot()
        except ElementTree.ParseError as error:
            raise CartfillError(f"{path} is not valid XML: {error}") from None
    entries = (element for element in root.iter() if local(element) in ("item", "entry"))
    records = (
        {local(child): child.text or child.get("href") for child in reversed(entry)}
        for entry in entries
    )
    return _table_of_records(path, enumerate(records, 1), reading)


def read_baskets(path: Path, reading: Reading) -> Table:
    with open_text(path, reading) as file:
        marks = {mark for line in islice(file, _RECORDS_FOR_KEYS) for mark in ",\t" if mark in line}
        file.seek(0)
        separator = re.escape(min(marks)) if marks else r"\s"
        rows = (
            (number, [f"{path.name}:{number}", item.strip().strip('"')])
            for number, line in enumerate(file, 1)
            for item in re.findall(rf'\s*"[^"]+"|[^{separator}\n]+', line)
            if item.strip()
        )
        return table_of_rows(path, ["order_id", "item_id"], rows, reading)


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
    source: Path | str, header: list[str], rows: Iterable[Numbered], reading: Reading
) -> Table:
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
                columns.append([_text(row[place]) if row else "" for _, row in batch])
            writer.write_table(pa.table(columns, schema=schema))
    modified = source.stat().st_mtime if isinstance(source, Path) else 0
    return Table(str(source), header, f"FROM read_parquet({quoted(copy)})", modified=modified)


def _table_of_records(
    path: Path, records: Iterator[tuple[int, dict[str, Any] | None]], reading: Reading
) -> Table:
    first = list(islice(records, _RECORDS_FOR_KEYS))
    header = list(dict.fromkeys(key for _, record in first for key in record or ()))
    if not header:
        raise CartfillError(f"{path} is empty, or holds no records of the kind its name promises")
    rows = (
        (number, record and [record.get(key) for key in header])
        for number, record in chain(first, records)
    )
    return table_of_rows(path, header, rows, reading)  # type: ignore[arg-type]


def _json_records(line: str) -> list[dict[str, Any] | None]:
    """An object is an order line, or an order that holds a list of them."""
    try:
        record = json.loads(line, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return [None]
    if not isinstance(record, dict):
        return [None]
    for key in ("items", "lines", "line_items"):
        if isinstance(lines := record.get(key), list):
            order = {"order_id": record.pop("id", None), **record, "name": None}
            return [
                order | (line if isinstance(line, dict) else {"item_id": line}) for line in lines
            ]
    return [record]


def _text(value: Any) -> str:
    if value is None or value != value or isinstance(value, dict | list):
        return ""
    # A spreadsheet keeps the id 123 as 123.0.
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return text if text.isascii() else text.encode(errors="replace").decode()

"""From what the user names to tables."""

import glob
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cartfill.errors import CartfillError
from cartfill.settings.reading import OrderSettings
from cartfill_training.ingest.tables import records
from cartfill_training.ingest.tables.columnar import read_frame, read_parquet
from cartfill_training.ingest.tables.delimited import read_delimited
from cartfill_training.ingest.tables.table import Reading, Table

Source: TypeAlias = str | Path | pd.DataFrame

_READERS: dict[str, Callable[[Path, Reading], Table]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat"), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), records.read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), records.read_json_lines),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".basket", ".baskets"), records.read_baskets),
    ".xml": records.read_feed,
}


class NoFilesError(CartfillError):
    """A folder or a pattern holds nothing to read."""


def open_tables(sources: Iterable[Source], reading: Reading) -> Iterator[Table]:
    """Each table is valid until the next is opened."""
    for source in sources:
        if isinstance(source, pd.DataFrame):
            yield read_frame(source, reading)
        elif source == "sql" or "://" in str(source):
            yield _open_database(str(source), reading)
        else:
            yield from (open_file(path, reading) for path in files_of(str(source)))


def open_file(path: Path, reading: Reading) -> Table:
    if not path.is_file():
        raise CartfillError(f"there is no file {path}")
    if not path.stat().st_size:
        raise CartfillError(f"{path} is empty")
    if path.suffix.lower() == ".zip":
        raise CartfillError(f"{path} is a zip archive; unpack it first")
    if getattr(reading.settings, "format", None) == "baskets":
        return records.read_baskets(path, reading)
    return _READERS.get(_suffix(path), read_delimited)(path, reading)


def files_of(source: str) -> list[Path]:
    path = Path(source).expanduser()
    if path.is_dir():
        found = [
            file
            for file in path.rglob("*")
            if _suffix(file) in _READERS and not _is_hidden(file.relative_to(path))
        ]
    elif path.exists() or not glob.has_magic(source):
        return [path]
    else:
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if files := sorted(file for file in found if file.is_file()):
        return files
    raise NoFilesError(f"there are no order files in {source}")


def _open_database(source: str, reading: Reading) -> Table:
    settings = reading.settings
    assert isinstance(settings, OrderSettings)
    if source == "sql":
        if settings.database_url is None:
            raise CartfillError("the source `sql` needs the setting orders.database_url")
        source = settings.database_url.get_secret_value()
    return records.read_query(source, settings.query, reading)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _is_hidden(path: Path) -> bool:
    """Dot files, Excel's lock files and Spark's markers."""
    return any(part.startswith((".", "~$", "_")) for part in path.parts)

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
from cartfill_training.ingest.tables.files import File, open_archive
from cartfill_training.ingest.tables.json_files import read_json
from cartfill_training.ingest.tables.table import Reading, Table
from cartfill_training.ingest.tables.workbooks import read_workbook
from cartfill_training.progress import log

Source: TypeAlias = str | Path | pd.DataFrame

_READERS: dict[str, Callable[[File, Reading], Table]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat"), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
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


def open_file(file: File, reading: Reading) -> Table:
    if getattr(reading.settings, "format", None) == "baskets":
        return records.read_baskets(file, reading)
    return _READERS.get(file.suffix, read_delimited)(file, reading)


def files_in(path: Path) -> list[File]:
    """The file itself, or those in a zip archive."""
    if not path.is_file():
        raise CartfillError(f"there is no file {path}")
    if not path.stat().st_size:
        raise CartfillError(f"{path} is empty")
    if path.suffix.lower() != ".zip":
        return [File(path)]
    with open_archive(path) as archive:
        names = sorted(member.filename for member in archive.infolist() if not member.is_dir())
    if found := _readable([File(path, name) for name in names if not _is_hidden(Path(name))]):
        return found
    raise CartfillError(f"{path} holds no file of a kind that can be read")


def files_of(source: str) -> list[File]:
    path = Path(source).expanduser()
    if path.is_dir():
        found = [
            it for it in path.rglob("*") if it.is_file() and not _is_hidden(it.relative_to(path))
        ]
        found = [file.path for file in _readable(list(map(File, found)), ".zip")]
    elif path.exists() or not glob.has_magic(source):
        return files_in(path)
    else:
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if files := [file for it in sorted(found) if it.is_file() for file in files_in(it)]:
        return files
    raise NoFilesError(f"there are no order files in {source}")


def _readable(files: list[File], *archives: str) -> list[File]:
    kinds = {*_READERS, *archives}
    for file in files:
        if file.suffix not in kinds:
            log.warning("%s is skipped: it is not of a kind that can be read", file)
    return [file for file in files if file.suffix in kinds]


def _open_database(source: str, reading: Reading) -> Table:
    settings = reading.settings
    assert isinstance(settings, OrderSettings)
    if source == "sql":
        if settings.database_url is None:
            raise CartfillError("the source `sql` needs the setting orders.database_url")
        source = settings.database_url.get_secret_value()
    return records.read_query(source, settings.query, reading)


def _is_hidden(path: Path) -> bool:
    """Dot files, Excel's lock files and Spark's markers."""
    return any(part.startswith((".", "~$", "_")) for part in path.parts)

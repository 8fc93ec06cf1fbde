"""Parquet files and pandas frames, whose columns have types."""

import shutil
from dataclasses import replace

import duckdb
import pandas as pd

from cartfill.errors import CartfillError
from cartfill_training.database import first_line, quoted
from cartfill_training.ingest.tables.files import File
from cartfill_training.ingest.tables.table import Reading, Table


def read_parquet(path: File, reading: Reading) -> Table:
    # Brackets and stars in a name would be read as a pattern.
    link = reading.folder / "source.parquet"
    link.unlink(missing_ok=True)
    if path.member:
        with path.open() as member, link.open("wb") as copy:
            shutil.copyfileobj(member, copy)
    else:
        link.symlink_to(path.path.resolve())
    try:
        table = _as_text(str(path), f"read_parquet({quoted(link)})", "file_row_number + 1", reading)
    except duckdb.Error as error:
        reason = first_line(error).replace(str(link), path.name)
        raise CartfillError(f"{path} is not a readable Parquet file: {reason}") from None
    return replace(table, modified=path.modified)


def read_frame(frame: pd.DataFrame, reading: Reading) -> Table:
    if frame.empty:
        raise CartfillError("the DataFrame is empty")
    has_named_index = any(name and name not in frame for name in frame.index.names)
    reading.database.register("frame", frame.reset_index() if has_named_index else frame)
    return _as_text("the DataFrame", "frame", "row_number() OVER ()", reading)


def _as_text(name: str, source: str, row: str, reading: Reading) -> Table:
    described = reading.database.execute(f"DESCRIBE FROM {source}").fetchall()
    cells, typed = [], set()
    for place, (_, kind, *_) in enumerate(described):
        column = f"#{place + 1}"
        text = f"{column}::VARCHAR"
        if kind in ("DOUBLE", "FLOAT"):
            # pandas keeps whole numbers as floats where some are missing.
            whole = f"try_cast({column} AS BIGINT)"
            # Past 2**53 a float has lost its last digits, which its notation then shows.
            text = f"""CASE WHEN isnan({column}) THEN NULL WHEN abs({column}) > {2**53}
                THEN printf('%E', {column}) WHEN {column} = {whole} THEN {whole}::VARCHAR ELSE {text} END"""
        if not kind.startswith(("VARCHAR", "ENUM")):
            typed.add(place)
        cells.append(f"coalesce({text}, '') AS c{place}")
    query = f"SELECT {', '.join(cells)}, {row} AS row, 0 AS torn FROM {source}"
    return Table(name, [heading for heading, *_ in described], query, typed=frozenset(typed))

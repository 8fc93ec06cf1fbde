"""Parquet files and pandas frames, whose columns have types."""

from pathlib import Path

import duckdb
import pandas as pd

from cartfill.errors import CartfillError
from cartfill_training.database import first_line, quoted
from cartfill_training.tables.table import Reading, Table


def read_parquet(path: Path, reading: Reading) -> Table:
    # Brackets and stars in a name would be read as a pattern.
    link = reading.folder / "source.parquet"
    link.unlink(missing_ok=True)
    link.symlink_to(path.resolve())
    try:
        header, query = _as_text(f"read_parquet({quoted(link)})", reading)
    except duckdb.Error as error:
        reason = first_line(error).replace(str(link), path.name)
        raise CartfillError(f"{path} is not a readable Parquet file: {reason}") from None
    return Table(str(path), header, query, modified=path.stat().st_mtime)


def read_frame(frame: pd.DataFrame, reading: Reading) -> Table:
    if frame.empty:
        raise CartfillError("the DataFrame is empty")
    has_named_index = any(name and name not in frame for name in frame.index.names)
    reading.database.register("frame", frame.reset_index() if has_named_index else frame)
    return Table("the DataFrame", *_as_text("frame", reading))


def _as_text(source: str, reading: Reading) -> tuple[list[str], str]:
    described = reading.database.execute(f"DESCRIBE FROM {source}").fetchall()
    cells = []
    for place, (_, kind, *_) in enumerate(described):
        text = f"c{place}::VARCHAR"
        if kind in ("DOUBLE", "FLOAT"):
            # pandas keeps whole numbers as floats where some are missing.
            text = f"nullif(regexp_replace({text}, '\\.0$', ''), 'nan')"
        cells.append(f"coalesce({text}, '') AS c{place}")
    names = ", ".join(f"c{place}" for place in range(len(described)))
    query = f"SELECT {', '.join(cells)}, row_number() OVER () AS row, 0 AS torn FROM {source} t({names})"
    return [name for name, *_ in described], query

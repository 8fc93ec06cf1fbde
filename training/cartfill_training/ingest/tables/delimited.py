"""CSV and TSV as people save them."""

import csv
import gzip
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from cartfill.errors import CartfillError
from cartfill_training.database import quoted
from cartfill_training.ingest.tables.table import TITLE_ROWS, Reading, Table

_SEPARATORS = ",;\t|"
_LONGEST_ROW = 2_000_000
_SPARE_COLUMNS = 3
csv.field_size_limit(2**31 - 1)


@contextmanager
def open_text(path: Path, reading: Reading) -> Iterator[IO[str]]:
    encoding = reading.settings.encoding
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig" if encoding == "utf-8" else encoding) as file:
            yield file
    except UnicodeError:
        raise CartfillError(
            f"{path} is not {encoding} text; save it as UTF-8, or set {reading.section}.encoding"
            " (such as cp1252, utf-16 or gb18030)"
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise CartfillError(f"{path} is cut short, or is not a gzip file") from None


def read_delimited(path: Path, reading: Reading) -> Table:
    with open_text(path, reading) as file:
        top = list(islice(iter(lambda: file.readline(_LONGEST_ROW), ""), 4 * TITLE_ROWS))
        if any("\0" in line for line in top):
            raise UnicodeError
        skipped, separator, header = _find_header(path, top, reading)
        # DuckDB takes only UTF-8 with one kind of line end, which this copy has.
        copy = reading.folder / "rows.csv"
        with copy.open("w", encoding="utf-8") as target:
            target.writelines(top[skipped:])
            shutil.copyfileobj(file, target, 1 << 22)
    is_quoted = separator != "\t" or _uses_quotes(top[skipped:], len(header))
    quote = quoted('"' if is_quoted else "")
    names = [f"c{place}" for place in range(len(header) + _SPARE_COLUMNS)]
    whole = f"concat({', '.join(names)})"
    # A quote left open swallows the rows after it, separators and line ends included.
    breaks = f"len({whole}) - len(replace({whole}, chr(10), ''))"
    swallows = " OR ".join(
        f"regexp_matches({name}, {quoted(_swallowed_row(separator, len(header)))})"
        for name in names
    )
    too_wide = f"trim(concat({', '.join(names[len(header) :])})) <> ''"
    query = f"""
        SELECT *, row_number() OVER () AS row,
            CASE WHEN {too_wide} THEN 1 WHEN NOT contains({whole}, chr(10)) THEN 0
                WHEN {swallows} THEN {breaks} ELSE 0 END AS torn
        FROM read_csv({quoted(copy)}, auto_detect = false, header = false,
            delim = {quoted(separator)}, quote = {quote}, escape = {quote}, new_line = '\\n',
            columns = {dict.fromkeys(names, "VARCHAR")}, nullstr = '\\N', null_padding = true,
            strict_mode = false, parallel = false, max_line_size = {_LONGEST_ROW})
    """

    def lines_of(rows: Sequence[int]) -> Iterator[int]:
        with open_text(path, reading) as file:
            style: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
            reader = csv.reader(islice(file, skipped, None), delimiter=separator, quoting=style)
            row = ended = 0
            for record in reader:
                row += bool(record)
                if record and row in rows:
                    yield skipped + ended + 1
                if row >= max(rows, default=0):
                    return
                ended = reader.line_num

    return Table(str(path), header, query, separator, path.stat().st_mtime, lines_of)


def _find_header(path: Path, top: list[str], reading: Reading) -> tuple[int, str, list[str]]:
    """The lines up to the header's end, the separator, and the headings."""
    options = []
    for separator in _SEPARATORS:
        for start, line in enumerate(top[:TITLE_ROWS]):
            reader = csv.reader(top[start:], delimiter=separator, skipinitialspace=True)
            if line.strip(f'{_SEPARATORS}" \n') and (row := next(reader, None)):
                merit = (reading.recognise(row), -start, len(row))
                options.append((merit, start + reader.line_num, separator, row))
    if not options:
        raise CartfillError(f"{path} is empty")
    _, skipped, separator, header = max(options)
    return skipped, separator, header


def _uses_quotes(lines: list[str], width: int) -> bool:
    """Tab-separated files are written both ways. Unquoted, a name may still start with a quote."""
    cells = [cell for line in lines for cell in line.rstrip("\n").split("\t") if '"' in cell]
    try:
        rows = list(csv.reader([*lines, "\n"], delimiter="\t", strict=True))
    except csv.Error:
        return False
    has_bare_quote = any(not (cell.startswith('"') or cell.endswith('"')) for cell in cells)
    is_aligned = all(len(row) <= width for row in rows)
    return is_aligned and not (has_bare_quote and len(rows) == len(lines) + 1)


def _swallowed_row(separator: str, width: int) -> str:
    """A line end, then a line that has a row's separators with no space after them."""
    return rf"\n[^\n{separator}]*([{separator}]([^ \n{separator}][^\n{separator}]*)?){{{min(max(width - 1, 1), 200)}}}"

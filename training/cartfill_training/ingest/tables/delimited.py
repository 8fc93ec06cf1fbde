"""CSV and TSV as people save them."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

from cartfill.errors import CartfillError
from cartfill_training.database import quoted
from cartfill_training.ingest.tables.files import LONGEST_LINE, File, check_line, lines_of
from cartfill_training.ingest.tables.table import (
    MOST_COLUMNS,
    TITLE_ROWS,
    Reading,
    Table,
    check_width,
)

_SEPARATORS = ",;\t|"
_CHUNK = LONGEST_LINE // 2
_SPARE_COLUMNS = 3
# Written into the last spare column of a last row that the file ends in the middle of.
_CUT_SHORT = "\x17"
csv.field_size_limit(2**31 - 1)


def read_delimited(path: File, reading: Reading) -> Table:
    with path.open_text(reading) as file:
        top = list(islice(lines_of(path, file), 4 * TITLE_ROWS))
        if any("\0" in line for line in top):
            raise UnicodeError
        skipped, separator, header = _find_header(path, top, reading)
        check_width(path, len(header))
        # DuckDB takes only UTF-8 with one kind of line end, which this copy has.
        copy = reading.folder / "rows.csv"
        with copy.open("w", encoding="utf-8") as target:
            last = _copy(path, chain(top[skipped:], iter(lambda: file.read(_CHUNK), "")), target)
            if missing := _missing_cells(last, top[skipped:], separator, len(header)):
                target.write(separator * (missing + _SPARE_COLUMNS) + _CUT_SHORT)
    is_quoted = separator != "\t" or _uses_quotes(top[skipped:], len(header))
    quote = quoted('"' if is_quoted else "")
    names = [f"c{place}" for place in range(len(header) + _SPARE_COLUMNS)]
    whole = f"concat({', '.join(names)})"
    # A quote left open swallows the rows after it, separators and line ends included.
    breaks = f"len({whole}) - len(replace({whole}, chr(10), ''))"
    swallows = " OR ".join(
        f"regexp_matches({name}, {quoted(_swallowed_rows(separator, place, len(header)))})"
        for place, name in enumerate(names)
    )
    too_wide = f"trim(concat({', '.join(names[len(header) :])})) <> ''"
    query = f"""
        SELECT *, row_number() OVER () AS row,
            CASE WHEN {names[-1]} = '{_CUT_SHORT}' THEN -1 WHEN {too_wide} THEN 1
                WHEN NOT contains({whole}, chr(10)) THEN 0
                WHEN {swallows} THEN {breaks} ELSE 0 END AS torn
        FROM read_csv({quoted(copy)}, auto_detect = false, header = false,
            delim = {quoted(separator)}, quote = {quote}, escape = {quote}, new_line = '\\n',
            columns = {dict.fromkeys(names, "VARCHAR")}, nullstr = '\\N', null_padding = true,
            strict_mode = false, parallel = false, max_line_size = {LONGEST_LINE})
    """

    def starts_of(rows: Sequence[int]) -> Iterator[int]:
        with path.open_text(reading) as file:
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

    return Table(str(path), header, query, separator, path.modified, starts_of)


def _find_header(path: File, top: list[str], reading: Reading) -> tuple[int, str, list[str]]:
    """The lines up to the header's end, the separator, and the headings."""
    options = []
    for separator in _SEPARATORS:
        for start, line in enumerate(top[:TITLE_ROWS]):
            reader = csv.reader(top[start:], delimiter=separator, skipinitialspace=True)
            if line.strip(f'{_SEPARATORS}" \n') and (row := next(reader, None)):
                priority = (reading.recognise(row[:MOST_COLUMNS]), -start, len(row))
                options.append((priority, start + reader.line_num, separator, row))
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


def _copy(path: File, chunks: Iterable[str], target: IO[str]) -> str:
    """Write the text without its last line ends, and return its last line."""
    line = ends = ""
    for chunk in chunks:
        if text := chunk.rstrip("\n"):
            target.write(ends + text)
            line = "" if ends else line
            check_line(path, len(line) + len(text.partition("\n")[0]))
            line, ends = (line + text).rpartition("\n")[2], ""
        ends = (ends + chunk[len(text) :])[:1]
    return line


def _missing_cells(last: str, top: list[str], separator: str, width: int) -> int:
    """Of the last line, in a file whose other rows have all of their cells."""
    rows = [row for row in csv.reader(top, delimiter=separator) if row][:-1]
    if not rows or min(map(len, rows)) < width or last.count('"') % 2:
        return 0
    return max(width - len(next(csv.reader([last], delimiter=separator))), 0)


def _swallowed_rows(separator: str, place: int, width: int) -> str:
    """The rest of a row from the cell at `place`, then a line with a whole row's separators.

    Prose has spaces after its commas, and a description in HTML starts with a tag.
    """
    text, cell = rf"[^\n{separator}]*", rf"[{separator}]([^ \n{separator}][^\n{separator}]*)?"
    rest, whole = (min(max(count, 0), 200) for count in (width - 1 - place, max(width - 1, 1)))
    return rf"^([^<\n{separator}]{text})?([{separator}]{text}){{{rest},}}(?s:.*)\n{text}({cell}){{{whole}}}"

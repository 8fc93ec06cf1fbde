"""Excel and OpenDocument workbooks."""

import io
import re
from collections.abc import Iterator
from functools import reduce
from typing import IO
from zipfile import is_zipfile

from python_calamine import CalamineError, CalamineWorkbook

from cartfill.errors import CartfillError
from cartfill_training.ingest.tables.files import File, open_archive
from cartfill_training.ingest.tables.records import table_of_rows, text_of
from cartfill_training.ingest.tables.table import TITLE_ROWS, Reading, Table

# A sheet is loaded as a rectangle, so one far cell can make it huge.
_ALWAYS_LOADED, _MOST_CELLS_PER_VALUE = 1_000_000, 50
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</c>)')


def read_workbook(path: File, reading: Reading) -> Table:
    with path.open() as file:
        content = io.BytesIO(file.read())
    if is_zipfile(content):
        copy = reading.folder / path.name
        copy.write_bytes(content.getvalue())
        with open_archive(copy) as archive:
            for name in filter(
                re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()
            ):
                _check_extent(path, archive.open(name))
    content.seek(0)
    try:
        book, wanted = CalamineWorkbook.from_filelike(content), reading.settings.sheet
        if wanted and wanted not in book.sheet_names:
            raise CartfillError(
                f"{path} has no sheet {wanted}; it has {', '.join(book.sheet_names)}"
            )
        names = [wanted] if wanted else book.sheet_names
        sheets = [book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names]
    except CalamineError as error:
        raise CartfillError(f"{path} is not a readable workbook: {error}") from None
    options = [
        (reading.recognise([text_of(value) for value in row]), -sheet, -start)
        for sheet, rows in enumerate(sheets)
        for start, row in enumerate(rows[:TITLE_ROWS])
    ]
    if not options:
        raise CartfillError(f"{path} is empty")
    _, sheet, start = map(abs, max(options))
    rows = enumerate(sheets[sheet][start + 1 :], start + 2)
    return table_of_rows(path, [text_of(value) for value in sheets[sheet][start]], rows, reading)


def _check_extent(path: File, sheet: IO[bytes]) -> None:
    values, last_row, letters = 0, 0, {b"A"}
    for cells in _filled_cells(sheet):
        values, last_row = values + len(cells), int(cells[-1][1])
        letters.update(column for column, _ in cells)
    last_column = max(letters, key=lambda column: (len(column), column))
    area = last_row * reduce(lambda number, letter: number * 26 + letter - 64, last_column, 0)
    if area > max(_ALWAYS_LOADED, _MOST_CELLS_PER_VALUE * values):
        raise CartfillError(
            f"{path} has a stray cell: a sheet of {values:,} values reaches row {last_row:,} and"
            f" column {last_column.decode()}; clear what lies outside the table"
        )


def _filled_cells(sheet: IO[bytes]) -> Iterator[list[tuple[bytes, bytes]]]:
    return filter(None, map(_FILLED_CELL.findall, iter(lambda: sheet.read(1 << 22), b"")))

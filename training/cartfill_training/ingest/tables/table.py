"""A source of rows, whatever its format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from cartfill.errors import CartfillError
from cartfill.settings.reading import FileSettings

TITLE_ROWS = 50
MOST_COLUMNS = 5000
_PADDING = " \t\r\n\u00a0"


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    query: str
    """Gives text columns `c0`, `c1` and so on, the `row`'s number, and `torn`: how many lines of
    the file a malformed row stands for, -1 for a last row that is cut short, else 0. A cell past
    the end of a short row is NULL."""
    separator: str | None = None
    modified: float = 0
    lines_of: Callable[[Sequence[int]], Iterable[int]] = list
    """The line of the file on which each of some rows, in rising order, starts."""
    typed: frozenset[int] = frozenset()
    """Columns that held numbers or dates, whose text needs no cleaning."""
    is_baskets: bool = False
    """Its order ids are made up, from the file's name and the lines' numbers."""


@dataclass(frozen=True)
class Reading:
    """What opening a table takes."""

    database: DuckDBPyConnection
    folder: Path
    settings: FileSettings
    section: str
    """The settings' table, for messages."""
    recognise: Callable[[Sequence[str]], int]
    """How much a row looks like the header."""


def check_width(source: object, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise CartfillError(f"{source} has over {MOST_COLUMNS:,} columns")


def cell(place: int, may_say_null: bool = True) -> str:
    """SQL for a cell's text without padding or a spreadsheet's ="..." guard. NULL when empty."""
    text = f"trim(c{place}, '{_PADDING}')"
    unguarded = f"""CASE WHEN {text} LIKE '="%"' THEN {text}[3:-2] ELSE {text} END"""
    filled = f"nullif({unguarded}, '')"
    cleaned = f"nullif(nullif({filled}, 'null'), 'NULL')" if may_say_null else filled
    # Trimming is slow, and the two ends of most cells show that they need none.
    starts_well = f"ascii(c{place}) NOT IN {(0, *map(ord, _PADDING + '=nN'))}"
    ends_well = " AND ".join(f"NOT suffix(c{place}, '{mark}')" for mark in _PADDING)
    return f"CASE WHEN {starts_well} AND {ends_well} THEN c{place} ELSE {cleaned} END"

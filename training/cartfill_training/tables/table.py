"""A source of rows, whatever its format."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from cartfill.settings.reading import FileSettings

TITLE_ROWS = 50


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    query: str
    """Gives text columns `c0`, `c1` and so on, the `row`'s number, and `torn`: how many lines of
    the file a malformed row stands for, else 0. A cell past the end of a short row is NULL."""
    separator: str | None = None
    modified: float = 0
    lines_of: Callable[[Sequence[int]], Iterable[int]] = list
    """The line of the file on which each of some rows, in rising order, starts."""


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


def plain(heading: str) -> str:
    """A heading without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", heading).casefold())


def cell(place: int, may_say_null: bool = True) -> str:
    """SQL for a cell's text without padding or a spreadsheet's ="..." guard. NULL when empty."""
    text = f"trim(c{place}, ' \t\r\n\u00a0')"
    unguarded = f"""CASE WHEN {text} LIKE '="%"' THEN {text}[3:-2] ELSE {text} END"""
    filled = f"nullif({unguarded}, '')"
    return f"nullif(nullif({filled}, 'null'), 'NULL')" if may_say_null else filled

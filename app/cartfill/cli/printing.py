"""Results on standard output."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2))


def print_table(title: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Prints nothing when there are no rows."""
    table = Table(
        *header, title=title, title_justify="left", box=box.SIMPLE_HEAD, show_header=any(header)
    )
    for row in rows:
        table.add_row(*map(_as_text, row))
    if table.row_count:
        console = Console(width=None if sys.stdout.isatty() else 1000)
        with console.capture() as captured:
            console.print(table)
        print("\n".join(filter(None, map(str.rstrip, captured.get().splitlines()))), end="\n\n")


def printable(text: str) -> str:
    """A product's id or name is no terminal command."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


class PrintableFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def _as_text(value: object) -> Text:
    return Text("" if value is None else printable(str(value)))

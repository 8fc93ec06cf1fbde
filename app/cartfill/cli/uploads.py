"""Reading a file for the console, in a process of its own. It takes and prints JSON, and is no public command."""

import csv
import io
import json
import re
import sys
import zipfile
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cartfill.console.uploads import LASTING, pseudonym, upload_salt
from cartfill.domain.layouts import plain
from cartfill.errors import CartfillError, first_fault
from cartfill.settings import Settings, given_settings, merged, with_owners
from cartfill.store.models import Store
from cartfill_training.database import scratch_database
from cartfill_training.ingest.catalogs.layouts import CATALOG_LAYOUTS
from cartfill_training.ingest.catalogs.reading import read_catalog
from cartfill_training.ingest.orders.layouts import ORDER_LAYOUTS
from cartfill_training.ingest.orders.loading import RAW_TABLE, Loaded, load
from cartfill_training.ingest.orders.reading import inspect_orders
from cartfill_training.ingest.tables.layout import likeness
from cartfill_training.ingest.tables.sources import open_tables
from cartfill_training.ingest.tables.table import Reading

_ITEMS_SHOWN, _AT_ONCE = 8, 2000
_TOTALS = ("orders", "lines", "items", "revenue", "first_day", "last_day")


def read(kind: str, file: str, answers: dict[str, Any], keep_as: str | None) -> dict[str, Any]:
    """The file's `headings`, and what was `found` or the `refusal`. `answers` are of its settings' table."""
    given, path = given_settings(), Path(file)
    # The last catalog's answers go with it.
    standing = with_owners(given).model_copy(update={"catalog": given.catalog})
    result: dict[str, Any] = {"headings": []}
    try:
        settings = _answered(standing, kind, answers)
        with suppress(CartfillError), _reading(settings, kind) as reading:
            result["headings"] = next(open_tables([path], reading)).header
        if kind == "catalog":
            return result | {"found": _catalog(path, settings)}
        found = inspect_orders([path], settings)
        if keep_as:
            _keep(path, Path(keep_as), standing, answers, found)
        return result | {"found": found | found["sources"][0]}
    except CartfillError as error:
        return result | {"refusal": str(error)}


def _answered(settings: Settings, kind: str, answers: dict[str, Any]) -> Settings:
    section = getattr(settings, kind)
    try:
        changed = section.model_validate(merged(section.model_dump(exclude_unset=True), answers))
    except ValidationError as error:
        raise CartfillError(str(first_fault(error))) from None
    return settings.model_copy(update={kind: changed})


@contextmanager
def _reading(settings: Settings, kind: str) -> Iterator[Reading]:
    section = getattr(settings, kind)
    layouts = ORDER_LAYOUTS if kind == "orders" else CATALOG_LAYOUTS
    with scratch_database(settings) as (database, folder):
        yield Reading(database, folder, section, kind, partial(likeness, layouts, section.columns))


def _catalog(path: Path, settings: Settings) -> dict[str, Any]:
    catalog = read_catalog(path, settings)
    return {
        "layout": catalog.layout,
        "columns": catalog.columns,
        "currency": catalog.currency,
        "warnings": catalog.warnings,
        "items": len(catalog.updates),
        "on_offer": sum(it.in_stock is not False for it in catalog.updates),
        "first": [it.model_dump(mode="json") for it in catalog.updates[:_ITEMS_SHOWN]],
    }


def _keep(
    path: Path, kept: Path, standing: Settings, answers: dict[str, Any], found: dict[str, Any]
) -> None:
    """Write a zip of CSV files with only the cells that are read, and a keyed hash for each customer."""
    settings, store = _answered(standing, "orders", answers), Store.of(standing)
    salt, pseudonyms = upload_salt(store), dict[str, str]()

    def hidden(customer: str) -> str:
        if customer not in pseudonyms:
            pseudonyms[customer] = pseudonym(salt, customer)
        return pseudonyms[customer]

    with _reading(settings, "orders") as reading, zipfile.ZipFile(kept, "w") as archive:
        reading.database.execute(RAW_TABLE)
        for number, table in enumerate(open_tables([path], reading)):
            source = load(reading, number, table, settings.orders, None)
            if any("describes orders, not items" in it for it in found["warnings"]):
                source.columns.pop("name", None)  # It is the customer's.
            with (
                archive.open(f"{number + 1:04}.csv", "w", force_zip64=True) as member,
                io.TextIOWrapper(member, standing.orders.encoding, "replace", "") as text,
            ):
                writer = csv.writer(text, delimiter=";" if table.separator == ";" else ",")
                writer.writerows(_rows(source, reading, answers.get("columns", {}), hidden))
    lasting = {key: it for key, it in answers.items() if key in LASTING}
    again = inspect_orders([kept], _answered(standing, "orders", lasting))
    if any(again[it] != found[it] for it in _TOTALS):
        raise CartfillError(
            f"{path} reads otherwise without its customers' details; save it as a plain CSV file"
        )
    if store.customers.secret:
        links = [(it, name.removesuffix(".0")) for name, it in pseudonyms.items() if it.isdecimal()]
        for start in range(0, len(links), _AT_ONCE):
            with store.activity.writing(create=True) as connection:
                store.customers.link(connection, links[start : start + _AT_ONCE])


def _rows(
    source: Loaded, reading: Reading, chosen: Container[str], hidden: Callable[[str], str]
) -> Iterator[list[str]]:
    """The header first. A column that the owner chose gets a heading that needs no choosing."""
    header = [it.strip() for it in source.table.header]
    places = {field: header.index(heading) for field, heading in source.columns.items()}
    read = {*places.values(), *_line_places(source)}
    for field in filter(chosen.__contains__, places):
        header[places[field]] = field
    # An exporter is known by its headings, so they stay, over empty cells.
    kept = sorted(read) if source.layout.name == "plain" else list(range(len(header)))
    customer = kept.index(places["customer"]) if "customer" in places else None
    yield [header[at] for at in kept]
    cells = ", ".join(f"c{at}" if at in read else "''" for at in kept)
    rows = reading.database.execute(f"""
        SELECT {cells} FROM ({source.table.query}) WHERE row IN (
            SELECT row FROM raw WHERE source = {source.number} AND torn = 0 AND NOT is_heading
        ) ORDER BY row
    """)
    while batch := rows.fetchmany(_AT_ONCE):
        for row in map(list, batch):
            if customer is not None:
                row[customer] = hidden((row[customer] or "").strip())
            yield row


def _line_places(source: Loaded) -> Iterator[int]:
    """In an export with one row an order, the numbered columns that are read."""
    layout = source.layout
    if layout.numbered and layout.line_columns:
        keys = {"", *" ".join(layout.line_columns.columns.values()).split()}
        for place, heading in enumerate(source.table.header):
            if (match := re.fullmatch(layout.numbered, plain(heading))) and match[2] in keys:
                yield place


if __name__ == "__main__":
    print(json.dumps(read(**json.load(sys.stdin))))

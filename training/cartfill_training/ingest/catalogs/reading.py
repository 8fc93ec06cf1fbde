"""From a catalog file to updates. One bad row refuses the whole file."""

import re
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
from babel.numbers import is_currency
from pydantic import ValidationError

from cartfill.domain.catalog import ItemUpdate
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError, first_fault
from cartfill.settings import Settings
from cartfill.store.catalog import check_prices
from cartfill_training.database import scratch_database
from cartfill_training.ingest.catalogs.layouts import CATALOG_LAYOUTS, Row
from cartfill_training.ingest.tables.dates import read_times
from cartfill_training.ingest.tables.layout import chosen_places, likeness
from cartfill_training.ingest.tables.numbers import Number, proven_marks, read_numbers
from cartfill_training.ingest.tables.sources import open_file
from cartfill_training.ingest.tables.table import Reading, Table, cell, plain

_IN_STOCK = "true t yes y ja wahr oui si instock available limitedavailability backorder onbackorder 是 有货"
_SOLD_OUT = (
    "false f no n nein falsch non outofstock soldout unavailable discontinued preorder 否 缺货"
)
_STOCK = dict.fromkeys(_IN_STOCK.split(), True) | dict.fromkeys(_SOLD_OUT.split(), False)
_SUMS = {"total", "totals", "grandtotal", "sum", "summe", "gesamt", "totale", "合计", "总计"}
_TEXTS = ("item_id", "name", "category", "group_id", "image_url", "url", "variant_id")


@dataclass(frozen=True)
class CatalogUpdates:
    table: Table
    updates: list[ItemUpdate]
    rows: list[int]
    currency: str | None

    def check(self, currency: Currency) -> None:
        if self.currency and currency.code and self.currency != currency.code:
            raise CartfillError(
                f"{self.table.name} is in {self.currency}, and the shop in {currency.code}"
            )
        for place, reason in check_prices(self.updates, currency):
            raise _bad_row(self.table, self.rows[place], f"price: {reason}")


def read_catalog(path: Path, settings: Settings) -> CatalogUpdates:
    table, rows = _read_rows(path, settings)
    prices = {row[field] for row in rows for field in ("price", "sale_price") if row.get(field)}
    marks = {settings.catalog.decimal} if settings.catalog.decimal else proven_marks(prices)
    numbers = read_numbers(sorted(prices), {*marks}, table.separator, table.name, "catalog")
    found: dict[str, tuple[ItemUpdate, int]] = {}
    for row in rows:
        try:
            update = _update(row, numbers, settings.orders.timezone)
            if found.setdefault(update.item_id, (update, int(row["row"])))[0] != update:
                raise ValueError(f"an earlier row says something else of {update.item_id}")
        except ValueError as error:
            reason = first_fault(error) if isinstance(error, ValidationError) else error
            raise _bad_row(table, int(row["row"]), str(reason)) from None
    if not found:
        raise CartfillError(f"{path} holds no items")
    stated = {row["currency"].upper() for row in rows if "currency" in row}
    currencies = stated or {number.currency for number in numbers.values() if number.currency}
    if len(currencies) > 1:
        raise CartfillError(
            f"{path} mixes currencies ({', '.join(sorted(currencies))}); keep to one"
        )
    updates, row_numbers = map(list, zip(*found.values(), strict=True))
    return CatalogUpdates(table, updates, row_numbers, next(filter(is_currency, currencies), None))


def _read_rows(path: Path, settings: Settings) -> tuple[Table, list[Row]]:
    chosen = settings.catalog.columns
    with scratch_database(settings) as (database, folder):
        recognise = partial(likeness, CATALOG_LAYOUTS, chosen)
        table = open_file(path, Reading(database, folder, settings.catalog, "catalog", recognise))
        layout = next(layout for layout in CATALOG_LAYOUTS if layout.fits(table.header))
        places = chosen_places(layout, table, chosen, "catalog")
        if not {"item_id", "name"} & places.keys():
            raise CartfillError(
                f"{path} has no item_id column; name yours in catalog.columns.item_id"
            )
        cells = ", ".join(cell(place, field != "item_id") for field, place in places.items())
        try:
            fetched = database.execute(f"SELECT row, torn, {cells} FROM ({table.query})").fetchall()
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            raise CartfillError(f"{path} is damaged, and cannot be read") from None
    rows, headings = [], [table.header[place].strip() for place in places.values()]
    for number, torn, *values in fetched:
        if torn:
            raise _bad_row(table, number, "it is malformed, or has more cells than the header")
        if any(values) and values != headings:
            filled = {field: value for field, value in zip(places, values, strict=True) if value}
            rows.append(filled | {"row": str(number)})
    if rows and _is_sum(rows[-1]):
        rows.pop()
    return table, list(layout.items(rows))


def _is_sum(row: Row) -> bool:
    """A spreadsheet's closing line, whose only text is a word for the total."""
    texts = [plain(row[field]) for field in _TEXTS if field in row]
    return len(texts) == 1 and texts[0] in _SUMS


def _update(row: Row, numbers: dict[str, Number], zone: str) -> ItemUpdate:
    fields: dict[str, object] = {field: row[field] for field in _TEXTS if row.get(field)}
    if re.fullmatch(r"\d[.,]\d+E\+\d\d", row.get("item_id", "")):
        raise ValueError("a spreadsheet has rounded its id to scientific notation")
    for field in ("price", "sale_price"):
        if text := row.get(field):
            if text not in numbers:
                raise ValueError(f"{field}: {text[:40]!r} is not an amount")
            if field == "price" or (numbers[text].value and _is_on_sale(row, zone)):
                fields["price"] = numbers[text].value.normalize()
    if stock := row.get("in_stock"):
        if re.fullmatch(r"'?-?\d[\d.,]*", stock):
            fields["in_stock"] = "-" not in stock and bool(stock.strip("'0.,"))
        elif plain(stock) in _STOCK:
            fields["in_stock"] = _STOCK[plain(stock)]
        else:
            raise ValueError(f"in_stock: {stock[:40]!r} is neither true, false nor a count")
    return ItemUpdate.model_validate(fields)


def _is_on_sale(row: Row, zone: str) -> bool:
    starts, ends, now = row.get("sale_starts", ""), row.get("sale_ends", ""), time.time()
    times = read_times(filter(None, (starts, ends)), set(), zone, "the sale's dates")
    return times.get(starts, now) <= now <= times.get(ends, now)


def _bad_row(table: Table, row: int, reason: str) -> CartfillError:
    line = next(iter(table.lines_of([row])), row)
    return CartfillError(f"{table.name}, line {line}: {reason}; nothing was changed")

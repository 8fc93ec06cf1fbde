"""From a catalog file to updates. One bad row refuses the whole file."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
from babel.numbers import is_currency
from pydantic import ValidationError

from cartfill.domain.catalog import ItemUpdate, check_prices, merged
from cartfill.domain.layouts import CatalogLayout, Row, plain
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError, first_fault
from cartfill.settings import Settings
from cartfill.store.catalog_writer import CatalogWriter
from cartfill_training.database import scratch_database
from cartfill_training.ingest.catalogs.layouts import CATALOG_LAYOUTS
from cartfill_training.ingest.catalogs.values import IDS, TEXTS, Values
from cartfill_training.ingest.tables.ids import ADVICE, LONG_NUMBER, are_rounded
from cartfill_training.ingest.tables.layout import chosen_places, likeness
from cartfill_training.ingest.tables.sources import files_in, open_file
from cartfill_training.ingest.tables.table import Reading, Table, cell
from cartfill_training.progress import log

_SUMS = {"total", "totals", "grandtotal", "sum", "summe", "gesamt", "totale", "合计", "总计"}
_WANTED = ("item_id", "name", "price", "in_stock", "category", "image_url", "variant_id")
_PRICE_WORD = re.compile("price|preis|prix|precio|prezzo|prijs|preco")
_LEAST_MATCHED = 0.1
_ROWS_SAMPLED, _FEWEST_EXPORT_COLUMNS = 200, 5
_FULL_EXPORT_COLUMNS = 30
_VITAL = {"item_id", "name", "sale_price", "published", "in_stock", "group_id"}


@dataclass(frozen=True)
class CatalogUpdates:
    table: Table
    layout: str
    columns: dict[str, str]
    """The heading that each field was read from."""
    updates: list[ItemUpdate]
    rows: list[int]
    currency: str | None
    read_at: float
    warnings: list[str]

    @property
    def missing(self) -> list[str]:
        return [field for field in _WANTED if field not in self.columns]

    def check(self, currency: Currency) -> None:
        if self.currency and currency.code and self.currency != currency.code:
            raise CartfillError(
                f"{self.table.name} is in {self.currency}, and the shop in {currency.code}"
            )
        for place, reason in check_prices(self.updates, currency):
            raise _bad_row(self.table, self.rows[place], f"price: {reason}")

    def write(self, writer: CatalogWriter, complete: bool, force: bool = False) -> int:
        """Returns the number of items changed."""
        if complete and not force and not _states_price_or_stock(self.updates):
            known = {item.item_id for item in writer.items() if item.available or item.price}
            matched = len(known.intersection(update.item_id for update in self.updates))
            if matched < _LEAST_MATCHED * len(known):
                raise CartfillError(
                    f"{self.table.name} has neither prices nor stock, and only {matched:,} of the"
                    f" store's {len(known):,} items, so it is no complete catalog; nothing was changed"
                )
        return writer.import_items(self.updates, complete, self.read_at)


def read_catalog(path: Path, settings: Settings) -> CatalogUpdates:
    read_at = time.time()
    table, layout, columns, rows = _read_rows(path, settings)
    for field in IDS:
        if are_rounded(row[field] for row in rows if re.match(LONG_NUMBER, row.get(field, ""))):
            raise CartfillError(f"{table.name}: a spreadsheet has rounded each {field}; {ADVICE}")
    values = Values(table, rows, settings)
    found: dict[str, list[tuple[ItemUpdate, Row]]] = {}
    for row in rows:
        try:
            update = values.update(row)
            repeats = found.setdefault(update.item_id, [])
            if repeats and repeats[0][0] != update and not layout.merges_repeats:
                raise ValueError(f"an earlier row says something else of {update.item_id}")
            if not repeats or repeats[0][0] != update:
                repeats.append((update, row))
        except ValueError as error:
            reason = first_fault(error) if isinstance(error, ValidationError) else error
            raise _bad_row(table, int(row["row"]), str(reason)) from None
    if not found:
        raise CartfillError(f"{path} holds no items")
    updates = [
        merged([update for update, _ in each], each[0][1].get("product_name"))
        if each[1:]
        else each[0][0]
        for each in found.values()
    ]
    shared = [item_id for item_id, each in found.items() if each[1:]]
    warnings = [f"{table.name}: {text}" for text in _doubts(updates, columns, shared)]
    for warning in warnings:
        log.warning("%s", warning)
    numbers = [int(each[0][1]["row"]) for each in found.values()]
    currency = _currency(table, rows, values)
    return CatalogUpdates(
        table, layout.name, columns, updates, numbers, currency, read_at, warnings
    )


def _read_rows(
    path: Path, settings: Settings
) -> tuple[Table, CatalogLayout, dict[str, str], list[Row]]:
    chosen, (file, *others) = settings.catalog.columns, files_in(path)
    if others:
        raise CartfillError(f"{path} holds {len(others) + 1} files; unpack it, and import each")
    with scratch_database(settings) as (database, folder):
        recognise = partial(likeness, CATALOG_LAYOUTS, chosen)
        reading = Reading(database, folder, settings.catalog, "catalog", recognise)
        table = open_file(file, reading)
        layout = next(layout for layout in CATALOG_LAYOUTS if layout.fits(table.header))
        try:
            places = chosen_places(layout, table, chosen, reading)
            if layout.name == "plain":
                places |= _qualified(table.header)
            if not chosen:
                _refuse_foreign_headings(table, layout, places, reading)
            if not {"item_id", "name"} & places.keys():
                raise CartfillError(
                    f"{path} has no item_id column; name yours in catalog.columns.item_id"
                )
            if layout.name == "plain" and "price" in places and "price" not in chosen:
                _refuse_doubtful_price(table, places)
            cells = ", ".join(cell(place, field != "item_id") for field, place in places.items())
            fetched = database.execute(f"SELECT row, torn, {cells} FROM ({table.query})").fetchall()
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            raise CartfillError(f"{path} is damaged, and cannot be read") from None
    columns = {field: table.header[place].strip() for field, place in places.items()}
    rows, marks = [], {} if "tracker" in places else {"no_tracker_column": "true"}
    # An empty cell takes back a market's own price.
    marks |= {field: "" for field in places if field.startswith("price:")}
    for number, torn, *texts in fetched:
        row = {field: _unguarded(text) for field, text in zip(places, texts, strict=True) if text}
        if torn > 0:
            raise _bad_row(table, number, "it is malformed, or has more cells than the header")
        if torn and row and not _is_sum(row):
            raise _bad_row(
                table, number, "the last row has too few cells, so the file is cut short"
            )
        if row and row != columns:
            rows.append(marks | row | {"row": str(number)})
    if rows and _is_sum(rows[-1]):
        rows.pop()
    return table, layout, columns, list(layout.items(rows))


def _qualified(header: list[str]) -> dict[str, int]:
    """The columns such as `option:Size` and `price:eu`."""
    found = (re.fullmatch(r"(?i)\s*(option|price)\s*:\s*(\S.*?)\s*", heading) for heading in header)
    return {f"{it[1].lower()}:{it[2]}": place for place, it in enumerate(found) if it}


def _refuse_foreign_headings(
    table: Table, layout: CatalogLayout, places: dict[str, int], reading: Reading
) -> None:
    """With only some of its headings understood, a platform's parents and drafts would be offered."""
    culprit = None
    if layout.name == "plain" and len(table.header) >= _FEWEST_EXPORT_COLUMNS:
        culprit = _told_by_values(table, reading)
    elif layout.telling_values and len(table.header) >= _FULL_EXPORT_COLUMNS:
        is_english = layout.columns["price"].split()[0] in map(plain, table.header)
        culprit = None if is_english or places.keys() >= _VITAL else layout
    if culprit:
        raise CartfillError(
            f"{table.name} is {culprit.name}'s export with headings that we cannot read; set your"
            " profile's language to English and export again, or connect the shop. If it is none,"
            " name its columns in catalog.columns"
        )


def _told_by_values(table: Table, reading: Reading) -> CatalogLayout | None:
    rows = reading.database.execute(f"FROM ({table.query}) LIMIT {_ROWS_SAMPLED}").fetchnumpy()
    for place in range(len(table.header)):
        cells = [text for text in rows[f"c{place}"].tolist() if text]
        for layout in CATALOG_LAYOUTS:
            # Plugins add values of their own.
            pattern = layout.telling_values
            if pattern and 2 * sum(bool(re.fullmatch(pattern, it)) for it in cells) > len(cells):
                return layout
    return None


def _unguarded(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from seeing a number or a formula."""
    return text[1:] if re.match(r"'([-+=@]|\d[^ ]*$)", text) else text


def _refuse_doubtful_price(table: Table, places: dict[str, int]) -> None:
    """Beside another price, a "unit price" may be that of a litre or a kilogram."""
    rivals = [
        heading
        for place, heading in enumerate(table.header)
        if place not in places.values() and _PRICE_WORD.search(plain(heading))
    ]
    if rivals and plain(used := table.header[places["price"]]).startswith("unitprice"):
        raise CartfillError(
            f'{table.name} has both "{used}" and "{rivals[0]}"; name the one that shoppers pay'
            " in catalog.columns.price"
        )


def _states_price_or_stock(updates: list[ItemUpdate]) -> bool:
    return any(update.price is not None or update.in_stock is not None for update in updates)


def _doubts(updates: list[ItemUpdate], columns: dict[str, str], shared: list[str]) -> Iterator[str]:
    if not _states_price_or_stock(updates):
        yield "neither a price nor stock was found; name their columns in catalog.columns"
    elif "price" not in columns:
        yield "no price column was found, so prices stay as they are; see catalog.columns"
    elif "tracker" in columns and "in_stock" not in columns:
        yield "it has no quantity column, so the stock of tracked variants stays as it is"
    if shared:
        yield (
            f"{len(shared):,} ids, such as {shared[0]}, each stand for several variants; they have"
            " the lowest price, and the shopper chooses"
        )


def _currency(table: Table, rows: list[Row], values: Values) -> str | None:
    stated = {row["currency"].upper() for row in rows if "currency" in row}
    found = stated or {number.currency for number in values.numbers.values() if number.currency}
    if len(found) > 1:
        raise CartfillError(
            f"{table.name} mixes currencies ({', '.join(sorted(found))}); keep to one"
        )
    return next(filter(is_currency, found), None)


def _is_sum(row: Row) -> bool:
    """A spreadsheet's closing line, whose only text is a word for the total."""
    texts = [plain(row[field]) for field in TEXTS if field in row]
    return len(texts) == 1 and texts[0] in _SUMS


def _bad_row(table: Table, row: int, reason: str) -> CartfillError:
    line = next(iter(table.lines_of([row])), row)
    return CartfillError(f"{table.name}, line {line}: {reason}; nothing was changed")

"""From an item's row of text to an update."""

import re
import time
from collections.abc import Sequence
from decimal import Decimal

from cartfill.domain.catalog import ItemUpdate
from cartfill.settings import Settings
from cartfill_training.ingest.catalogs.products import Row, listed
from cartfill_training.ingest.tables.dates import proven_orders, read_times
from cartfill_training.ingest.tables.ids import SCIENTIFIC
from cartfill_training.ingest.tables.numbers import proven_marks, read_numbers
from cartfill_training.ingest.tables.table import Table, plain

IDS = ("item_id", "variant_id", "product_id")
TEXTS = (*IDS, "name", "category", "group_id", "image_url", "url")
_AMOUNTS = ("price", "sale_price", "cost")
_YES = """true t yes y ja wahr oui si sim instock available limitedavailability backorder
    onbackorder 是 有货"""
_NO = "false f no n nein nee nao falsch non outofstock soldout unavailable discontinued preorder 否 缺货"
_TRUTH = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


class Values:
    """Reads rows by the decimal mark and the order of dates that the whole file proves."""

    def __init__(self, table: Table, rows: Sequence[Row], settings: Settings) -> None:
        amounts = {row[field] for row in rows for field in _AMOUNTS if row.get(field)}
        marks = {settings.catalog.decimal} if settings.catalog.decimal else proven_marks(amounts)
        self.numbers = read_numbers(
            sorted(amounts), {*marks}, table.separator, table.name, "catalog"
        )
        dates = (row.get(field, "") for row in rows for field in ("sale_starts", "sale_ends"))
        stated = settings.orders.date_order
        self._orders: set[str] = {stated} if stated else proven_orders(dates)
        self._zone = settings.orders.timezone

    def update(self, row: Row) -> ItemUpdate:
        """Raises ValueError."""
        fields: dict[str, object] = {field: row[field] for field in TEXTS if row.get(field)}
        for field in IDS:
            if re.match(SCIENTIFIC, row.get(field, "")):
                raise ValueError(f"a spreadsheet has rounded its {field} to scientific notation")
        fields |= {field: self._amount(row, field) for field in ("price", "cost")}
        if (sale_price := self._amount(row, "sale_price")) and self._is_on_sale(row):
            fields["price"] = sale_price
        fields |= {
            field: listed(row[field]) for field in ("tags", "other_categories") if row.get(field)
        }
        fields |= {field: _truth(row, field) for field in ("in_stock", "needs_choice")}
        if count := re.fullmatch(r"(\d{1,9})([.,]0*)?|-\d+", row.get("max_quantity", "")):
            fields["max_quantity"] = int(count[1] or 0)
        return ItemUpdate.model_validate(fields)

    def _amount(self, row: Row, field: str) -> Decimal | None:
        if (text := row.get(field)) and text not in self.numbers:
            raise ValueError(f"{field}: {text[:40]!r} is not an amount")
        return self.numbers[text].value.normalize() if text else None

    def _is_on_sale(self, row: Row) -> bool:
        starts, ends, now = row.get("sale_starts", ""), row.get("sale_ends", ""), time.time()
        orders = self._orders or {*filter(None, [row.get("date_order")])}
        times = read_times(filter(None, (starts, ends)), orders, self._zone, "the sale's dates")
        # A sale that ends on a date runs through that day.
        last_day = 86_400 if ends and ":" not in ends else 0
        return times.get(starts, now) <= now <= times.get(ends, now) + last_day


def _truth(row: Row, field: str) -> bool | None:
    if not (text := row.get(field)):
        return None
    if re.fullmatch(r"'?-?\d[\d.,]*", text):
        return "-" not in text and bool(text.strip("'0.,"))
    if plain(text) not in _TRUTH:
        raise ValueError(f"{field}: {text[:40]!r} is neither true, false nor a count")
    return _TRUTH[plain(text)]

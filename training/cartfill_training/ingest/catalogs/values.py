"""From an item's row of text to an update."""

import re
import time
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

from cartfill.domain.catalog import ItemUpdate
from cartfill.domain.layouts import Row, listed, plain
from cartfill.domain.money import Currency
from cartfill.settings import Settings
from cartfill_training.ingest.tables.dates import proven_orders, read_times
from cartfill_training.ingest.tables.ids import SCIENTIFIC
from cartfill_training.ingest.tables.numbers import proven_marks, read_numbers
from cartfill_training.ingest.tables.table import Table

IDS = ("item_id", "variant_id", "product_id")
TEXTS = (*IDS, "name", "category", "group_id", "image_url", "url")
_AMOUNTS = ("price", "sale_price", "cost", "percent_off", "amount_off")
_LISTS = ("tags", "other_categories", "goes_with", "upgrades", "not_sold_in")
_YES = """true t yes y ja wahr oui si sim instock available limitedavailability backorder
    onbackorder 是 有货"""
_NO = "false f no n nein nee nao falsch non outofstock soldout unavailable discontinued preorder 否 缺货"
_TRUTH = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


class Values:
    """Reads rows by the decimal mark and the order of dates that the whole file proves."""

    def __init__(self, table: Table, rows: Sequence[Row], settings: Settings) -> None:
        amounts = {
            row[field]
            for row in rows
            for field in row
            if row[field] and field.partition(":")[0] in _AMOUNTS
        }
        amounts |= {row["surcharge"].lstrip("-") for row in rows if row.get("surcharge")}
        marks = {settings.catalog.decimal} if settings.catalog.decimal else proven_marks(amounts)
        self.numbers = read_numbers(
            sorted(amounts), {*marks}, table.separator, table.name, "catalog"
        )
        dates = (row.get(field, "") for row in rows for field in ("sale_starts", "sale_ends"))
        stated = settings.orders.date_order
        self._orders: set[str] = {stated} if stated else proven_orders(dates)
        self._zone = settings.orders.timezone
        self._unit = Decimal(1).scaleb(-Currency.of(settings.currency).digits)

    def update(self, row: Row) -> ItemUpdate:
        """Raises ValueError."""
        fields: dict[str, object] = {field: row[field] for field in TEXTS if row.get(field)}
        for field in IDS:
            if re.match(SCIENTIFIC, row.get(field, "")):
                raise ValueError(f"a spreadsheet has rounded its {field} to scientific notation")
        fields |= {"price": self._price(row), "cost": self._amount(row, "cost")}
        fields |= {field: listed(row[field]) for field in _LISTS if row.get(field)}
        fields |= {field: _truth(row, field) for field in ("in_stock", "needs_choice")}
        for field in ("max_quantity", "total_sales"):
            if count := re.fullmatch(r"(\d{1,9})([.,]0*)?|-\d+", row.get(field, "")):
                fields[field] = int(count[1] or 0)
        fields["options"] = {it[7:]: row[it] for it in row if it.startswith("option:")} or None
        if markets := [it for it in row if it.startswith("price:")]:
            fields["prices"] = {it[6:]: self._amount(row, it) for it in markets if row[it]}
        return ItemUpdate.model_validate(fields)

    def _price(self, row: Row) -> Decimal | None:
        if (sale_price := self._amount(row, "sale_price")) and self._is_on_sale(row):
            return sale_price
        if (price := self._amount(row, "price")) is None:
            return None
        if surcharge := row.get("surcharge"):
            amount = self._amount({"surcharge": surcharge.lstrip("-")}, "surcharge") or 0
            price += -amount if surcharge.startswith("-") else amount
        if percent := self._amount(row, "percent_off"):
            price = (price * (100 - percent) / 100).quantize(self._unit, ROUND_HALF_UP)
        return (price - (self._amount(row, "amount_off") or 0)).normalize()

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

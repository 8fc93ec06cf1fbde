"""Copying the fields that we use from each source into the table `raw`, still as text.

No other column is copied, and a customer is kept only as a hash.
"""

import re
from dataclasses import dataclass

import duckdb

from cartfill.domain.customers import KEY_DIGITS, NOBODY, hashing_key
from cartfill.domain.layouts import OrderLayout, plain
from cartfill.errors import CartfillError
from cartfill.settings.reading import OrderSettings
from cartfill_training.database import quoted
from cartfill_training.ingest.orders.layouts import ORDER_LAYOUTS
from cartfill_training.ingest.tables.layout import chosen_places
from cartfill_training.ingest.tables.table import Reading, Table, cell

_TEXTS = """order_id item_id other_id name category quantity price cancelled_units refunded_units
    ordered_at updated_at status line_status cancelled_at currency parent kind variant_id product_id
    is_shipped rate""".split()
_VITAL = ("order_id", "item_id", "quantity", "unit_price", "line_total", "ordered_at")
RAW_TABLE = f"""CREATE TABLE raw (source INTEGER, row BIGINT, torn INTEGER, is_heading BOOLEAN,
    customer UBIGINT, shopper BIGINT, {", ".join(f"{name} VARCHAR" for name in _TEXTS)})"""


@dataclass
class Loaded:
    number: int
    table: Table
    layout: OrderLayout
    columns: dict[str, str]
    """The heading that each field was read from."""
    has_totals: bool

    @property
    def kind(self) -> tuple[object, ...]:
        """Equal for the files of one exporter, which write numbers and dates alike."""
        return (self.table.separator, *self.table.header)


def load(
    reading: Reading, number: int, table: Table, settings: OrderSettings, secret: str | None
) -> Loaded:
    layout = next(layout for layout in ORDER_LAYOUTS if layout.fits(table.header))
    if layout.instead and "item_id" not in settings.columns:
        raise CartfillError(
            f"{table.name} is a {layout.name}, with no item columns; {layout.instead}"
        )
    places = chosen_places(layout, table, settings.columns, reading)
    if "line_total" in settings.columns and "unit_price" not in settings.columns:
        places.pop("unit_price" if "line_total" in places else "", None)
    if "unit_price" in places:
        places.pop("line_total", None)
    # In a plain table, NULL may be an item's id.
    literal = "item_id" if layout.name == "plain" else None
    fields = {field: cell(place, field != literal) for field, place in places.items()}
    fields |= {field: f"nullif(c{at}, '')" for field, at in places.items() if at in table.typed}
    fields |= _numbered_fields(layout, table.header) | _packed_fields(layout, fields)
    # In a plain table with no ids, the names are the ids, and must stay as they are.
    if {"option", "name"} <= fields.keys() and (layout.name != "plain" or "item_id" in fields):
        fields["name"] = _with_options(fields)
    else:
        places = {field: at for field, at in places.items() if field not in ("option", "colour")}
    if "time" in fields and places.get("ordered_at", places["time"]) != places["time"]:
        day, clock = fields["ordered_at"], f"regexp_extract({fields['time']}, '^\\d\\d?:\\d\\d.*')"
        is_bare_date = rf"{day} SIMILAR TO '[^:]*\d[-/. ][^:]*[-/. ]\d+'"
        fields["ordered_at"] = f"if({is_bare_date}, trim(concat({day}, ' ', {clock})), {day})"
    _require_columns(table, fields)
    has_totals = settings.prices == "line_total" if settings.prices else "line_total" in fields
    fields["price"] = fields.get("unit_price") or fields.get("line_total", "NULL")

    vital = [places[field] for field in _VITAL if field in places]
    is_short = f"c{max(vital, default=0)} IS NULL"
    heading = " AND ".join(f"c{at} = {quoted(table.header[at])}" for at in places.values())
    texts = ", ".join(f"{fields.get(name, 'NULL')} AS {name}" for name in _TEXTS)
    # A guest is customer 0.
    customer = f"nullif(({fields.get('customer', 'NULL')})::VARCHAR, '0')"
    shopper, keys = "NULL", []
    if secret and "customer" in places:
        shopper = _customer_key(fields["customer"], plain(table.header[places["customer"]]))
        keys = [hashing_key(secret)] * shopper.count("$1")
    # An order's row has room for more lines than it uses.
    is_used = "item_id, name" if layout.line_columns else "order_id, item_id, name, quantity, price"
    try:
        reading.database.execute(
            f"""
            INSERT INTO raw FROM (
                SELECT {number}, row, CASE WHEN torn <> 0 THEN torn ELSE -({is_short})::INT END AS torn,
                    coalesce({heading}, false),
                    CASE WHEN {customer} IS NOT NULL THEN md5_number_lower(lower({customer})) END,
                    {shopper}, {texts}
                FROM ({table.query})
            ) WHERE torn > 0 OR coalesce({is_used}) IS NOT NULL
        """,
            keys,
        )
    except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
        # DuckDB's message quotes the row, which may hold an address.
        hint = "; a quote may be left open" if table.separator else ""
        raise CartfillError(f"{table.name} is damaged, and cannot be read{hint}") from error
    columns = {field: table.header[place].strip() for field, place in places.items()}
    if columns.get("time") == columns.get("ordered_at"):
        columns.pop("time", None)
    return Loaded(number, table, layout, columns, has_totals)


def _with_options(fields: dict[str, str]) -> str:
    """SQL for a name such as "Tee - Navy / M"."""
    name, colour = fields["name"], fields.get("colour", "NULL")
    option = f"nullif(nullif({fields['option']}, 'Regular'), 'Default Title')"
    both = f"concat_ws(' / ', if(contains({option}, {colour}), NULL, {colour}), {option})"
    return f"if(NOT suffix({name}, ' ' || {option}), {name} || ' - ' || {both}, {name})"


def _customer_key(cell: str, heading: str) -> str:
    """SQL for `customer_key`. A name is no identity, as two people may share it."""
    if heading.endswith("name") and "user" not in heading:
        return "NULL"
    name = rf"regexp_replace(lower({cell}), '^(\d+)\.0$', '\1')"
    is_id = f"{name} NOT IN {tuple(sorted(NOBODY))} AND NOT contains({name}, ' ')"
    if not re.search("id$|no$|nr$|num|mail|user|code|ref|编号", heading):
        is_id += f" AND regexp_matches({name}, '[0-9@]')"
    return (
        f"CASE WHEN {is_id} THEN ('0x' || sha256($1 || sha256({name}))[:{KEY_DIGITS}])::BIGINT END"
    )


def _numbered_fields(layout: OrderLayout, header: list[str]) -> dict[str, str]:
    """SQL that turns an order's numbered columns into one row for each line."""
    if not (layout.numbered and layout.line_columns):
        return {}
    lines: dict[str, dict[str, str]] = {}
    for place, heading in enumerate(header):
        if match := re.fullmatch(layout.numbered, plain(heading)):
            lines.setdefault(match[1], {})[match[2]] = cell(place)

    def value(cells: dict[str, str], key: str) -> str:
        if "" not in cells:
            return cells.get(key, "NULL")
        pattern = rf"(?si)(?:^|\|){key}:(.*?)(?:\|\w+:|$)"
        return f"nullif(trim(regexp_extract({cells['']}, {quoted(pattern)}, 1)), '')"

    def values(keys: list[str]) -> str:
        each = (", ".join(value(cells, key) for key in keys) for cells in lines.values())
        return f"unnest([{', '.join(f'coalesce({options})::VARCHAR' for options in each)}])"

    return {field: values(keys.split()) for field, keys in layout.line_columns.columns.items()}


def _packed_fields(layout: OrderLayout, fields: dict[str, str]) -> dict[str, str]:
    """SQL that turns the one cell of an order's lines into one row for each."""
    if not (layout.packed and layout.line_columns):
        return {}
    marked = f"regexp_replace({fields['lines']}, {quoted(layout.packed)}, chr(31) || '\\1', 'g')"
    line = f"unnest(string_split({marked}, chr(31)))"
    return {
        field: f"nullif(trim(regexp_extract({line}, {quoted(pattern)}, 1, 's')), '')"
        for field, pattern in layout.line_columns.columns.items()
    }


def _require_columns(table: Table, fields: dict[str, str]) -> None:
    if "order_id" not in fields and not {"customer", "ordered_at"} <= fields.keys():
        missing, other = "order_id", 'for one basket a line, set orders.format = "baskets"'
    elif not {"item_id", "name"} & fields.keys():
        missing, other = "item_id", "the export needs a row for each item of an order"
    else:
        return
    raise CartfillError(
        f"{table.name} has no {missing} column; name yours in orders.columns.{missing} ({other})"
    )

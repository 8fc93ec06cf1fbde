"""Columns that may not hold what their headings say."""

import time
from collections.abc import Iterator, Sequence

from duckdb import DuckDBPyConnection

from cartfill.domain.layouts import plain
from cartfill.domain.orders import CLOCK_SLACK
from cartfill.errors import CartfillError
from cartfill.settings.reading import OrderSettings
from cartfill_training.ingest.orders.loading import Loaded

_ITEMS_FOR_PROOF = 5
_ORDERS_SAMPLED = 200_000


def _by_kind(sources: Sequence[Loaded]) -> list[list[Loaded]]:
    kinds: dict[object, list[Loaded]] = {}
    for source in sources:
        kinds.setdefault(source.kind, []).append(source)
    return list(kinds.values())


def forget_customer_names(database: DuckDBPyConnection, sources: Sequence[Loaded]) -> Iterator[str]:
    """A column called just "name" that never changes within an order is the customer's."""
    for files in _by_kind(sources):
        heading, numbers = files[0].columns.get("name", ""), [file.number for file in files]
        if plain(heading) not in ("name", "title", "description"):
            continue
        query = f"""
            SELECT avg((names = 1)::INT) FROM (
                SELECT count(DISTINCT name) AS names FROM lines
                WHERE list_contains(?, source) AND row <= {_ORDERS_SAMPLED}
                GROUP BY key HAVING count(DISTINCT item) > 1 AND names > 0
            ) HAVING count(*) > 1"""
        for (share,) in database.execute(query, [numbers]).fetchall():
            if share > 0.8:
                change = """UPDATE lines SET name = NULL, reason = if(is_named, 'broken', reason)
                    WHERE list_contains(?, source)"""
                database.execute(change, [numbers])
                yield f'{files[0].table.name}: "{heading}" describes orders, not items, and is ignored'


def refuse_order_totals(
    database: DuckDBPyConnection, sources: Sequence[Loaded], settings: OrderSettings
) -> None:
    """An amount that is the same on all lines of an order, but not for an item, is the order's."""
    for files in (
        [] if {"unit_price", "line_total"} & settings.columns.keys() else _by_kind(sources)
    ):
        if files[0].layout.name != "plain" or not files[0].has_totals:
            continue
        query = f"""
            WITH sample AS (FROM lines WHERE reason IS NULL AND price > 0 AND ordered > 0
                AND list_contains(?, source) AND row <= {_ORDERS_SAMPLED})
            SELECT avg(is_flat::INT) > 0.9 AND (SELECT count(DISTINCT price) FROM sample) > 1 AND (
                SELECT avg(varies::INT) > 0.5 FROM (
                    SELECT count(DISTINCT price / ordered) > 1 AS varies FROM sample
                    GROUP BY item HAVING count(*) > 1))
            FROM (
                SELECT min(price) = max(price) AS is_flat FROM sample
                GROUP BY key HAVING count(DISTINCT item) > 1
            ) HAVING count(*) > 1"""
        if (True,) in database.execute(query, [[file.number for file in files]]).fetchall():
            raise CartfillError(
                f'{files[0].table.name}: "{files[0].columns["line_total"]}" is each order\'s total,'
                ' not a line\'s; name the price in orders.columns.unit_price, or set line_total = "" there'
            )


def check_prices(
    database: DuckDBPyConnection, sources: Sequence[Loaded], settings: OrderSettings
) -> Iterator[str]:
    """A line total grows with the quantity, and a unit price does not. Corrects `has_totals`."""
    for files in [] if settings.prices else _by_kind(sources):
        if files[0].layout.name != "plain":
            continue
        query = """
            SELECT count(*) FILTER (slope > 0.6), count(*) FILTER (slope < 0.3) FROM (
                SELECT regr_slope(ln(price), ln(ordered)) AS slope FROM lines
                WHERE reason IS NULL AND price > 0 AND ordered > 0 AND list_contains(?, source)
                GROUP BY item HAVING max(ordered) >= 1.5 * min(ordered)
            )"""
        ((totals, units),) = database.execute(query, [[file.number for file in files]]).fetchall()
        agree, differ = (totals, units) if files[0].has_totals else (units, totals)
        if differ <= agree:
            continue
        seems, value = (
            ("unit prices", "unit") if files[0].has_totals else ("line totals", "line_total")
        )
        start = f"{files[0].table.name}: the prices look like {seems}"
        if differ >= max(_ITEMS_FOR_PROOF, 4 * agree):
            for file in files:
                file.has_totals = not file.has_totals
            yield f"{start}, and are read as such; orders.prices settles it"
        else:
            yield f'{start}; if they are, set orders.prices = "{value}"'


def note_gaps(database: DuckDBPyConnection, sources: Sequence[Loaded]) -> Iterator[str]:
    query = """SELECT source, count(*) FILTER (is_named), count(*), count(price) FROM lines
        WHERE reason IS NULL AND source >= 0 GROUP BY source ORDER BY source"""
    for number, named, total, priced in database.execute(query).fetchall():
        name = sources[number].table.name
        if "order_id" not in sources[number].columns:
            yield f"{name} has no order ids, so a customer's day counts as one order"
        if (note := sources[number].layout.note) and priced:
            used = (
                sources[number].columns.get("unit_price") or sources[number].columns["line_total"]
            )
            yield f'{name}: {note}; "{used}" is read, and orders.columns.unit_price names another'
        if named:
            yield f"{name}: {named:,} of {total:,} lines have no SKU, so their names are the ids"
        if 0 < priced < total:
            yield f"{name}: {total - priced:,} of {total:,} lines have no price"


def correct_future_dates(database: DuckDBPyConnection) -> Iterator[str]:
    """Ages count from the newest order, so one from next year would age all the others."""
    latest = time.time() + CLOCK_SLACK
    query = "SELECT max(seconds) FILTER (seconds <= $1), count(DISTINCT key) FILTER (seconds > $1) FROM lines"
    ((newest, count),) = database.execute(query, [latest]).fetchall()
    if count and newest:
        database.execute("UPDATE lines SET seconds = ? WHERE seconds > ?", [newest, latest])
        yield f"orders dated in the future count as being of the last other order's time: {count:,}"

"""Reading orders, from the sources to the sales."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from duckdb import DuckDBPyConnection

from cartfill.domain.catalog import DerivedItem
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.settings import Settings
from cartfill_training.database import scratch_database
from cartfill_training.ingest.orders import cleaning, data_checks
from cartfill_training.ingest.orders.arrays import derive_items, read_history
from cartfill_training.ingest.orders.layouts import ORDER_LAYOUTS
from cartfill_training.ingest.orders.loading import RAW_TABLE, Loaded, load
from cartfill_training.ingest.orders.parsing import parse_lines
from cartfill_training.ingest.orders.summary import count_dropped, summarise
from cartfill_training.ingest.orders.values import read_values
from cartfill_training.ingest.tables.layout import likeness
from cartfill_training.ingest.tables.sources import Source, open_tables
from cartfill_training.ingest.tables.table import Reading
from cartfill_training.interactions import Interactions
from cartfill_training.progress import log, stage


@dataclass(frozen=True)
class Orders:
    history: Interactions
    items: list[DerivedItem]
    currency: Currency
    dropped: dict[str, int]


def read_orders(sources: Sequence[Source], settings: Settings) -> Orders:
    with stage("Reading the orders"), _cleaned(sources, settings) as (database, _, currency, _):
        history = read_history(database)
        items = list(derive_items(database, history, settings.catalog.retire_below))
        dropped = count_dropped(database)
    counts = len(history), len(items), sum(dropped.values())
    log.info("Read {:,} orders of {:,} items; {:,} lines were no sales".format(*counts))
    return Orders(history, items, currency, dropped)


def inspect_orders(sources: Sequence[Source], settings: Settings) -> dict[str, Any]:
    with _cleaned(sources, settings) as (database, loaded, currency, warnings):
        return summarise(database, loaded, currency) | {"warnings": warnings}


@contextmanager
def _cleaned(
    sources: Sequence[Source], settings: Settings
) -> Iterator[tuple[DuckDBPyConnection, list[Loaded], Currency, list[str]]]:
    options = settings.orders
    with scratch_database(settings) as (database, folder):
        recognise = partial(likeness, ORDER_LAYOUTS, options.columns)
        tables = open_tables(sources, Reading(database, folder, options, "orders", recognise))
        database.execute(RAW_TABLE)
        loaded = [load(database, number, table, options) for number, table in enumerate(tables)]
        database.execute("SET preserve_insertion_order = false")
        read_values(database, loaded, options)
        warnings = parse_lines(database, loaded, options)
        warnings += data_checks.forget_customer_names(database, loaded)
        cleaning.drop_by_status(database)
        cleaning.drop_superseded(database, loaded)
        cleaning.drop_non_products(database, options)
        cleaning.drop_returns(database)
        currency = Currency.of(cleaning.settle_currency(database, settings))
        warnings += data_checks.check_prices(database, loaded, options)
        warnings += data_checks.note_gaps(database, loaded)
        for warning in warnings:
            log.warning("%s", warning)
        _create_sales(database, loaded)
        yield database, loaded, currency, warnings


def _create_sales(database: DuckDBPyConnection, loaded: list[Loaded]) -> None:
    has_totals = f"source IN {(-1, -2, *(source.number for source in loaded if source.has_totals))}"
    database.execute(f"""
        CREATE VIEW sales AS SELECT source, row, key, item, seconds, quantity,
            CASE WHEN {has_totals} THEN try_cast(price / ordered AS DECIMAL(18, 6)) ELSE price END AS unit_price,
            CASE WHEN NOT {has_totals} THEN (price::DECIMAL(38, 6) * quantity)::DECIMAL(38, 6)
                WHEN quantity = ordered THEN price ELSE (price / ordered * quantity)::DECIMAL(38, 6) END AS amount
        FROM lines WHERE reason IS NULL
    """)
    if not database.execute("SELECT 1 FROM sales LIMIT 1").fetchall():
        dropped = ", ".join(
            f"{count:,} {reason}" for reason, count in count_dropped(database).items()
        )
        names = ", ".join(source.table.name for source in loaded[:3])
        raise CartfillError(f"{names} holds no sales: {dropped or 'it is empty below the header'}")

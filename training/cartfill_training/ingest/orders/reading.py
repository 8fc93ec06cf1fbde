"""Reading orders, from the sources to the sales."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from cartfill.domain.catalog import DerivedItem
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.settings import Settings
from cartfill.settings.reading import OrderSettings
from cartfill.store.customers import Identities
from cartfill_training.database import scratch_database
from cartfill_training.ingest.orders import cleaning, currencies, data_checks
from cartfill_training.ingest.orders.arrays import derive_items, read_history
from cartfill_training.ingest.orders.known import Known, add_stored_orders
from cartfill_training.ingest.orders.layouts import ORDER_LAYOUTS, ORDER_LOG
from cartfill_training.ingest.orders.loading import RAW_TABLE, Loaded, load
from cartfill_training.ingest.orders.order_log import join_log, open_log
from cartfill_training.ingest.orders.parsing import parse_lines
from cartfill_training.ingest.orders.summary import count_dropped, summarise
from cartfill_training.ingest.orders.values import read_values
from cartfill_training.ingest.tables.layout import likeness
from cartfill_training.ingest.tables.sources import NoFilesError, Source, open_tables
from cartfill_training.ingest.tables.table import Reading, Table
from cartfill_training.interactions import Interactions
from cartfill_training.products.names import with_variants
from cartfill_training.progress import log, stage

_AS_LOGGED = OrderSettings(prices="unit")


@dataclass(frozen=True)
class Orders:
    history: Interactions
    items: list[DerivedItem]
    currency: Currency
    dropped: dict[str, int]
    reading: dict[str, str]
    """For the manifest."""
    log_position: int
    identities: Identities
    charges: list[str]
    """The ids of what was sold, but is no product."""


class _Cleaned(NamedTuple):
    database: DuckDBPyConnection
    loaded: list[Loaded]
    currency: Currency
    warnings: list[str]
    conventions: dict[str, str]


def read_orders(
    sources: Sequence[Source], settings: Settings, known: Known | None = None
) -> Orders:
    known = known or Known()
    position = known.log.position() if known.log else 0
    with stage("Reading the orders"), _cleaned(sources, settings, known) as cleaned:
        history = read_history(cleaned.database).identified(known.identities)
        items = with_variants(
            list(derive_items(cleaned.database, history, settings.catalog.retire_below)),
            are_stated=any("option" in source.columns for source in cleaned.loaded),
        )
        dropped = count_dropped(cleaned.database)
        charges = cleaned.database.execute(
            "SELECT item FROM items WHERE verdict = 'not_a_product'"
        ).fetchall()
    counts = len(history), len(items), sum(dropped.values())
    log.info("Read {:,} orders of {:,} items; {:,} lines were no sales".format(*counts))
    options = settings.orders.model_dump(exclude={"database_url"}, exclude_defaults=True)
    digest = sha256(json.dumps(options, default=sorted, sort_keys=True).encode()).hexdigest()
    reading = cleaned.conventions | {"settings": digest[:16]}
    return Orders(
        history,
        items,
        cleaned.currency,
        dropped,
        reading,
        position,
        known.identities,
        [it for (it,) in charges],
    )


def no_orders(currency: Currency, known: Known) -> Orders:
    position = known.log.position() if known.log else 0
    return Orders(Interactions.none(), [], currency, {}, {}, position, known.identities, [])


def inspect_orders(sources: Sequence[Source], settings: Settings) -> dict[str, Any]:
    with _cleaned(sources, settings, Known()) as (database, loaded, currency, warnings, _):
        return summarise(database, loaded, currency) | {"warnings": warnings}


@contextmanager
def _cleaned(sources: Sequence[Source], settings: Settings, known: Known) -> Iterator[_Cleaned]:
    options = settings.orders
    with scratch_database(settings) as (database, folder):
        recognise = partial(likeness, ORDER_LAYOUTS, options.columns)
        reading = Reading(database, folder, options, "orders", recognise)
        database.execute(RAW_TABLE)
        has_log = bool(known.log and known.log.position())
        tables = enumerate(_tables(sources, reading, has_log))
        secret = settings.customers.plain_secret
        loaded = [load(reading, number, table, options, secret) for number, table in tables]
        files = list(loaded)
        if logged := known.log and open_log(known.log, reading):
            loaded.append(load(reading, len(files), logged, _AS_LOGGED, None))
        if not loaded:
            raise NoFilesError(
                "there are no orders: name an export or a --catalog, or run `cartfill connect`"
            )
        database.execute("SET preserve_insertion_order = false")
        conventions = read_values(database, loaded, options, known.conventions)
        warnings = parse_lines(database, loaded, options, known.item_of_variant)
        warnings += data_checks.forget_customer_names(database, files)
        warnings += data_checks.correct_future_dates(database)
        cleaning.drop_by_status(database)
        add_stored_orders(database, known, Currency.of(settings.currency))
        cleaning.tell_basket_files_apart(database, files)
        if logged:
            join_log(database, loaded)
        cleaning.drop_superseded(database, files)
        cleaning.drop_non_products(database, options)
        cleaning.drop_returns(database)
        currency = Currency.of(currencies.settle(database, settings, known))
        data_checks.refuse_order_totals(database, files, options)
        warnings += data_checks.check_prices(database, files, options)
        warnings += data_checks.note_gaps(database, loaded)
        warnings += currencies.convert(database, currency.code, settings)
        for warning in warnings:
            log.warning("%s", warning)
        _create_sales(database, loaded)
        yield _Cleaned(database, loaded, currency, warnings, conventions)


def _tables(sources: Sequence[Source], reading: Reading, has_log: bool) -> Iterator[Table]:
    for source in sources:
        try:
            yield from open_tables([source], reading)
        except NoFilesError as error:
            if not has_log:
                raise
            log.warning("%s", error)


def _create_sales(database: DuckDBPyConnection, loaded: list[Loaded]) -> None:
    has_totals = f"source IN {(-1, -2, *(source.number for source in loaded if source.has_totals))}"
    database.execute(f"""
        CREATE VIEW sales AS SELECT source, row, key, shopper, item, seconds, quantity,
            CASE WHEN is_converted THEN NULL WHEN {has_totals} THEN try_cast(price / ordered AS DECIMAL(18, 6))
                ELSE price END AS unit_price,
            CASE WHEN NOT {has_totals} THEN (price::DECIMAL(38, 6) * quantity)::DECIMAL(38, 6)
                WHEN quantity = ordered THEN price ELSE (price / ordered * quantity)::DECIMAL(38, 6) END AS amount
        FROM lines WHERE reason IS NULL
    """)
    if not database.execute("SELECT 1 FROM sales LIMIT 1").fetchall():
        dropped = ", ".join(
            f"{count:,} {reason}" for reason, count in count_dropped(database).items()
        )
        names = ", ".join(source.table.name for source in loaded[:3])
        fault = NoFilesError if all(it.layout is ORDER_LOG for it in loaded) else CartfillError
        raise fault(f"{names} holds no sales: {dropped or 'it is empty below the header'}")

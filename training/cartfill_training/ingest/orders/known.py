"""What a store already knows when orders are read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.store.customers import Identities
from cartfill.store.orders import OrderLog
from cartfill_training.interactions import Interactions

STORED = -3
"""The `source` of the lines that come from a model."""


@dataclass(frozen=True)
class Known:
    conventions: Mapping[str, str] = field(default_factory=dict)
    """How earlier files wrote dates and numbers, for a file that proves neither."""
    item_of_variant: Mapping[str, str] = field(default_factory=dict)
    orders: Interactions | None = None
    """A model's orders, for the new ones to join under the same rules as in a retraining."""
    prices: Mapping[str, Decimal | None] = field(default_factory=dict)
    log: OrderLog | None = None
    identities: Identities = field(default_factory=Identities)
    currency: str | None = None
    """The one to keep to, where the orders have several and the settings name none."""
    only_currency: str | None = None
    """Set to read just one market's orders."""


def add_stored_orders(database: DuckDBPyConnection, known: Known, currency: Currency) -> None:
    if not (orders := known.orders):
        return
    ((lines, dated),) = database.execute("SELECT count(*), count(seconds) FROM lines").fetchall()
    if lines and bool(dated) != orders.is_dated:
        raise CartfillError("only one of the model's orders and the new ones have dates; retrain")
    owners = np.repeat(np.arange(len(orders)), orders.sizes)
    # An amount of 1 stands for an unknown one, unless the item's price explains it.
    prices = np.array([float(known.prices.get(item_id) or 0) for item_id in orders.item_ids])
    is_unknown = (orders.spent == 1) & ~np.isclose(prices[orders.items] * orders.quantities, 1)
    columns = {
        "row": owners,
        "key": orders.keys[owners],
        "item": pa.DictionaryArray.from_arrays(orders.items, orders.item_ids),
        "seconds": (orders.days * 86_400).round()[owners],
        "shopper": orders.customers[owners] if len(orders.customers) else np.zeros_like(owners),
        "units": orders.quantities,
        "unit_price": np.where(is_unknown, 0, orders.spent / orders.quantities.astype(float)),
    }
    database.register("stored", pa.table(columns))
    database.execute(f"""
        INSERT INTO lines BY NAME
        SELECT {STORED} AS source, row, key, item, false AS is_named, nullif(seconds, 0) AS seconds,
            nullif(round(unit_price, {currency.digits}), 0) AS price, units AS ordered,
            units AS quantity, 1 AS size, nullif(shopper, 0) AS shopper
        FROM stored
    """)

"""From the view `sales` to a history, and to what the orders tell about each item."""

from collections.abc import Iterator

import numpy as np
from duckdb import DuckDBPyConnection

from cartfill.domain.catalog import LONGEST_TEXT, DerivedItem
from cartfill_training.interactions import Interactions

_DAY = 86_400
_PRICE_HALF_LIFE_DAYS = 10
_SHORTEST_SILENCE_DAYS = 14


def read_history(database: DuckDBPyConnection) -> Interactions:
    """An order with no date, in a log that has dates, counts as the oldest."""
    database.execute("""
        CREATE TABLE orders AS
        SELECT key, seconds, shopper, row_number() OVER (ORDER BY seconds NULLS FIRST, place, key) - 1 AS number
        FROM (
            SELECT key, min(seconds) AS seconds, max(shopper) AS shopper,
                min(source * (1::BIGINT << 40) + row) AS place
            FROM sales GROUP BY key
        );
        CREATE TABLE item_rows AS
        SELECT item, (row_number() OVER (ORDER BY item) - 1)::INTEGER AS item_row FROM sales GROUP BY item;
        CREATE TABLE numbered AS
        SELECT number, item_row, quantity, unit_price, amount
        FROM sales JOIN orders USING (key) JOIN item_rows USING (item)
    """)
    orders = database.execute(f"""
        SELECT key, coalesce(seconds, (SELECT min(seconds) FROM orders), 0) / {_DAY} AS days,
            coalesce(shopper, 0) AS shopper
        FROM orders ORDER BY number
    """).fetchnumpy()
    item_ids = [
        item
        for (item,) in database.execute("SELECT item FROM item_rows ORDER BY item_row").fetchall()
    ]
    ((most,),) = database.execute("SELECT count(*) FROM numbered").fetchall()
    columns = [np.empty(most, kind) for kind in (np.int32, np.float32, np.float32)]
    sizes, filled = np.zeros(len(orders["key"]) + 1, np.int64), 0
    batches = database.sql("""
        SELECT number, item_row, sum(quantity)::FLOAT, coalesce(sum(amount), 1)::FLOAT
        FROM numbered GROUP BY number, item_row ORDER BY number, item_row
    """).to_arrow_reader()
    for batch in batches:
        numbers, *parts = (column.to_numpy() for column in batch.columns)
        sizes[numbers[0] + 1 : numbers[-1] + 2] += np.bincount(numbers - numbers[0])
        for column, part in zip(columns, parts, strict=True):
            column[filled : filled + len(part)] = part
        filled += len(numbers)
    items, quantities, spent = (column[:filled] for column in columns)
    days, keys = np.asarray(orders["days"], np.float64), np.asarray(orders["key"])
    customers = np.asarray(orders["shopper"], np.int64)
    return Interactions(item_ids, np.cumsum(sizes), items, quantities, spent, days, keys, customers)


def derive_items(
    database: DuckDBPyConnection, history: Interactions, retire_below: float
) -> Iterator[DerivedItem]:
    """Each sale votes for its unit price: more the later it was, and the fewer its units."""
    day = f"coalesce(seconds, 0) / {_DAY}" if history.is_dated else f"365 * number / {len(history)}"
    rows = database.execute(f"""
        WITH priced AS NOT MATERIALIZED (
            SELECT item_row, unit_price, quantity::DOUBLE AS quantity, {day} AS day
            FROM numbered JOIN orders USING (number) WHERE unit_price > 0
        ), votes AS (
            SELECT item_row, unit_price, max(day) AS last,
                sum(0.5 ** ((newest - day) / {_PRICE_HALF_LIFE_DAYS}) / greatest(quantity, 1) ** 3)::FLOAT AS votes
            FROM priced JOIN (SELECT item_row, max(day) AS newest FROM priced GROUP BY ALL) USING (item_row)
            GROUP BY ALL
        )
        SELECT item, price, name[:{LONGEST_TEXT}], category[:{LONGEST_TEXT}]
        FROM item_rows LEFT JOIN items USING (item) LEFT JOIN (
            SELECT item_row, arg_max(unit_price, (votes, last, unit_price)) AS price FROM votes GROUP BY ALL
        ) USING (item_row) ORDER BY item_row
    """).fetchall()
    retired = _chance_of_silence(history) < retire_below
    for (item_id, price, name, category), is_retired in zip(rows, retired.tolist(), strict=True):
        yield DerivedItem(item_id, price, name, category, is_retired)


def _chance_of_silence(history: Interactions) -> np.ndarray:
    """The chance of no sale since an item's last, were it still selling at its rate.

    Time is counted in orders, so a holiday retires nothing. The rate is itself uncertain: n sales
    over a span give (span / (span + silence)) ** (n - 1).
    """
    sales = history.matrix().tocsc()
    first, last = sales.indices[sales.indptr[:-1]], sales.indices[sales.indptr[1:] - 1]
    shortest = (
        (history.ages < _SHORTEST_SILENCE_DAYS).sum() if history.is_dated else len(history) // 20
    )
    span, silence = np.maximum(last - first, max(shortest, 1)), len(history) - 1 - last
    return np.where(silence < shortest, 1, (span / (span + silence)) ** (np.diff(sales.indptr) - 1))

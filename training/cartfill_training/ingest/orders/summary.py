"""What `cartfill inspect` shows: what was read, what was dropped and why."""

from collections.abc import Sequence
from typing import Any

from duckdb import DuckDBPyConnection

from cartfill.domain.money import Currency
from cartfill_training.ingest.orders.loading import Loaded

_SUSPECTS_SHOWN = 100


def count_dropped(database: DuckDBPyConnection) -> dict[str, int]:
    query = (
        "SELECT reason, sum(size) FROM lines WHERE reason IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
    )
    return dict(database.execute(query).fetchall())


def summarise(
    database: DuckDBPyConnection, sources: Sequence[Loaded], currency: Currency
) -> dict[str, Any]:
    ((orders, lines, items, revenue, first_day, last_day),) = database.execute("""
        SELECT count(DISTINCT key), count(*), count(DISTINCT item), sum(amount),
            to_timestamp(min(seconds))::DATE::VARCHAR, to_timestamp(max(seconds))::DATE::VARCHAR
        FROM sales
    """).fetchall()
    suspects = database.execute(f"""
        SELECT item, name, lines, verdict = 'suspect' FROM items WHERE verdict <> 'product'
        ORDER BY verdict, lines DESC, item LIMIT {_SUSPECTS_SHOWN}
    """).fetchall()
    statuses = database.execute(
        "SELECT text, reason FROM statuses ORDER BY text LIMIT 50"
    ).fetchall()
    return {
        "orders": orders,
        "lines": lines,
        "items": items,
        "revenue": None if revenue is None else currency.text(currency.rounded(revenue)),
        "currency": currency.code,
        "first_day": first_day,
        "last_day": last_day,
        "dropped": count_dropped(database),
        "suspects": [
            {
                "item_id": item_id,
                "name": name,
                "lines": count,
                "kept": is_kept,
                "setting": "orders.drop_items" if is_kept else "orders.keep_items",
            }
            for item_id, name, count, is_kept in suspects
        ],
        "statuses": {status: reason or "sale" for status, reason in statuses},
        "sources": [
            {"name": source.table.name, "layout": source.layout.name, "columns": source.columns}
            for source in sources
        ],
    }

"""The tables that are plain counts: item statistics, each item's orders, and category lift."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from cartfill.domain.catalog import Item
from cartfill.model import arrays as columns
from cartfill_training.graph.pairs import Graph
from cartfill_training.interactions import Interactions

_ORDERS_PER_ITEM = 400
_ORDER_HALF_LIFE = 90
_LIFT_CATEGORIES = 1000
_LIFT_ORDERS = 500_000


def count_tables(
    history: Interactions, items: Sequence[Item], graph: Graph
) -> dict[str, np.ndarray]:
    sales = history.matrix(history.quantities).tocsc()
    counts = np.diff(sales.indptr)
    kept = np.minimum(counts, _ORDERS_PER_ITEM)
    sale_starts = np.concatenate([[0], np.cumsum(kept, dtype=np.int64)])
    newest = np.repeat(sales.indptr[1:] - 1 + sale_starts[:-1], kept) - np.arange(sale_starts[-1])
    log_recency = np.log(0.5) * history.ages / _ORDER_HALF_LIFE
    weights = np.column_stack([log_recency, np.log(np.maximum(history.sizes, 1))])
    statistics = _item_facts(history, items, graph, sales)
    return {
        **history.arrays(),
        **_category_tables(history, items),
        "item_facts": statistics,
        "items_by_id": np.argsort(statistics[:, columns.ID_RANK]).astype(np.int32),
        "edge_starts": graph.starts,
        "edge_items": graph.items,
        "edge_values": graph.values,
        "basket_weights": weights.astype(np.float32),
        "sale_starts": sale_starts,
        "sale_baskets": sales.indices[newest].astype(np.int32),
    }


def _item_facts(
    history: Interactions, items: Sequence[Item], graph: Graph, quantities: sp.csc_array
) -> np.ndarray:
    statistics = np.zeros((len(items), columns.STATISTICS_COUNT), np.float32)
    bought = history.matrix().T
    counts = np.diff(quantities.indptr)
    sold = counts > 0
    statistics[:, columns.ORDERS] = counts
    statistics[:, columns.SALES] = counts / max(len(history), 1)
    for column, half_life in (
        (columns.SALES_60_DAYS, 60),
        (columns.SALES_14_DAYS, 14),
        (columns.SALES_3_DAYS, 3),
    ):
        recency = history.recency(_enough_orders(history, half_life))
        statistics[:, column] = bought @ (recency / recency.sum()).astype(np.float32)
    first, last = quantities.indptr[:-1][sold], quantities.indptr[1:][sold] - 1
    statistics[sold, columns.DAYS_SILENT] = history.ages[quantities.indices[last]]
    statistics[sold, columns.DAYS_ON_SALE] = history.ages[quantities.indices[first]]

    prices = np.array([float(item.price or 0) for item in items])
    priced = prices > 0
    if priced.any():
        statistics[priced, columns.LOG_PRICE] = np.log(prices[priced] / np.median(prices[priced]))
    log_sizes = np.log(np.maximum(history.sizes, 1), dtype=np.float32)
    # Two average orders steady the mean of a rare item.
    typical = log_sizes @ history.sizes / max(len(history.items), 1)
    statistics[:, columns.LOG_ORDER_SIZE] = (bought @ log_sizes + 2 * typical) / (counts + 2)
    units = quantities.data
    statistics[sold, columns.LOG_QUANTITY] = np.add.reduceat(np.log(units), first) / counts[sold]
    several = np.add.reduceat(units >= 2, first, dtype=np.int64)
    statistics[sold, columns.SEVERAL_SHARE] = several / (counts[sold] + 2)
    for row in np.flatnonzero(sold)[several >= 2]:
        statistics[row, columns.MOST_UNITS] = _most_units(
            units[slice(*quantities.indptr[row : row + 2])]
        )

    # A typical degree in the divisor keeps one order of a rare item from looking like a rule.
    for column, degrees in zip(
        (columns.DEGREE, columns.RECENT_DEGREE), graph.degrees.T, strict=True
    ):
        typical = np.median(degrees[degrees > 0]) if degrees.any() else 1
        statistics[:, column] = degrees + typical
    by_id = sorted(range(len(items)), key=lambda row: items[row].item_id)
    statistics[by_id, columns.ID_RANK] = np.arange(len(items))
    by_sales = np.argsort(-statistics[:, columns.SALES_14_DAYS], kind="stable")
    statistics[by_sales, columns.SALES_RANK] = np.arange(len(items))
    return statistics


def _enough_orders(history: Interactions, half_life: float) -> float:
    """In a slow shop, stretch a half-life until it covers ten orders for each of its days."""
    return history.ages[-int(half_life * 10) :].max(initial=half_life)


def _most_units(units: np.ndarray) -> float:
    """A quantity that at least two orders reached, and one in twenty."""
    place = len(units) - max(2, len(units) // 20)
    return float(np.partition(units, place)[place])


def _category_tables(history: Interactions, items: Sequence[Item]) -> dict[str, np.ndarray]:
    sizes = Counter(item.category for item in items if item.category)
    code_of = {category: code for code, (category, _) in enumerate(sizes.most_common())}
    codes = np.array([code_of.get(item.category or "", -1) for item in items], np.int32)
    rows = np.flatnonzero((codes >= 0) & (codes < _LIFT_CATEGORIES))
    shape = (len(items), max(1, min(len(sizes), _LIFT_CATEGORIES)))
    membership = sp.csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), shape=shape)
    recent = history.newest(_LIFT_ORDERS)
    baskets = recent.matrix() @ membership
    weights = 1 / np.maximum(recent.sizes - 1, 1)
    together = (baskets.T @ sp.diags_array(weights) @ baskets).toarray()
    together -= np.diag(baskets.T @ weights)
    totals = np.maximum(together.sum(axis=1), 0)
    expected = np.outer(totals, totals) / max(totals.sum(), 1e-9)
    lift = np.log((together + 1) / (expected + 1))
    return {"item_category": codes, "category_lift": lift.astype(np.float32)}

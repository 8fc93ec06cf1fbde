"""Choosing the items that are worth the ranker's time."""

import numpy as np

from cartfill.compiled import compiled
from cartfill.recommend.largest import largest
from cartfill.recommend.offer import Stock
from cartfill.recommend.tables import SALES_14_DAYS, Tables
from cartfill.recommend.tallies import (
    NAMESAKE,
    ORDERS_BROAD,
    ORDERS_COUNT,
    SUPPORTED_SUM,
    WALK_SUM,
    Scratch,
)

_LONGEST_SCAN = 20_000


@compiled
def promise(facts: np.ndarray, tallies: np.ndarray, item: int, cart_size: int) -> float:
    """A quick guess at how much the cart's owner wants an item."""
    paired = (tallies[item, SUPPORTED_SUM] + 0.02 * tallies[item, WALK_SUM]) / max(cart_size, 1)
    share = paired + 0.5 * facts[item, SALES_14_DAYS] + 0.1 * tallies[item, ORDERS_BROAD]
    return (
        share
        * np.sqrt(tallies[item, ORDERS_COUNT] + 1)
        * (1 + 4 * min(tallies[item, NAMESAKE], 1.5))
    )


@compiled
def choose(
    tables: Tables,
    scratch: Scratch,
    stock: Stock,
    found: int,
    cart_size: int,
    windows: np.ndarray,
    nearest: np.ndarray,
    barred: np.ndarray,
    taken: np.ndarray,
) -> np.ndarray:
    """For each window: its FAISS results, its best by `promise`, then its best sellers.

    `taken` is all False before and after.
    """
    facts, tallies, prices, eligible = (
        tables.item_facts,
        scratch.tallies,
        stock.prices,
        stock.eligible,
    )
    rows = np.empty(found + len(stock.favoured), np.int64)
    merits = np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        row = rows[at] = scratch.met[at] if at < found else stock.favoured[at - found]
        merits[at] = stock.trust[row] * promise(facts, tallies, stock.twins[row], cart_size)

    chosen, size = np.empty(windows[:, 2].sum(), np.int64), 0
    fitting = np.empty(len(rows), np.float32)
    for row in barred:
        taken[row] = True
    for window in range(len(windows)):
        low, high, count = windows[window, 0], windows[window, 1], windows[window, 2]
        full = size + count
        for at in range(len(rows)):
            row = rows[at]
            fits = (low <= prices[row]) & (prices[row] <= high) & eligible[row] & (not taken[row])
            fitting[at] = merits[at] if fits else -np.inf
        best = largest(fitting, count)
        for at in range(len(best)):
            best[at] = rows[best[at]]
        size = _take(stock, nearest[window], low, high, taken, chosen, size, full - count * 5 // 8)
        size = _take(stock, best, low, high, taken, chosen, size, full - count // 10)
        sellers = stock.by_sales[:_LONGEST_SCAN]
        size = _take(stock, sellers, low, high, taken, chosen, size, full)
    for row in barred:
        taken[row] = False
    for row in chosen[:size]:
        taken[row] = False
    return chosen[:size]


@compiled
def _take(
    stock: Stock,
    rows: np.ndarray,
    low: int,
    high: int,
    taken: np.ndarray,
    chosen: np.ndarray,
    size: int,
    full: int,
) -> int:
    for row in rows:
        if size >= full:
            break
        # FAISS pads its results with -1.
        if row >= 0 and low <= stock.prices[row] <= high and stock.eligible[row] and not taken[row]:
            taken[row], chosen[size] = True, row
            size += 1
    return size

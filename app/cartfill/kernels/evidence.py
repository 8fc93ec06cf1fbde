"""The reason given for a suggestion. Shoppers read it, so each is checked against the tables."""

from typing import Any

import numpy as np

from cartfill.kernels.compiling import Handle, compiled, inner_no_refcounts
from cartfill.kernels.ranking.chain import (
    PairTables,
    is_bought_together,
    name_likeness,
    orders_by_chance,
    orders_together,
)
from cartfill.model.arrays import ORDERS, SALES_RANK, Tables

EVIDENCE: tuple[Any, ...] = (
    None,
    "popular",
    "similar",
    "inferred",
    "bought_together",
    "bought_before",
)
_NONE, _POPULAR, _SIMILAR, _INFERRED, _TOGETHER, _BEFORE = range(6)
_LEAST_LIKENESS = 0.4
_LEAST_COSINE, _LEAST_WALKED_COSINE = 0.5, 0.2
_POPULAR_SHARE = 0.25


@compiled
def find_evidence(
    tables_handle: Handle,
    pairs_handle: Handle,
    categories: np.ndarray,
    proxies: np.ndarray,
    cart: np.ndarray,
    bought: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """For each row: its place in `EVIDENCE`, and the cart's row that it rests on, or -1."""
    tables, pairs = tables_handle.value, pairs_handle.value
    statistics, found = tables.item_facts, np.full((len(rows), 2), -1, np.int64)
    for at, row in enumerate(rows):
        strongest, times = 0.0, 0
        for entry in range(len(bought)):
            times += bought[entry] == row
        if times:
            found[at, 0] = _BEFORE
            continue
        for source in cart:
            if max(row, source) < len(statistics):
                orders = orders_together(pairs, source, row)
                share = orders / statistics[source, ORDERS]
                if share > strongest and is_bought_together(
                    orders, orders_by_chance(pairs, source, row)
                ):
                    strongest, found[at, 0], found[at, 1] = share, _TOGETHER, source
        if not strongest:
            found[at, 0], found[at, 1] = _weaker(tables, pairs, categories, proxies, cart, row)
    return found


@inner_no_refcounts
def _weaker(
    tables: Tables,
    pairs: PairTables,
    categories: np.ndarray,
    proxies: np.ndarray,
    cart: np.ndarray,
    row: int,
) -> tuple[int, int]:
    statistics, vectors, item = tables.item_facts, tables.sdne_vectors, proxies[row]
    most_alike, nearest = _LEAST_LIKENESS, _LEAST_COSINE
    alike_item = neighbour = category_mate = -1
    for source in cart:
        if categories[row] >= 0 and categories[row] == categories[source]:
            category_mate = source
        proxy = proxies[source]
        if min(item, proxy) < 0:
            continue
        alike, cosine = name_likeness(pairs, item, proxy), 0.0
        if alike > most_alike and (item == proxy or max(row, source) < len(statistics)):
            most_alike, alike_item = alike, source
        for axis in range(vectors.shape[1]):
            cosine += vectors[item, axis] * vectors[proxy, axis]
        if cosine >= _LEAST_WALKED_COSINE:
            for entry in range(tables.walk_starts[proxy], tables.walk_starts[proxy + 1]):
                if tables.walk_items[entry] == item:
                    cosine = max(cosine, _LEAST_COSINE) + tables.walk_shares[entry]
        if cosine > nearest:
            # Where the orders had every chance to show the pair and did not, they outweigh a guess.
            expected = orders_by_chance(pairs, item, proxy)
            if expected < 3 or orders_together(pairs, item, proxy) > expected:
                nearest, neighbour = cosine, source
    if alike_item >= 0:
        return _SIMILAR, alike_item
    if neighbour >= 0:
        return _INFERRED, neighbour
    if category_mate >= 0:
        return _SIMILAR, category_mate
    is_popular = row < len(statistics) and statistics[row, SALES_RANK] < max(
        len(statistics) * _POPULAR_SHARE, 10
    )
    return _POPULAR if is_popular and statistics[row, ORDERS] else _NONE, -1

"""The reason given for a suggestion. Shoppers read it, so each is checked against the tables."""

import numpy as np

from cartfill.compiled import compiled, inner
from cartfill.model.arrays import EDGE_ORDERS, ORDERS, SALES_RANK, Tables
from cartfill.recommend.schemas import Evidence

EVIDENCE: tuple[Evidence | None, ...] = (None, "popular", "similar", "inferred", "bought_together")
_NONE, _POPULAR, _SIMILAR, _INFERRED, _TOGETHER = range(5)
_FEWEST_ORDERS = 3
_LEAST_LIKENESS = 0.4
_LEAST_COSINE = 0.5
_POPULAR_SHARE = 0.25


@inner
def orders_together(
    starts: np.ndarray, items: np.ndarray, values: np.ndarray, first: int, second: int
) -> float:
    """0 when pruning kept the edge at neither end."""
    for source, target in ((first, second), (second, first)):
        low, high = starts[source], starts[source + 1]
        while low < high:
            middle = (low + high) // 2
            if items[middle] < target:
                low = middle + 1
            else:
                high = middle
        if low < starts[source + 1] and items[low] == target:
            return float(values[low, EDGE_ORDERS])
    return 0.0


@compiled
def find_evidence(
    tables: Tables, categories: np.ndarray, proxies: np.ndarray, cart: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """For each row: its place in `EVIDENCE`, and the cart's row that it rests on, or -1."""
    facts, found = tables.item_facts, np.full((len(rows), 2), -1, np.int64)
    starts, items, values = tables.edge_starts, tables.edge_items, tables.edge_values
    for at, row in enumerate(rows):
        strongest = 0.0
        for source in cart:
            if max(row, source) < len(facts):
                orders = orders_together(starts, items, values, source, row)
                if orders >= _FEWEST_ORDERS and orders / facts[source, ORDERS] > strongest:
                    strongest = orders / facts[source, ORDERS]
                    found[at, 0], found[at, 1] = _TOGETHER, source
        if not strongest:
            found[at, 0], found[at, 1] = _weaker_evidence(tables, categories, proxies, cart, row)
    return found


@inner
def _weaker_evidence(
    tables: Tables, categories: np.ndarray, proxies: np.ndarray, cart: np.ndarray, row: int
) -> tuple[int, int]:
    facts, vectors, item = tables.item_facts, tables.sdne_vectors, proxies[row]
    starts, words, weights = tables.word_starts, tables.word_ids, tables.word_weights
    most_alike, nearest = _LEAST_LIKENESS, _LEAST_COSINE
    alike_item = neighbour = category_mate = -1
    is_embedded = False
    for source in cart:
        if categories[row] >= 0 and categories[row] == categories[source]:
            category_mate = source
        proxy = proxies[source]
        if min(item, proxy) < 0:
            continue
        alike = cosine = 0.0
        for ours in range(starts[item], starts[item + 1]):
            for theirs in range(starts[proxy], starts[proxy + 1]):
                alike += weights[ours] * weights[theirs] * (words[ours] == words[theirs])
        if alike > most_alike and (item == proxy or max(row, source) < len(facts)):
            most_alike, alike_item = alike, source
        for axis in range(vectors.shape[1]):
            cosine += vectors[item, axis] * vectors[proxy, axis]
        is_embedded |= cosine != 0
        for entry in range(tables.walk_starts[proxy], tables.walk_starts[proxy + 1]):
            if tables.walk_items[entry] == item:
                cosine = max(cosine, _LEAST_COSINE) + tables.walk_shares[entry]
        if cosine > nearest:
            nearest, neighbour = cosine, source
    if alike_item >= 0:
        return _SIMILAR, alike_item
    if neighbour >= 0:
        return _INFERRED, neighbour
    if category_mate >= 0:
        return _SIMILAR, category_mate
    if row < len(facts) and facts[row, SALES_RANK] < max(len(facts) * _POPULAR_SHARE, 10):
        return _POPULAR, -1
    return _INFERRED if is_embedded else _NONE, -1

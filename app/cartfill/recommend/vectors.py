"""The cart's vector, and the items nearest to it inside a price window."""

from math import ceil

import faiss
import numpy as np

from cartfill.compiled import compiled
from cartfill.recommend.offer import Offer, Window
from cartfill.recommend.tables import CartEncoder
from cartfill.store.model import Model

# A clustered index is searched until about this many vectors inside the window are scored.
_VECTORS_PER_SEARCH = 11_000


@compiled
def cart_query(encoder: CartEncoder, cart: np.ndarray) -> np.ndarray:
    """The cart step's forward pass. The last axis is 1, and meets each item's bias."""
    vectors, hidden, output = encoder
    size = vectors.shape[1]
    pooled = np.zeros(size + 2, np.float32)
    for item in cart:
        for axis in range(size):
            pooled[axis] += vectors[item, axis] / np.sqrt(len(cart))
    pooled[size], pooled[size + 1] = np.log(max(len(cart), 1)), 1
    query = pooled[: size + 1].copy()
    query[size] = 1
    for unit in range(len(hidden)):
        state = np.float32(0)
        for axis in range(size + 2):
            state += hidden[unit, axis] * pooled[axis]
        if state > 0:
            for axis in range(size):
                query[axis] += state * output[unit, axis]
    return query


class VectorSearch:
    """The index holds items by rising price, so a window is a range of ids and needs no filter.

    Items whose price has moved since training are scored one by one.
    """

    def __init__(self, model: Model, offer: Offer) -> None:
        self._index, self._vectors = model.index, model.arrays["target_vectors"]
        self._rows = np.append(model.arrays["index_rows"], -1)
        self._prices = model.arrays["index_prices"]
        self._lists = getattr(model.index, "nlist", 0)
        trained_prices = offer.stock.prices.copy()
        trained_prices[self._rows[:-1]] = self._prices
        self._moved = offer.by_price[trained_prices[offer.by_price] != offer.sorted_prices]
        self._moved_prices = offer.stock.prices[self._moved]
        self._offer = offer

    def nearest(self, query: np.ndarray, window: Window, count: int) -> np.ndarray:
        """`count` rows, best first, padded with -1. Some may be out of stock."""
        low, high, _ = window
        start, stop = self._prices.searchsorted((low, high + 1)).tolist()
        rows = self._rows[self._search(query, start, stop, count)]
        if not len(self._moved):
            return rows
        prices = self._moved_prices
        moved = self._moved[prices.searchsorted(low) : prices.searchsorted(high + 1)]
        return self._merged(query, rows, moved, window)

    def _search(self, query: np.ndarray, start: int, stop: int, count: int) -> np.ndarray:
        if start >= stop:
            return np.full(count, -1)
        # The limit on threads holds only for the thread that sets it.
        faiss.omp_set_num_threads(1)
        selector = (
            faiss.IDSelectorRange(start, stop, True) if stop - start < len(self._prices) else None
        )
        if self._lists:
            share = _VECTORS_PER_SEARCH / (stop - start)
            probes = min(self._lists, ceil(self._lists * share))
            options = faiss.SearchParametersIVF(sel=selector, nprobe=probes)
        else:
            options = selector and faiss.SearchParameters(sel=selector)
        return self._index.search(query[None], count, params=options)[1][0]

    def _merged(
        self, query: np.ndarray, rows: np.ndarray, moved: np.ndarray, window: Window
    ) -> np.ndarray:
        if len(moved) > _VECTORS_PER_SEARCH:
            ranks = self._offer.sales_rank[moved]
            moved = moved[np.argpartition(ranks, _VECTORS_PER_SEARCH)[:_VECTORS_PER_SEARCH]]
        prices = self._offer.stock.prices[rows]
        still_inside = rows[(rows >= 0) & (window.low <= prices) & (prices <= window.high)]
        both = np.concatenate([still_inside, moved])
        best = both[np.argsort(-(self._vectors[both] @ query))[: len(rows)]]
        return np.concatenate([best, np.full(len(rows) - len(best), -1)])

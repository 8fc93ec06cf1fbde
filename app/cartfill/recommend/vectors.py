"""The cart's vector, and the items nearest to it inside a price window."""

from math import ceil

import faiss
import numpy as np

from cartfill.compiled import compiled
from cartfill.recommend.largest import largest
from cartfill.recommend.offer import Offer, Window
from cartfill.recommend.tables import CartEncoder
from cartfill.store.model import Model

# How many of the best by their codes are scored exactly.
_SHORTLIST = 800
# Of more repriced items than this in a window, the best sellers are scored.
_MOST_MOVED = 11_000


def band_width(items: int, bands: int) -> int:
    """The ids in each price band but the last. Stored indexes were filled by this rule."""
    return ceil(items / bands)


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


@compiled
def _best(vectors: np.ndarray, query: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """The `count` best of `rows` by exact score, padded with -1."""
    scores = np.empty(len(rows), np.float32)
    for at, row in enumerate(rows):
        score = np.float32(0)
        for axis in range(len(query)):
            score += vectors[row, axis] * query[axis]
        scores[at] = score
    best, places = np.full(count, -1), largest(scores, count)
    best[: len(places)] = rows[places]
    return best


class VectorSearch:
    """The index holds items by rising price, so a window is a range of ids and needs no filter.

    Items whose price has moved since training are scored one by one.
    """

    def __init__(self, model: Model, offer: Offer) -> None:
        self._index, self._vectors = model.index, model.arrays["target_vectors"]
        self._rows = np.append(model.arrays["index_rows"], -1)
        self._prices = model.arrays["index_prices"]
        self._axes = model.arrays.get("index_axes")
        trained_prices = offer.stock.prices.copy()
        trained_prices[self._rows[:-1]] = self._prices
        self._moved = offer.by_price[trained_prices[offer.by_price] != offer.sorted_prices]
        self._moved_prices = offer.stock.prices[self._moved]
        self._offer = offer

    def nearest(self, query: np.ndarray, window: Window, count: int) -> np.ndarray:
        """`count` rows, best first, padded with -1. Some may be out of stock."""
        low, high, _ = window
        start, stop = self._prices.searchsorted((low, high + 1)).tolist()
        # The limit on threads holds only for the thread that sets it.
        faiss.omp_set_num_threads(1)
        search = self._search_flat if self._axes is None else self._search_bands
        rows = search(query, start, stop, count) if start < stop else np.full(count, -1)
        if not len(self._moved):
            return rows
        prices = self._moved_prices
        moved = self._moved[prices.searchsorted(low) : prices.searchsorted(high + 1)]
        return self._merged(query, rows, moved, window)

    def _search_flat(self, query: np.ndarray, start: int, stop: int, count: int) -> np.ndarray:
        selector = (
            faiss.IDSelectorRange(start, stop, True) if stop - start < len(self._prices) else None
        )
        options = selector and faiss.SearchParameters(sel=selector)
        return self._rows[self._index.search(query[None], count, params=options)[1][0]]

    def _search_bands(self, query: np.ndarray, start: int, stop: int, count: int) -> np.ndarray:
        """Codes shortlist the bands wholly inside the window. Its two ends are scored in full."""
        bands = self._index.nlist
        width = band_width(len(self._prices), bands)
        first, last = ceil(start / width), stop // width
        if (last - first) * width <= _SHORTLIST:
            return _best(self._vectors, query, self._rows[start:stop], count)
        probed, offsets = np.full((1, bands), -1), np.zeros((1, bands), np.float32)
        probed[0, : last - first] = np.arange(first, last)
        _, ids = self._index.search_preassigned(
            query[None] @ self._axes, _SHORTLIST, probed, offsets
        )
        ends = self._rows[start : first * width], self._rows[last * width : stop]
        return _best(
            self._vectors, query, np.concatenate([self._rows[ids[ids >= 0]], *ends]), count
        )

    def _merged(
        self, query: np.ndarray, rows: np.ndarray, moved: np.ndarray, window: Window
    ) -> np.ndarray:
        if len(moved) > _MOST_MOVED:
            ranks = self._offer.sales_rank[moved]
            moved = moved[np.argpartition(ranks, _MOST_MOVED)[:_MOST_MOVED]]
        prices = self._offer.stock.prices[rows]
        still_inside = rows[(rows >= 0) & (window.low <= prices) & (prices <= window.high)]
        return _best(self._vectors, query, np.concatenate([still_inside, moved]), len(rows))

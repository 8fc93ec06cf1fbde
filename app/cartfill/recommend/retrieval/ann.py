"""Approximate nearest neighbours of the cart's vector, inside a price window."""

from functools import lru_cache
from math import ceil

import faiss
import numpy as np
from faiss import swig_ptr

from cartfill.kernels.retrieval.exact import best_by_vector
from cartfill.model.arrays import PriceOrder, gather
from cartfill.model.folder import Model
from cartfill.recommend.inventory.eligible import ANY_PRICE, NO_PRICE, EligibleItems
from cartfill.recommend.retrieval.quotas import Window

# How many of the best by their codes are scored exactly.
_SHORTLIST = 800
# Of more repriced items than this in a window, the best sellers are scored.
_MOST_MOVED = 11_000


def band_width(items: int, bands: int) -> int:
    """The ids in each price band but the last. Stored indexes were filled by this rule."""
    return ceil(items / bands)


@lru_cache(maxsize=4096)
def _only_ids(start: int, stop: int) -> faiss.SearchParameters:
    return faiss.SearchParameters(sel=faiss.IDSelectorRange(start, stop, True))


class AnnSearch:
    """The index holds items by rising price, so a window is a range of ids and needs no filter.

    Items whose price has moved since training are scored one by one.
    """

    def __init__(self, model: Model, eligible: EligibleItems) -> None:
        self._index, self._vectors = model.index, model.arrays["target_vectors"]
        rows, self._prices, self._axes = gather(PriceOrder, model.arrays)
        self._rows = np.append(rows, -1)
        trained_prices = eligible.arrays.prices.copy()
        trained_prices[self._rows[:-1]] = self._prices
        has_moved = (trained_prices != eligible.arrays.prices) & (eligible.arrays.proxies >= 0)
        self._moved = eligible.by_price[has_moved[eligible.by_price]].astype(np.int64)
        self._moved_prices = eligible.arrays.prices[self._moved]
        self._eligible, self._width = eligible, model.index.d

    def nearest(self, query: np.ndarray, window: Window, count: int) -> np.ndarray:
        """`count` rows, best first, padded with -1. Some may be out of stock."""
        low, high, _ = window
        start, stop = 0, len(self._prices)
        if (low, high) != (NO_PRICE, ANY_PRICE):
            start, stop = self._prices.searchsorted((low, high + 1)).tolist()
        # The limit on threads holds only for the thread that sets it.
        faiss.omp_set_num_threads(1)
        search = self._search_bands if self._axes.size else self._search_flat
        rows = search(query, start, stop, count) if start < stop else np.full(count, -1)
        if not len(self._moved):
            return rows
        prices = self._moved_prices
        moved = self._moved[prices.searchsorted(low) : prices.searchsorted(high + 1)]
        return self._merged(query, rows, moved, window)

    def _search_flat(self, query: np.ndarray, start: int, stop: int, count: int) -> np.ndarray:
        options = _only_ids(start, stop) if stop - start < len(self._prices) else None
        scores, ids = np.empty(count, np.float32), np.empty(count, np.int64)
        padded = np.zeros(self._width, np.float32)
        padded[: len(query)] = query
        # FAISS's own signature, because its wrapper takes a quarter as long as the search.
        self._index.search_c(1, swig_ptr(padded), count, swig_ptr(scores), swig_ptr(ids), options)
        return self._rows.take(ids)

    def _search_bands(self, query: np.ndarray, start: int, stop: int, count: int) -> np.ndarray:
        """Codes shortlist the bands wholly inside the window. Its two ends are scored in full."""
        bands = self._index.nlist
        width = band_width(len(self._prices), bands)
        first, last = ceil(start / width), stop // width
        if (last - first) * width <= _SHORTLIST:
            return best_by_vector(self._vectors, query, self._rows[start:stop], count)
        probed, offsets = np.full((1, bands), -1), np.zeros((1, bands), np.float32)
        probed[0, : last - first] = np.arange(first, last)
        _, ids = self._index.search_preassigned(
            query[None] @ self._axes, _SHORTLIST, probed, offsets
        )
        ends = self._rows[start : first * width], self._rows[last * width : stop]
        return best_by_vector(
            self._vectors, query, np.concatenate([self._rows[ids[ids >= 0]], *ends]), count
        )

    def _merged(
        self, query: np.ndarray, rows: np.ndarray, moved: np.ndarray, window: Window
    ) -> np.ndarray:
        if len(moved) > _MOST_MOVED:
            ranks = self._eligible.sales_rank[moved]
            moved = moved[np.argpartition(ranks, _MOST_MOVED)[:_MOST_MOVED]]
        prices = self._eligible.arrays.prices[rows]
        still_inside = rows[(rows >= 0) & (window.low <= prices) & (prices <= window.high)]
        return best_by_vector(
            self._vectors, query, np.concatenate([still_inside, moved]), len(rows)
        )

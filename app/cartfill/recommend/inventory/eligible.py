"""The eligible items: what may be suggested, and at which price."""

from bisect import bisect_left
from copy import copy

import numpy as np

from cartfill.kernels.retrieval.eligible import EligibleArrays
from cartfill.model.arrays import frozen

NO_PRICE = -1
ANY_PRICE = 2**62


class EligibleItems:
    """All but `is_eligible` is worked out regardless of stock, so that a sell-out costs little."""

    def __init__(
        self,
        prices: np.ndarray,
        is_eligible: np.ndarray,
        sales_order: np.ndarray,
        proxies: np.ndarray,
        factors: np.ndarray,
    ) -> None:
        is_favoured = (proxies != np.arange(len(proxies))) | (factors > 1)
        favoured = np.flatnonzero(is_favoured & (proxies >= 0) & (factors > 0))
        arrays = (prices, is_eligible, proxies, factors, sales_order, favoured)
        self.arrays = EligibleArrays(*map(frozen, arrays))
        self.sales_rank = np.empty_like(sales_order)
        self.sales_rank[sales_order] = np.arange(len(sales_order))
        self.by_price = sales_order[np.argsort(prices[sales_order], kind="stable")]

    def with_stock(self, is_eligible: np.ndarray) -> "EligibleItems":
        eligible = copy(self)
        eligible.arrays = self.arrays._replace(is_eligible=is_eligible)
        return eligible

    def within(self, low: int, high: int) -> np.ndarray:
        """The eligible rows in a price range, cheapest first."""
        price_of = self.arrays.prices.item
        start, stop = (bisect_left(self.by_price, end, key=price_of) for end in (low, high + 1))
        rows = self.by_price[start:stop]
        return rows[self.arrays.is_eligible[rows]]

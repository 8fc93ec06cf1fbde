"""The eligible items: what may be suggested, and at which price."""

from typing import NamedTuple

import numpy as np

from cartfill.model.arrays import frozen

NO_PRICE = -1
ANY_PRICE = 2**62


class EligibleArrays(NamedTuple):
    """Arrays over the catalog index's rows."""

    prices: np.ndarray
    is_eligible: np.ndarray
    proxies: np.ndarray
    """The trained item that stands in for a row: itself, the nearest by name, or -1."""
    factors: np.ndarray
    """The factor on a row's score: its cold-start discount, times any boost."""
    by_sales: np.ndarray
    """Eligible rows, best sellers first."""
    favoured: np.ndarray
    """Eligible rows to consider for every cart: cold-start items with a proxy, and boosted ones."""


class EligibleItems:
    def __init__(
        self,
        prices: np.ndarray,
        is_eligible: np.ndarray,
        sales_order: np.ndarray,
        proxies: np.ndarray,
        factors: np.ndarray,
    ) -> None:
        by_sales = sales_order[is_eligible[sales_order]]
        is_favoured = (proxies != np.arange(len(proxies))) | (factors > 1)
        favoured = np.flatnonzero(is_favoured & is_eligible & (proxies >= 0))
        arrays = (prices, is_eligible, proxies, factors, by_sales, favoured)
        self.arrays = EligibleArrays(*map(frozen, arrays))
        self.sales_rank = np.empty_like(sales_order)
        self.sales_rank[sales_order] = np.arange(len(sales_order))
        self.by_price = by_sales[np.argsort(prices[by_sales], kind="stable")]
        self.sorted_prices = prices[self.by_price]

    def within(self, low: int, high: int) -> np.ndarray:
        """The eligible rows in a price range, cheapest first."""
        prices = self.sorted_prices
        return self.by_price[prices.searchsorted(low) : prices.searchsorted(high + 1)]

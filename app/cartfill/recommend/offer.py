"""What may be suggested, and at which price."""

from typing import NamedTuple

import numpy as np

from cartfill.recommend.tables import frozen

NO_PRICE = -1
ANY_PRICE = 2**62


class Window(NamedTuple):
    """A range of prices, both ends included, and how many candidates to draw from it."""

    low: int
    high: int
    size: int


class Stock(NamedTuple):
    """Arrays over the trained items, then the newcomers that the catalog has gained."""

    prices: np.ndarray
    eligible: np.ndarray
    twins: np.ndarray
    """The trained item that stands in for a row: itself, the nearest by name, or -1."""
    trust: np.ndarray
    """The share of its twin's score that a row gets, times any boost."""
    by_sales: np.ndarray
    """Eligible rows, best sellers first."""
    favoured: np.ndarray
    """Eligible rows to consider for every cart: newcomers with a twin, and boosted items."""


class Offer:
    def __init__(
        self,
        prices: np.ndarray,
        eligible: np.ndarray,
        sales_order: np.ndarray,
        twins: np.ndarray,
        trust: np.ndarray,
    ) -> None:
        by_sales = sales_order[eligible[sales_order]]
        is_favoured = (twins != np.arange(len(twins))) | (trust > 1)
        favoured = np.flatnonzero(is_favoured & eligible & (twins >= 0))
        self.stock = Stock(*map(frozen, (prices, eligible, twins, trust, by_sales, favoured)))
        self.sales_rank = np.empty_like(sales_order)
        self.sales_rank[sales_order] = np.arange(len(sales_order))
        self.by_price = by_sales[np.argsort(prices[by_sales], kind="stable")]
        self.sorted_prices = prices[self.by_price]

    def within(self, low: int, high: int) -> np.ndarray:
        """The eligible rows in a price range, cheapest first."""
        prices = self.sorted_prices
        return self.by_price[prices.searchsorted(low) : prices.searchsorted(high + 1)]

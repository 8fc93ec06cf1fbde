"""The eligible items: what may be suggested, and at which price."""

from bisect import bisect_left
from copy import copy
from typing import TYPE_CHECKING

import numpy as np

from cartfill.kernels.retrieval.eligible import EligibleArrays
from cartfill.model.arrays import frozen

if TYPE_CHECKING:
    from cartfill.recommend.inventory.catalog_index import CatalogIndex
    from cartfill.recommend.inventory.variants import Variants

NO_PRICE = -1
ANY_PRICE = 2**62


class EligibleItems:
    """All but what is on offer is worked out regardless of stock, so that a sell-out costs little."""

    def __init__(
        self,
        prices: np.ndarray,
        is_offered: np.ndarray,
        index: "CatalogIndex",
        variants: "Variants",
        boosts: np.ndarray,
    ) -> None:
        sales_order, proxies = index.sales_order, variants.proxies
        factors = variants.discounts * boosts
        self.families = variants.families(prices, factors)
        """Of variants that differ in nothing that retrieval reads, one stands in for all."""
        is_favoured = (proxies != np.arange(len(proxies))) | (factors > 1)
        is_favoured &= self.families.stand_ins == np.arange(len(proxies))
        favoured = np.flatnonzero(is_favoured & (proxies >= 0) & (factors > 0))
        arrays = (
            prices,
            self.families.offered(is_offered),
            proxies,
            factors,
            sales_order,
            favoured,
        )
        self.arrays, self.is_offered = EligibleArrays(*map(frozen, arrays)), frozen(is_offered)
        self.sales_rank = np.empty_like(sales_order)
        self.sales_rank[sales_order] = np.arange(len(sales_order))
        self.by_price = sales_order[np.argsort(prices[sales_order], kind="stable")]

    def with_stock(self, is_offered: np.ndarray) -> "EligibleItems":
        eligible = copy(self)
        eligible.is_offered = frozen(is_offered)
        eligible.arrays = self.arrays._replace(
            is_eligible=frozen(self.families.offered(is_offered))
        )
        return eligible

    def within(self, low: int, high: int) -> np.ndarray:
        """The eligible rows in a price range, cheapest first."""
        price_of = self.arrays.prices.item
        start, stop = (bisect_left(self.by_price, end, key=price_of) for end in (low, high + 1))
        rows = self.by_price[start:stop]
        return rows[self.is_offered[rows]]

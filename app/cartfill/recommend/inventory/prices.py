"""The prices that one request is worked out in."""

import numpy as np

from cartfill.domain.money import Currency
from cartfill.recommend.inventory.catalog_index import CatalogIndex
from cartfill.recommend.inventory.eligible import EligibleItems


class PriceList:
    """A row's listed price, and what it counts for towards the target. -1 for no price."""

    def __init__(self, index: CatalogIndex, eligible: EligibleItems) -> None:
        self.currency: Currency = index.currency
        self._index, self._eligible = index, eligible

    def listed(self, row: int) -> int:
        return self._index.prices.item(row)

    def counted(self, rows: np.ndarray) -> np.ndarray:
        return self._eligible.arrays.prices.take(rows)

    def within(self, low: int, high: int) -> np.ndarray:
        """The eligible rows that count for an amount in a range, cheapest first."""
        return self._eligible.within(low, high)

"""The prices that one request is worked out in. A market's are converted only for the rows at hand."""

from collections.abc import Sequence
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from cartfill.domain.money import Currency
from cartfill.kernels.markets import CONVERTED, DEAREST, NOT_SOLD, market_prices
from cartfill.model.arrays import frozen
from cartfill.recommend.inventory.catalog_index import CatalogIndex
from cartfill.recommend.inventory.eligible import ANY_PRICE, NO_PRICE, EligibleItems
from cartfill.recommend.inventory.merchandising import CountedShares
from cartfill.recommend.retrieval.quotas import Window

_NO_PRICES = frozen(np.empty(0, np.int32))


def _thousandths(currency: Currency) -> int:
    """In one minor unit."""
    return 10 ** max(3 - currency.digits, 0)


class PriceList:
    """A row's listed price, and what it counts for towards the target. Negative for no price."""

    is_home = True

    def __init__(self, index: CatalogIndex, eligible: EligibleItems, median: int) -> None:
        self.currency, self.median = index.currency, median
        self._home, self._eligible = frozen(index.prices), eligible

    def listed(self, row: int) -> int:
        return self._home.item(row)

    def is_converted(self, row: int) -> bool:
        return False

    def counted(self, rows: np.ndarray) -> np.ndarray:
        return self._eligible.arrays.prices.take(rows)

    def sold_here(self, rows: np.ndarray) -> np.ndarray | None:
        """None where all are."""
        return None

    def within(self, low: int, high: int) -> np.ndarray:
        """The eligible rows that count for an amount in a range, cheapest first."""
        return self._eligible.within(low, high)

    def at_home(self, windows: Sequence[Window]) -> Sequence[Window]:
        """Where to look for these windows' candidates, in the store's own prices."""
        return windows


class OwnPrices(NamedTuple):
    """What the catalog states for one market."""

    prices: np.ndarray = _NO_PRICES
    ratios: tuple[float, ...] = ()
    """To the store's prices, between minor units: a low one, the median and a high one."""
    has_gaps: bool = True
    """Some of what it sells has to be converted."""
    has_unsold: bool = False

    def only_unsold(self) -> "OwnPrices":
        prices = np.where(self.prices == NOT_SOLD, NOT_SOLD, CONVERTED).astype(np.int32)
        return OwnPrices(frozen(prices), has_unsold=True)

    @classmethod
    def of(cls, prices: np.ndarray, home: np.ndarray, currency: Currency) -> "OwnPrices":
        home = home[: len(prices)]
        is_stated = (prices > 0) & (home > 0)
        ratios = prices[is_stated] / home[is_stated] / _thousandths(currency)
        spread = (
            tuple(np.quantile(ratios[:: len(ratios) // 2000 + 1], (0.05, 0.5, 0.95)).tolist())
            if len(ratios)
            else ()
        )
        return cls(
            frozen(prices),
            spread,
            bool(((prices == CONVERTED) & (home >= 0)).any()),
            bool((prices == NOT_SOLD).any()),
        )


class MarketPrices(PriceList):
    is_home = False

    def __init__(
        self,
        home: PriceList,
        own: OwnPrices,
        currency: Currency,
        rate: float,
        shares: CountedShares | None,
    ) -> None:
        """`rate` is between minor units."""
        self._home, self._eligible, self._own, self._shares = (
            home._home,
            home._eligible,
            own,
            shares,
        )
        self._is_foreign, self.currency, self._rate = currency != home.currency, currency, rate
        self._unit = _thousandths(currency)
        self._ratios = own.ratios + (rate,) * own.has_gaps or (rate,)
        self.median = round(home.median * (own.ratios[1] if own.ratios else rate))

    def listed(self, row: int) -> int:
        stated, home = self._stated(row), self._home.item(row)
        if stated != CONVERTED or home < 0:
            return (stated + self._unit // 2) // self._unit if stated >= 0 else NO_PRICE
        return max(int(min(home * self._rate, DEAREST) + 0.5), min(home, 1))

    def is_converted(self, row: int) -> bool:
        return self._is_foreign and self._stated(row) == CONVERTED

    def counted(self, rows: np.ndarray) -> np.ndarray:
        prices = market_prices(
            self._home, self._own.prices, self._unit, self._rate, np.asarray(rows, np.int64)
        )
        return self._shares.of(prices, rows) if self._shares else prices

    def sold_here(self, rows: np.ndarray) -> np.ndarray | None:
        return self.counted(rows) != NOT_SOLD if self._own.has_unsold else None

    def within(self, low: int, high: int) -> np.ndarray:
        rows = np.flatnonzero(self._eligible.is_offered)
        prices = self.counted(rows)
        fits = (low <= prices) & (prices <= high)
        return rows[fits][np.argsort(prices[fits], kind="stable")]

    def at_home(self, windows: Sequence[Window]) -> Sequence[Window]:
        lowest, highest = min(self._ratios), max(self._ratios)
        return [
            it
            if it.high == ANY_PRICE
            else Window(
                min(max(floor((it.low - 0.5) / highest), 1), ANY_PRICE),
                min(ceil((it.high + 0.5) / lowest), ANY_PRICE),
                it.size,
            )
            for it in windows
        ]

    def _stated(self, row: int) -> int:
        return self._own.prices.item(row) if row < len(self._own.prices) else CONVERTED

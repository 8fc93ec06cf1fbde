"""Prices in a market."""

import numpy as np

from cartfill.kernels.compiling import compiled

# In a market's own prices: it has none for this row, and it does not sell this row.
CONVERTED, NOT_SOLD = -1, -2
DEAREST = 10**15


@compiled
def market_prices(
    home: np.ndarray, own: np.ndarray, unit: int, rate: float, rows: np.ndarray
) -> np.ndarray:
    """`own` is in thousandths, `unit` of them to a minor unit. `rate` is between minor units."""
    prices = np.empty(len(rows), np.int64)
    for at, row in enumerate(rows):
        price = own[row] if row < len(own) else CONVERTED
        if price >= 0:
            price = (price + unit // 2) // unit
        elif price == CONVERTED and home[row] >= 0:
            price = max(int(min(home[row] * rate, DEAREST) + 0.5), min(home[row], 1))
        prices[at] = price
    return prices

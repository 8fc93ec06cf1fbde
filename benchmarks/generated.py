"""Generated orders: six lines each, mostly from one shelf of 100 items, with a long tail."""

import numpy as np

LINES_PER_ORDER = 6


def order_items(orders: int, items: int, random: np.random.Generator) -> np.ndarray:
    """A row of distinct items for each order."""
    shelves = (items // 100 * random.random((orders, 1)) ** 2).astype(np.int64)
    places = np.sort(95 * random.random((orders, LINES_PER_ORDER)) ** 2).astype(
        np.int64
    ) + np.arange(LINES_PER_ORDER)
    strays = random.random(places.shape) < 0.1
    return (
        np.where(strays, random.integers(items // 100, size=places.shape), shelves) * 100 + places
    )

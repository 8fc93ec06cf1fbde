"""Reading a shopper's orders from the model's arrays."""

from typing import NamedTuple

import numpy as np

from cartfill.kernels.compiling import Handle, compiled

_MOST_ORDERS, _MOST_LINES = 200, 3000


class History(NamedTuple):
    """A shopper's orders, newest first."""

    starts: np.ndarray
    items: np.ndarray
    ages: np.ndarray
    """In days."""
    shopper: int
    """Their row in the model, or -1."""
    is_fresh: bool
    """It runs up to the cart. If not, the ages count from the last order that is known."""


@compiled
def place_of_key(keys: np.ndarray, key: int) -> int:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if low < len(keys) and keys[low] == key else -1


@compiled
def orders_of(handle: Handle, customer: int) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    keys, own_starts, baskets, basket_starts, basket_items, basket_days = handle.value
    shopper = place_of_key(keys, customer)
    own = baskets[own_starts[shopper] : own_starts[shopper + 1]] if shopper >= 0 else baskets[:0]
    most = min(len(own), _MOST_ORDERS)
    starts, days = np.zeros(most + 1, np.int64), np.empty(most)
    items, count, size = np.empty(_MOST_LINES, np.int32), 0, 0
    while count < most and size < _MOST_LINES:
        start = basket_starts[own[count]]
        for entry in range(start, min(basket_starts[own[count] + 1], start + _MOST_LINES - size)):
            items[size] = basket_items[entry]
            size += 1
        days[count], starts[count + 1] = basket_days[own[count]], size
        count += 1
    return shopper, starts[: count + 1], items[:size], days[:count]

"""Looking up what a shopper has bought, as of the time of the cart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartfill.compiled import Held, compiled, hold
from cartfill.model.arrays import Shoppers, frozen, gather
from cartfill.model.folder import Model

_MOST_ORDERS, _MOST_LINES = 200, 3000
# An order log that is older than this has not been kept up, and the shopper may have ordered since.
_FRESH_DAYS = 3

NewOrder = tuple[float, Sequence[int]]
"""Its time in days since 1970, and its trained items."""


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


NO_HISTORY = History(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0), -1, False)


class HistoryLookup:
    """Reads the model's mapped arrays, so shoppers cost a worker no memory of its own."""

    def __init__(self, model: Model) -> None:
        self._shoppers = gather(Shoppers, model.arrays)
        baskets = [frozen(model.arrays[f"basket_{name}"]) for name in ("starts", "items", "days")]
        self.last_day, self._held = float(baskets[2][-1]), hold((*self._shoppers[:3], *baskets))

    def customer_of(self, key: int) -> int:
        place = _place(self._shoppers.alias_keys, key)
        return key if place < 0 else self._shoppers.alias_customers.item(place)

    def history(
        self, customer: int, now: float, since: Sequence[NewOrder] = (), is_kept_up: bool = False
    ) -> History:
        """`since` holds their orders that the model may lack."""
        shopper, order_starts, items, days = _orders(self._held, customer)
        newest = days.item(0) + 1e-5 if len(days) else 0
        if since and (added := sorted((it for it in since if it[0] > newest), reverse=True)):
            sizes = np.cumsum([0, *(len(rows) for _, rows in added)])
            order_starts = np.concatenate([sizes[:-1], order_starts + sizes[-1]])
            items = np.concatenate([*(np.array(rows, np.int32) for _, rows in added), items])
            days = np.concatenate([[day for day, _ in added], days])
        if not len(items):
            return NO_HISTORY
        last_day = max(min(self.last_day, now), days.item(0))
        is_fresh = is_kept_up or bool(now - last_day < _FRESH_DAYS)
        ages = (max(now, last_day) if is_fresh else last_day) - days
        return History(order_starts, items, ages, shopper, is_fresh)


@compiled
def _place(keys: np.ndarray, key: int) -> int:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if low < len(keys) and keys[low] == key else -1


@compiled
def _orders(held: Held, customer: int) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    keys, own_starts, baskets, basket_starts, basket_items, basket_days = held.value
    shopper = _place(keys, customer)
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

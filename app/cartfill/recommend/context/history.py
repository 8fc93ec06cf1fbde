"""Looking up what a shopper has bought, as of the time of the cart."""

from collections.abc import Sequence

import numpy as np

from cartfill.kernels.compiling import handle_of
from cartfill.kernels.history import History, orders_of, place_of_key
from cartfill.model.arrays import Shoppers, frozen, gather
from cartfill.model.folder import Model

# An order log that is older than this has not been kept up, and the shopper may have ordered since.
_FRESH_DAYS = 3

NewOrder = tuple[float, Sequence[int]]
"""Its time in days since 1970, and its trained items."""


NO_HISTORY = History(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0), -1, False)


class HistoryLookup:
    """Reads the model's mapped arrays, so shoppers cost a worker no memory of its own."""

    def __init__(self, model: Model) -> None:
        self._shoppers = gather(Shoppers, model.arrays)
        baskets = [frozen(model.arrays[f"basket_{name}"]) for name in ("starts", "items", "days")]
        self.last_day, self._handle = (
            float(baskets[2][-1:].sum()),
            handle_of((*self._shoppers[:3], *baskets)),
        )

    def customer_of(self, key: int) -> int:
        place = place_of_key(self._shoppers.alias_keys, key)
        return key if place < 0 else self._shoppers.alias_customers.item(place)

    def history(
        self, customer: int, now: float, since: Sequence[NewOrder] = (), is_kept_up: bool = False
    ) -> History:
        """`since` holds their orders that the model may lack."""
        shopper, order_starts, items, days = orders_of(self._handle, customer)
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

"""The sales that a model learns from, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from zlib import crc32

import numpy as np
import orjson
import scipy.sparse as sp

from cartfill.domain.customers import GUEST
from cartfill.model.folder import Model
from cartfill.store.customers import Identities

NOBODY = np.empty(0, np.int64)


@dataclass(frozen=True)
class Interactions:
    """Orders, oldest first. An order holds an item once."""

    item_ids: list[str]
    starts: np.ndarray
    items: np.ndarray
    quantities: np.ndarray
    spent: np.ndarray
    """A line's amount in major units, or 1 where unknown. A weight, never used as money."""
    days: np.ndarray
    """Each order's time in days since 1970. All 0 in a log with no dates."""
    keys: np.ndarray
    """A 64-bit hash of each order's id."""
    customers: np.ndarray = field(default_factory=lambda: NOBODY)
    """Each order's customer as a keyed hash, or 0. Empty where no order has one."""

    def __len__(self) -> int:
        return len(self.days)

    @property
    def is_dated(self) -> bool:
        return bool(self.days.any())

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def ages(self) -> np.ndarray:
        """Days before the newest order, never before the clock."""
        return self.days.max(initial=0) - self.days

    def recency(self, half_life: float) -> np.ndarray:
        return 0.5 ** (self.ages / half_life)

    def basket(self, order: int) -> np.ndarray:
        return self.items[self.starts[order] : self.starts[order + 1]]

    def matrix(self, values: np.ndarray | None = None) -> sp.csr_array:
        """Orders by items, holding 1 or a value for each line."""
        values = np.ones(len(self.items), np.float32) if values is None else values
        starts = self.starts.astype(np.int32) if self.starts[-1] < 2**31 else self.starts
        return sp.csr_array((values, self.items, starts), shape=(len(self), len(self.item_ids)))

    def select(self, orders: np.ndarray) -> "Interactions":
        """The given orders, with the same item rows."""
        sizes = self.sizes[orders]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        lines = np.arange(starts[-1]) + np.repeat(self.starts[orders] - starts[:-1], sizes)
        columns = (self.items[lines], self.quantities[lines], self.spent[lines])
        return Interactions(self.item_ids, starts, *columns, *self._of_orders(orders))

    def span(self, start: int, stop: int) -> "Interactions":
        """Consecutive orders, without copying their lines."""
        starts = self.starts[start : stop + 1]
        lines = slice(starts[0], starts[-1])
        columns = (self.items[lines], self.quantities[lines], self.spent[lines])
        orders = self._of_orders(slice(start, stop))
        return Interactions(self.item_ids, starts - starts[0], *columns, *orders)

    def _of_orders(self, orders: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        customers = self.customers[orders] if len(self.customers) else NOBODY
        return self.days[orders], self.keys[orders], customers

    def customer(self, order: int) -> int:
        return self.customers.item(order) if len(self.customers) else GUEST

    def identified(self, identities: Identities) -> "Interactions":
        """With each alias replaced by its customer, and the erased as guests."""
        keys, places = np.unique(self.customers, return_inverse=True)
        known = (identities.of_alias.get(key, key) for key in keys.tolist())
        kept = np.array([GUEST if key in identities.erased else key for key in known], np.int64)
        return replace(self, customers=kept[places] if kept.any() else NOBODY)

    def split(self, is_later: np.ndarray) -> tuple["Interactions", "Interactions"]:
        """Orders to learn from, and later ones to be judged on, both on the items of the first."""
        earlier, later = (self._marked(marks) for marks in (~is_later, is_later))
        earlier = earlier.without_unsold()
        return earlier, later.on_items(earlier.item_ids)

    def split_newest(self, share: float) -> tuple["Interactions", "Interactions"]:
        return self.split(np.arange(len(self)) >= int(len(self) * (1 - share)))

    def _marked(self, marks: np.ndarray) -> "Interactions":
        orders = np.flatnonzero(marks)
        is_run = len(orders) and orders[-1] - orders[0] + 1 == len(orders)
        return self.span(orders[0], orders[-1] + 1) if is_run else self.select(orders)

    def newest(self, count: int) -> "Interactions":
        return self.span(max(0, len(self) - count), len(self))

    def on_items(self, item_ids: Sequence[str]) -> "Interactions":
        """Renumbered to `item_ids`. Lines of other items are left out."""
        row_of = {item_id: row for row, item_id in enumerate(item_ids)}
        rows = np.array([row_of.get(item_id, -1) for item_id in self.item_ids], np.int32)
        items = rows[self.items]
        kept = items >= 0
        return replace(
            self,
            item_ids=list(item_ids),
            starts=np.concatenate([[0], np.cumsum(kept)])[self.starts],
            items=items[kept],
            quantities=self.quantities[kept],
            spent=self.spent[kept],
        )

    def merged(self) -> "Interactions":
        """With an order's lines of one item added up."""
        keys = np.repeat(np.arange(len(self)), self.sizes) * len(self.item_ids) + self.items
        keys, places = np.unique(keys, return_inverse=True)
        orders, items = np.divmod(keys, len(self.item_ids))
        quantities, spent = (
            np.zeros(len(keys), np.float32),
            np.bincount(places, self.spent, len(keys)),
        )
        # Two variants are not two units of either.
        np.maximum.at(quantities, places, self.quantities)
        return replace(
            self,
            starts=orders.searchsorted(np.arange(len(self) + 1)),
            items=items.astype(np.int32),
            quantities=quantities,
            spent=spent.astype(np.float32),
        )

    def without_unsold(self) -> "Interactions":
        return self.on_items([self.item_ids[row] for row in np.unique(self.items)])

    def digest(self) -> int:
        """Equal for two logs of the same sales, however their orders and items are numbered."""
        names = np.array([crc32(item_id.encode()) for item_id in self.item_ids], np.uint64)
        orders = self.keys + (self.days * 86_400).round().astype(np.uint64)
        orders += self.customers.view(np.uint64) if len(self.customers) else np.uint64(0)
        lines = (names[self.items] << np.uint64(32)) + self.quantities.view(np.uint32)
        lines += np.repeat(orders, self.sizes)
        # Mixed, so that moving an item from one order to another changes the sum.
        lines *= np.uint64(0x9E3779B97F4A7C15)
        return int((lines ^ (lines >> np.uint64(29))).sum())

    def summary(self) -> dict[str, int | str | None]:
        first, last = (
            (
                datetime.fromtimestamp(round(days * 86_400), UTC).isoformat()
                for days in self.days[[0, -1]]
            )
            if self.is_dated
            else (None, None)
        )
        counts = {
            "orders": len(self),
            "lines": len(self.items),
            "items": int(np.count_nonzero(np.bincount(self.items))),
        }
        return {**counts, "first_order_at": first, "last_order_at": last}

    def arrays(self) -> Mapping[str, np.ndarray]:
        return {f"basket_{name}": getattr(self, name) for name in (*_STORED, "customers")}

    def variant_arrays(self) -> Mapping[str, np.ndarray]:
        """The lines as they were sold, for a model whose baskets hold products."""
        ids = np.frombuffer(orjson.dumps(self.item_ids), np.uint8)
        return {f"sold_{name}": getattr(self, name) for name in _STORED[:4]} | {"sold_ids": ids}

    @classmethod
    def of_model(cls, model: Model) -> "Interactions":
        """The orders that it learnt from, as they were sold."""
        arrays = model.arrays
        ids = orjson.loads(arrays["sold_ids"].tobytes()) if "sold_ids" in arrays else model.item_ids
        columns = [arrays.get(f"sold_{name}", arrays[f"basket_{name}"]) for name in _STORED]
        return cls(ids, *[*columns, arrays.get("basket_customers", NOBODY)])

    @classmethod
    def none(cls) -> "Interactions":
        lines = np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0, np.float32)
        return cls([], np.zeros(1, np.int64), *lines, np.empty(0), np.empty(0, np.uint64))


_STORED = ("starts", "items", "quantities", "spent", "days", "keys")

"""The catalog at one revision, lined up with a model's rows."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from cartfill.catalog import Item
from cartfill.money import Currency
from cartfill.recommend.offer import NO_PRICE, Offer
from cartfill.recommend.tables import SALES_RANK, Tables, gather
from cartfill.recommend.words import hashed, nearest_by_words, weighed
from cartfill.store.model import Model

# An item that never sold borrows the score of the trained item most like it, but only in part.
_TRUST_IN_TWIN = 0.3
_TRUST_IN_STRANGER = 1e-6
_LEAST_LIKENESS = 0.15


class Shelf:
    """Never changed once it is in use: `updated` gives a new one."""

    def __init__(self, model: Model, currency: Currency) -> None:
        self.model, self.currency = model, currency
        self.tables = gather(Tables, model.arrays)
        self.trained = size = len(model.item_ids)
        self.items = [Item(item_id) for item_id in model.item_ids]
        self.row_of = {item_id: row for row, item_id in enumerate(model.item_ids)}
        self.prices = np.full(size, NO_PRICE)
        self.available = np.zeros(size, bool)
        self.categories = np.full(size, -1)
        self.groups = np.full(size, -1)
        self.twins = np.arange(size)
        self.trust = np.ones(size, np.float32)
        self.code_of: dict[str, int] = {}
        """A number for each category and group id."""
        self.sales_order = np.argsort(self.tables.item_facts[:, SALES_RANK], kind="stable")

    def updated(self, changed: Sequence[Item]) -> "Shelf":
        shelf = copy(self)
        added = [item for item in changed if item.item_id not in self.row_of]
        shelf.items = self.items + added
        if added:
            first = len(self.items)
            shelf.row_of = self.row_of | {item.item_id: first + at for at, item in enumerate(added)}
            shelf.sales_order = np.append(self.sales_order, np.arange(first, len(shelf.items)))
        for name in ("prices", "available", "categories", "groups", "twins", "trust"):
            setattr(shelf, name, np.pad(getattr(self, name), (0, len(added))))

        rows = np.array([shelf.row_of[item.item_id] for item in changed], np.int64)
        for row, item in zip(rows.tolist(), changed, strict=True):
            shelf.items[row] = item
        rounded = self.currency.rounded
        shelf.prices[rows] = [NO_PRICE if it.price is None else rounded(it.price) for it in changed]
        shelf.available[rows] = [item.available for item in changed]
        shelf.categories[rows] = [self._code(item.category) for item in changed]
        shelf.groups[rows] = [self._code(item.group_id) for item in changed]
        shelf._find_twins(rows[rows >= self.trained])
        return shelf

    def offer(self) -> Offer:
        """Everything available, at its price, with no rule applied."""
        return Offer(self.prices, self.available, self.sales_order, self.twins, self.trust)

    def _code(self, text: str | None) -> int:
        return -1 if text is None else self.code_of.setdefault(text, len(self.code_of))

    def _find_twins(self, rows: np.ndarray) -> None:
        starts, hashes = hashed((self.items[row].name, self.items[row].category) for row in rows)
        arrays = self.model.arrays
        ids, weights = weighed(starts, hashes, arrays["vocabulary"], arrays["vocabulary_rarity"])
        nearest, alike = nearest_by_words(self.tables, starts, ids, weights)
        is_placed = alike >= _LEAST_LIKENESS
        self.twins[rows] = np.where(is_placed, nearest, -1)
        self.trust[rows] = np.where(is_placed, alike * _TRUST_IN_TWIN, _TRUST_IN_STRANGER)

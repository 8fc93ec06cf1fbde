"""The catalog at one revision, lined up with a model's rows.

The trained items come first, then those that the catalog has gained since.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.model.arrays import SALES_RANK, Tables, gather
from cartfill.model.folder import Model
from cartfill.recommend.eligible import NO_PRICE
from cartfill.recommend.tfidf import hashed, nearest_by_words, weighed

# An item that never sold borrows part of the score of its proxy, the trained item most like it.
_PROXY_DISCOUNT = 0.3
_NO_PROXY_DISCOUNT = 1e-6
_LEAST_LIKENESS = 0.15
_NO_CAP = 10**9


class CatalogIndex:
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
        self.unit_caps = np.full(size, _NO_CAP)
        """The most units in a bundle. None of an item that needs a choice."""
        self.row_of_variant: dict[str, int] = {}
        self.proxies = np.arange(size)
        self.discounts = np.ones(size, np.float32)
        self.code_of: dict[str, int] = {}
        """A number for each category and group id."""
        self.sales_order = np.argsort(self.tables.item_facts[:, SALES_RANK], kind="stable")

    def updated(self, changed: Sequence[Item]) -> "CatalogIndex":
        index = copy(self)
        added = [item for item in changed if item.item_id not in self.row_of]
        index.items = self.items + added
        if added:
            first = len(self.items)
            index.row_of = self.row_of | {item.item_id: first + at for at, item in enumerate(added)}
            index.sales_order = np.append(self.sales_order, np.arange(first, len(index.items)))
        for name in (
            "prices",
            "available",
            "categories",
            "groups",
            "unit_caps",
            "proxies",
            "discounts",
        ):
            setattr(index, name, np.pad(getattr(self, name), (0, len(added))))

        rows = np.array([index.row_of[item.item_id] for item in changed], np.int64)
        for row, item in zip(rows.tolist(), changed, strict=True):
            index.items[row] = item
        index._match_variants([self.items[row] for row in rows if row < len(self.items)], changed)
        rounded = self.currency.rounded
        index.prices[rows] = [NO_PRICE if it.price is None else rounded(it.price) for it in changed]
        index.available[rows] = [item.available for item in changed]
        index.categories[rows] = [self._code(item.category) for item in changed]
        index.groups[rows] = [self._code(item.group_id) for item in changed]
        index.unit_caps[rows] = [
            0 if it.needs_choice else it.max_quantity or _NO_CAP for it in changed
        ]
        index._find_proxies(rows[rows >= self.trained])
        return index

    def _match_variants(self, before: Sequence[Item], after: Sequence[Item]) -> None:
        old, new = (
            {variant: self.row_of[item.item_id] for item in items for variant in item.variant_ids}
            for items in (before, after)
        )
        if old != new:
            kept = {it: row for it, row in self.row_of_variant.items() if old.get(it) != row}
            self.row_of_variant = {**kept, **new}

    def _code(self, text: str | None) -> int:
        return -1 if text is None else self.code_of.setdefault(text, len(self.code_of))

    def _find_proxies(self, rows: np.ndarray) -> None:
        starts, hashes = hashed((self.items[row].name, self.items[row].category) for row in rows)
        arrays = self.model.arrays
        ids, weights = weighed(starts, hashes, arrays["vocabulary"], arrays["vocabulary_rarity"])
        nearest, alike = nearest_by_words(self.tables, starts, ids, weights)
        is_placed = alike >= _LEAST_LIKENESS
        self.proxies[rows] = np.where(is_placed, nearest, -1)
        self.discounts[rows] = np.where(is_placed, alike * _PROXY_DISCOUNT, _NO_PROXY_DISCOUNT)

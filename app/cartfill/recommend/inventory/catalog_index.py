"""The catalog at one revision, lined up with a model's rows.

The trained items come first, then those that the catalog has gained since.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cache
from itertools import islice
from typing import Any
from zlib import crc32

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.domain.orders import LoggedLine
from cartfill.domain.rules import Label, Scope, labels_of
from cartfill.domain.sizes import SizeCounts
from cartfill.domain.spelling import Vocabulary
from cartfill.kernels.markets import CONVERTED, NOT_SOLD
from cartfill.kernels.words import nearest_by_words
from cartfill.model.arrays import SALES_RANK, Products, Tables, gather
from cartfill.model.folder import Model
from cartfill.recommend.inventory.eligible import NO_PRICE
from cartfill.recommend.inventory.packed import PackedItems, RowLookup
from cartfill.recommend.inventory.tfidf import hashed, weighed
from cartfill.recommend.schemas import Choice, SuggestedItem

# An item that never sold borrows part of the score of its proxy, the trained item most like it.
_PROXY_DISCOUNT = 0.3
_NO_PROXY_DISCOUNT = 1e-6
_LEAST_LIKENESS = 0.15
MOST_SIZES, _MOST_SIZE_CODES = 2, 5000
_NO_CAP = 10**9
_IDS_TO_SUGGEST = 3000
# Python keeps much of the memory that it once needed, so a catalog is never unpacked whole.
_ITEMS_AT_ONCE = 5000


class CatalogIndex:
    """Never changed once it is in use. `updated` gives a new one, which shares each unchanged array."""

    def __init__(self, model: Model, currency: Currency, trained_ids: Sequence[str]) -> None:
        self.model, self.currency = model, currency
        self.tables = gather(Tables, model.arrays)
        self.trained = size = len(trained_ids)
        self.items = PackedItems()
        self._is_packed = np.zeros(size, bool)
        self._rows = RowLookup().with_rows(
            {item_id: row for row, item_id in enumerate(trained_ids)}
        )
        self._variants = self._products = RowLookup()
        self.size_counts = SizeCounts.model_validate_json(
            gather(Products, model.arrays).size_counts.tobytes()
        )
        self.is_variant = np.zeros(size, bool)
        self.sizes = np.full((size, MOST_SIZES), -1, np.int16)
        """The sizes that must fit the shopper, as places in `size_codes`."""
        self.id_checksums = np.zeros(size, np.uint32)
        self.market_prices: dict[str, np.ndarray] = {}
        """By market, in thousandths of its currency's unit, since the index knows no market's currency."""
        self.prices = np.full(size, NO_PRICE)
        self.costs = np.full(size, np.nan, np.float32)
        self.available = np.zeros(size, bool)
        self.categories, self.groups = np.full((2, size), -1, np.int32)
        self.unit_caps = np.full(size, _NO_CAP, np.int32)
        """The most units in a bundle. None of an item that needs a choice."""
        self.proxies = np.arange(size, dtype=np.int32)
        self.discounts = np.ones(size, np.float32)
        self.sales_order = (
            self.tables.item_facts[:, SALES_RANK].argsort(kind="stable").astype(np.int32)
        )
        # These four only grow, so all revisions share them.
        self.size_codes = {size: code for code, size in enumerate(self.size_counts.sizes)}
        self._codes: dict[str, int] = {}
        self._label_codes: dict[frozenset[Label], int] = {frozenset(): 0}
        self._codes_with: dict[Label, list[int]] = {}
        self.labels = np.zeros(size, np.int32)
        """A number for each set of categories and tags."""
        self.entries: dict[int, SuggestedItem] = {}
        self.choices: dict[int, Choice] = {}
        self.upgrades: dict[int, list[tuple[int, bool]]] = {}
        """These three are caches of this revision's, by row."""

    @classmethod
    def of(
        cls, model: Model, currency: Currency, trained_ids: Sequence[str], catalog: Iterable[Item]
    ) -> "CatalogIndex":
        index = cls(model, currency, trained_ids).updated(catalog)
        unlisted = np.flatnonzero(~index._is_packed).tolist()
        return index.updated(Item(trained_ids[row]) for row in unlisted)

    def updated(self, changed: Iterable[Item]) -> "CatalogIndex":
        index, items = self, iter(changed)
        while batch := list(islice(items, _ITEMS_AT_ONCE)):
            index = index._with_batch(batch)
        return index

    def _with_batch(self, changed: Sequence[Item]) -> "CatalogIndex":
        index, size = copy(self), len(self.prices)
        index.entries, index.choices, index.upgrades = {}, {}, {}
        rows = self._rows.get_all([item.item_id for item in changed])
        added = np.flatnonzero(rows < 0)
        rows[added] = size + np.arange(len(added))
        index._rows = self._rows.with_rows(
            {changed[at].item_id: rows.item(at) for at in added.tolist()}
        )
        item_of_row = dict(zip(rows.tolist(), changed, strict=True))
        # Markets' prices have arrays of their own.
        slim = {row: it._replace(prices={}) if it.prices else it for row, it in item_of_row.items()}
        index.items = self.items.with_items(slim)
        index._products = self._products.with_rows(
            {
                it.product_id: row
                for row, it in item_of_row.items()
                if it.product_id
                and it.product_id != it.variant_id
                and self._products.get(it.product_id) < 0
            }
        )
        if len(added):
            index.sales_order = np.append(self.sales_order, rows[added].astype(np.int32))
        before = {
            row: self.items[row] for row in item_of_row if row < size and self._is_packed[row]
        }
        old, new = (
            {variant: row for row, item in items.items() for variant in item.variant_ids}
            for items in (before, item_of_row)
        )
        if old != new:
            lost = {
                variant: -1 for variant, row in old.items() if self._variants.get(variant) == row
            }
            index._variants = self._variants.with_rows(lost | new)

        def put(name: str, places: np.ndarray, values: Any) -> None:
            array = getattr(self, name)
            if len(added) or not np.array_equal(array[places], np.array(values, array.dtype), True):
                setattr(
                    index,
                    name,
                    array := np.concatenate(
                        [array, np.zeros((len(added), *array.shape[1:]), array.dtype)]
                    ),
                )
                array[places] = values

        rounded = self.currency.rounded
        put("_is_packed", rows, [True] * len(rows))
        put("prices", rows, [NO_PRICE if it.price is None else rounded(it.price) for it in changed])
        put("costs", rows, [np.nan if it.cost is None else rounded(it.cost) for it in changed])
        put("available", rows, [item.available for item in changed])
        put("categories", rows, [self._code(item.category) for item in changed])
        put("groups", rows, [self._code(item.group_id) for item in changed])
        put("labels", rows, [self._label_code(labels_of(it.categories, it.tags)) for it in changed])
        put(
            "unit_caps",
            rows,
            [0 if it.needs_choice else it.max_quantity or _NO_CAP for it in changed],
        )
        put("is_variant", rows, [item.is_variant for item in changed])
        put(
            "id_checksums",
            rows,
            [crc32(it.item_id.encode()) if it.is_variant else 0 for it in changed],
        )
        put(
            "sizes", rows, np.array(list(map(self._size_codes_of, changed))).reshape(-1, MOST_SIZES)
        )
        index.market_prices = self._with_market_prices(item_of_row, len(index.prices))
        untrained = rows[rows >= self.trained]
        proxies, discounts = self._proxies_of([item_of_row[row] for row in untrained.tolist()])
        put("proxies", untrained, proxies)
        put("discounts", untrained, discounts)
        return index

    def differs_only_in_stock(self, other: "CatalogIndex") -> bool:
        names = (
            "prices",
            "costs",
            "categories",
            "groups",
            "labels",
            "proxies",
            "discounts",
            "is_variant",
            "sizes",
            "market_prices",
        )
        return all(getattr(self, name) is getattr(other, name) for name in names)

    def row(self, item_id: str, variant_id: str | None = None) -> int:
        """-1 for an unknown item."""
        row = self._variants.get(variant_id) if variant_id else -1
        return self._rows.get(item_id) if row < 0 else row

    def rows(self, item_ids: Sequence[str]) -> np.ndarray:
        """Of the known ones."""
        rows = self._rows.get_all(item_ids)
        return rows[rows >= 0]

    def rows_of_lines(self, lines: Iterable[LoggedLine]) -> list[int]:
        rows = {self.row(line.item_id, line.variant_id) for line in lines}
        return sorted(rows - {-1})

    def marks(self, scope: Scope) -> np.ndarray:
        """Whether each row is in the scope."""
        codes = [code for label in scope.labels for code in self._codes_with.get(label, ())]
        marks = np.isin(self.labels, codes) if codes else np.zeros(len(self.labels), bool)
        marks[self.rows(scope.items)] = True
        return marks

    def vocabulary(self) -> Vocabulary:
        codes = set(np.flatnonzero(np.bincount(self.labels)).tolist())
        labels = {label for label, of in list(self._codes_with.items()) if not codes.isdisjoint(of)}
        best_sellers = self.sales_order[:_IDS_TO_SUGGEST].tolist()
        item_ids = cache(lambda: [self.items[row].item_id for row in best_sellers])
        return Vocabulary(lambda item_id: self.row(item_id) >= 0, item_ids, labels)

    def row_named(self, name: str) -> int:
        """A row of the item, group or platform's product that a merchant's link names, or -1."""
        number = name.removeprefix("id:")
        rows = (self._rows.get(name), self._products.get(number), self._variants.get(number))
        in_group = (
            np.flatnonzero(self.groups == self._codes[name]).tolist() if name in self._codes else []
        )
        return next((row for row in (*rows, *in_group) if row >= 0), -1)

    def _size_codes_of(self, item: Item) -> list[int]:
        sizes, codes = self.size_counts.fitting(item) if item.is_variant else (), self.size_codes
        found = [
            codes.setdefault(it, len(codes))
            for it in sizes
            if it in codes or len(codes) < _MOST_SIZE_CODES
        ]
        return [*found, -1, -1][:MOST_SIZES]

    def _with_market_prices(self, item_of_row: dict[int, Item], size: int) -> dict[str, np.ndarray]:
        named = {
            name
            for it in item_of_row.values()
            if it.prices or it.not_sold_in
            for name in (*it.prices, *it.not_sold_in)
        }
        rows, changed = list(item_of_row), {}
        for name in named.union(self.market_prices):
            old = self.market_prices.get(name, np.empty(0, np.int32))
            stated = [
                NOT_SOLD
                if name in it.not_sold_in
                else round(float(it.prices[name]) * 1000)
                if name in it.prices
                else CONVERTED
                for it in item_of_row.values()
            ]
            if len(old) < size or old[rows].tolist() != stated:
                wide = np.pad(old.astype(np.int64), (0, size - len(old)), constant_values=CONVERTED)
                wide[rows] = stated
                changed[name] = wide.astype(np.int32) if wide.max() < 2**31 else wide
        return self.market_prices | changed if changed else self.market_prices

    def _code(self, text: str | None) -> int:
        return -1 if text is None else self._codes.setdefault(text, len(self._codes))

    def _label_code(self, labels: frozenset[Label]) -> int:
        if labels not in self._label_codes:
            code = self._label_codes[labels] = len(self._label_codes)
            for label in labels:
                self._codes_with.setdefault(label, []).append(code)
        return self._label_codes[labels]

    def _proxies_of(self, items: list[Item]) -> tuple[Any, Any]:
        if not items:
            return [], []
        starts, hashes = hashed((item.name, item.category) for item in items)
        arrays = self.model.arrays
        ids, weights = weighed(starts, hashes, arrays["vocabulary"], arrays["vocabulary_rarity"])
        nearest, alike = nearest_by_words(self.tables, starts, ids, weights)
        is_placed = alike >= _LEAST_LIKENESS
        discounts = np.where(is_placed, alike * _PROXY_DISCOUNT, _NO_PROXY_DISCOUNT)
        return np.where(is_placed, nearest, -1), discounts

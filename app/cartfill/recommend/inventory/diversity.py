"""Diversity rules: which items may stand together."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from cartfill.domain.rules import Rules
from cartfill.recommend.inventory.catalog_index import CatalogIndex


class DiversityRules:
    """The rules on what may stand together in a list, a bundle or a cart."""

    def __init__(self, rules: Rules, catalog_index: CatalogIndex) -> None:
        nothing = np.full(len(catalog_index.items), -1, np.int32)
        self.per_category = rules.max_per_category or 0
        self.categories = catalog_index.categories if self.per_category else nothing
        self.groups = catalog_index.groups if rules.one_per_group else nothing
        self.is_free = not (self.per_category or rules.one_per_group)
        grouped = np.flatnonzero(self.groups >= 0)
        self._by_group = grouped[np.argsort(self.groups[grouped])]
        self._sorted_groups = self.groups[self._by_group]

    def variants_of(self, rows: list[int]) -> list[int]:
        if not len(self._by_group):
            return []
        groups = np.unique(self.groups[rows])
        starts, stops = self._sorted_groups.searchsorted([groups, groups + 1])
        spans = zip(starts, stops, strict=True)
        return [row for start, stop in spans for row in self._by_group[start:stop].tolist()]

    def first(self, rows: Iterable[int], count: int) -> list[int]:
        """The first `count` rows that may stand together."""
        kept: list[int] = []
        in_category: Counter[int] = Counter()
        groups = set()
        for row in rows:
            if len(kept) == count:
                break
            category, group = self.categories[row], self.groups[row]
            is_full = category >= 0 and in_category[category] == self.per_category
            if not is_full and (group < 0 or group not in groups):
                kept.append(row)
                in_category[category] += 1
                groups.add(group)
        return kept

    def within_caps(self, rows: np.ndarray, beside: list[int]) -> np.ndarray:
        """The rows whose category is not yet full."""
        categories, counts = np.unique(self.categories[beside], return_counts=True)
        full = categories[(counts >= self.per_category) & (categories >= 0)]
        return rows[~np.isin(self.categories[rows], full)] if len(full) else rows

"""Merchandising rules. They choose among the items that fit a gap, and so cannot break one."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from cartfill.catalog import Item
from cartfill.recommend.shelf import Shelf
from cartfill.settings.serving import RuleSettings


def favour(rules: RuleSettings, item: Item) -> float:
    """The factor on an item's score. 0 means that it is never suggested."""
    category = item.category or ""
    is_left_out = rules.include_categories and category not in rules.include_categories
    if is_left_out or item.item_id in rules.block or category in rules.exclude_categories:
        return 0
    return rules.boost.get(item.item_id, 1) * rules.boost_categories.get(category, 1)


class Variety:
    """The rules on what may stand together in a list, a bundle or a cart."""

    def __init__(self, rules: RuleSettings, shelf: Shelf) -> None:
        nothing = np.full(len(shelf.items), -1)
        self.per_category = rules.max_per_category or 0
        self.categories = shelf.categories if self.per_category else nothing
        self.groups = shelf.groups if rules.one_per_group else nothing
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

    def with_room(self, rows: np.ndarray, beside: list[int]) -> np.ndarray:
        """The rows whose category is not yet full."""
        categories, counts = np.unique(self.categories[beside], return_counts=True)
        full = categories[(counts >= self.per_category) & (categories >= 0)]
        return rows[~np.isin(self.categories[rows], full)] if len(full) else rows

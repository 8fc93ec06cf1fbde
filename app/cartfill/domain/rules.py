"""Merchandising rules. They choose among the items that fit a gap, and so cannot break one."""

from math import prod
from typing import Annotated

from pydantic import Field, PositiveInt

from cartfill.domain.catalog import Item
from cartfill.domain.section import Section

Boosts = dict[str, Annotated[float, Field(ge=0.001, le=1000)]]


class Rules(Section):
    block: frozenset[str] = frozenset()
    """Items never suggested."""
    pin: tuple[str, ...] = ()
    """Items listed first, in this order, whenever they fit the gap."""
    boost: Boosts = Field(default_factory=dict)
    """Item id to a factor on its score."""
    boost_categories: Boosts = Field(default_factory=dict)
    """Category to a factor on its items' scores."""
    include_categories: frozenset[str] = frozenset()
    """When given, only these categories are suggested."""
    exclude_categories: frozenset[str] = frozenset()
    """Categories never suggested."""
    max_per_category: PositiveInt | None = None
    """The most items of one category in a list or a bundle."""
    one_per_group: bool = False
    """One variant of a product in a list or a bundle, and none of a product in the cart."""

    def boost_of(self, item: Item) -> float:
        """The factor on an item's score. 0 means that it is never suggested."""
        categories, included = item.categories, self.include_categories
        is_left_out = included and included.isdisjoint(categories)
        is_excluded = not self.exclude_categories.isdisjoint(categories)
        if is_left_out or is_excluded or item.item_id in self.block:
            return 0
        boosts = (self.boost_categories.get(category, 1) for category in categories)
        return self.boost.get(item.item_id, 1) * prod(boosts)

"""Merchandising rules. They choose among the items that fit a gap, and so cannot break one."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, PositiveInt, model_validator

from cartfill.domain.catalog import Item
from cartfill.domain.section import Section

Factor = Annotated[float, Field(ge=0.001, le=1000)]
Boosts = dict[str, Factor]
Label = tuple[str, str]
"""`category` or `tag`, and its name in lower case."""


@lru_cache(maxsize=4096)
def labels_of(categories: tuple[str, ...], tags: tuple[str, ...]) -> frozenset[Label]:
    """An item in `Drinks > Wine` is also in `Drinks` and in `Wine`."""
    names = {part.strip() for path in categories for part in (path, *path.split(" > "))}
    labels = [("category", name) for name in names] + [("tag", tag.strip()) for tag in tags]
    return frozenset((kind, name.casefold()) for kind, name in labels)


class Scope(Section):
    """The items that any of these names. Categories and tags match in any letter case."""

    items: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.items or self.categories or self.tags)

    @staticmethod
    def of(
        items: Iterable[str] = (), categories: Iterable[str] = (), tags: Iterable[str] = ()
    ) -> "Scope":
        return Scope(
            items=(*sorted(items),), categories=(*sorted(categories),), tags=(*sorted(tags),)
        )

    @cached_property
    def labels(self) -> frozenset[Label]:
        named = [("category", it) for it in self.categories] + [("tag", it) for it in self.tags]
        return frozenset((kind, name.strip().casefold()) for kind, name in named)

    @cached_property
    def _item_ids(self) -> frozenset[str]:
        return frozenset(self.items)

    def holds(self, item: Item) -> bool:
        is_labelled = self.labels and not self.labels.isdisjoint(
            labels_of(item.categories, item.tags)
        )
        return bool(is_labelled) or item.item_id in self._item_ids


class Dated(Section):
    starts_at: AwareDatetime | None = None
    ends_at: AwareDatetime | None = None

    @model_validator(mode="after")
    def _ends_later(self) -> Self:
        if self.starts_at and self.ends_at and self.ends_at <= self.starts_at:
            raise ValueError("`ends_at` must come after `starts_at`")
        return self

    def is_active(self, now: datetime) -> bool:
        has_started = self.starts_at is None or self.starts_at <= now
        return has_started and (self.ends_at is None or now < self.ends_at)


class Rule(Scope, Dated):
    action: Literal["block", "pin", "boost"]
    factor: Factor = 2
    """Of a boost."""
    if_cart_has: Scope = Scope()
    unless_cart_has: Scope = Scope()

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not self:
            raise ValueError("a rule needs `items`, `categories` or `tags`")
        return self

    @property
    def always_holds(self) -> bool:
        return not (self.if_cart_has or self.unless_cart_has or self.starts_at or self.ends_at)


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
    margin_weight: Annotated[float, Field(ge=0, le=1)] = 0
    """From 0, the likeliest suggestion first, to 1, the highest chance times margin."""
    named: dict[str, Rule] = Field(default_factory=dict)
    """Rules with tags, dates or conditions on the cart. They have [their own page](promotions.md)."""

    def each(self) -> list[tuple[str, Rule]]:
        """All but `include_categories`, as named rules."""
        lists = [
            ("rules.block", "block", "items", sorted(self.block), 1.0),
            (
                "rules.exclude_categories",
                "block",
                "categories",
                sorted(self.exclude_categories),
                1.0,
            ),
            ("rules.pin", "pin", "items", self.pin, 1.0),
            *(("rules.boost", "boost", "items", [it], by) for it, by in self.boost.items()),
            *(
                ("rules.boost_categories", "boost", "categories", [it], by)
                for it, by in self.boost_categories.items()
            ),
        ]
        return [
            (name, Rule.model_validate({"action": action, field: names, "factor": factor}))
            for name, action, field, names, factor in lists
            if names
        ] + list(self.named.items())

"""Promotions: which items count, for how much, and what a total earns."""

from collections.abc import Mapping
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, AwareDatetime, Field, model_validator

from cartfill.domain.catalog import Item
from cartfill.domain.money import Amount, Currency
from cartfill.domain.section import Section
from cartfill.errors import CartfillError


def _positive(amount: Decimal) -> Decimal:
    if not amount:
        raise ValueError("must be more than 0")
    return amount


PositiveAmount = Annotated[Amount, AfterValidator(_positive)]


class _Scoped(Section):
    categories: frozenset[str] = frozenset()
    items: frozenset[str] = frozenset()
    exclude_categories: frozenset[str] = frozenset()
    exclude_items: frozenset[str] = frozenset()

    def covers(self, item: Item) -> bool:
        categories = item.categories
        if item.item_id in self.exclude_items or not self.exclude_categories.isdisjoint(categories):
            return False
        everything = not (self.items or self.categories)
        return (
            everything or item.item_id in self.items or not self.categories.isdisjoint(categories)
        )


class Discount(_Scoped):
    percent: Annotated[Decimal, Field(gt=0, le=100)]


class Tier(Section):
    threshold: PositiveAmount
    save: Amount | None = None
    free_shipping: bool = False
    label: str | None = None

    @model_validator(mode="after")
    def _gives_something(self) -> Self:
        if not (self.save or self.free_shipping or self.label):
            raise ValueError("a tier needs `save`, `free_shipping` or a `label` for its gift")
        return self


class Reward(NamedTuple):
    """Amounts are in minor units."""

    threshold: int
    save: int | None
    free_shipping: bool
    label: str | None


_KEYS_OF_KIND = {
    "free_shipping": ({"threshold"}, {"save", "label"}),
    "tiers": ({"tiers"}, set()),
    "repeating": ({"threshold", "save"}, {"cap", "label"}),
}


class Promotion(_Scoped):
    kind: Literal["free_shipping", "tiers", "repeating"]
    threshold: PositiveAmount | None = None
    save: PositiveAmount | None = None
    cap: PositiveAmount | None = None
    label: str | None = None
    tiers: tuple[Tier, ...] = ()
    starts_at: AwareDatetime | None = None
    ends_at: AwareDatetime | None = None
    discounts: tuple[Discount, ...] = ()
    counts: Literal["discounted", "full"] = "discounted"

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        given = {
            key for key in ("threshold", "save", "cap", "label", "tiers") if getattr(self, key)
        }
        needed, optional = _KEYS_OF_KIND[self.kind]
        if missing := sorted(needed - given):
            raise ValueError(f"a {self.kind} promotion needs `{missing[0]}`")
        if extra := sorted(given - needed - optional):
            raise ValueError(f"a {self.kind} promotion takes no `{extra[0]}`")
        for lower, higher in pairwise(self.tiers):
            if higher.threshold <= lower.threshold:
                raise ValueError("tiers must be listed by rising threshold")
            if (higher.save or 0) < (lower.save or 0):
                raise ValueError("a higher tier must not save less: `save` is the whole saving")
        steps: tuple[Tier | Self, ...] = (self,) if self.kind == "repeating" else self.tiers
        if any((step.save or 0) > (step.threshold or 0) for step in steps):
            raise ValueError("`save` must not be more than its `threshold`")
        if self.starts_at and self.ends_at and self.ends_at <= self.starts_at:
            raise ValueError("`ends_at` must come after `starts_at`")
        return self

    def check_amounts(self, currency: Currency) -> None:
        """Raises ValueError on an amount that the currency cannot express."""
        in_tiers = [amount for tier in self.tiers for amount in (tier.threshold, tier.save)]
        for amount in filter(None, [self.threshold, self.save, self.cap, *in_tiers]):
            currency.exact(amount)

    def is_active(self, now: datetime) -> bool:
        has_started = self.starts_at is None or self.starts_at <= now
        return has_started and (self.ends_at is None or now < self.ends_at)

    def pays(self, item: Item, price: int) -> int:
        """A unit's price after the first discount that covers it, rounded half up."""
        for discount in self.discounts:
            if discount.covers(item):
                discounted = price * (100 - discount.percent) / 100
                return int(discounted.to_integral_value(ROUND_HALF_UP))
        return price

    def counts_as(self, item: Item, price: int) -> int:
        """What a unit adds towards the threshold."""
        if not self.covers(item):
            return 0
        return self.pays(item, price) if self.counts == "discounted" else price

    def standing(self, total: int, currency: Currency) -> tuple[Reward | None, Reward | None]:
        """The best reward that `total` has earned, and the next one."""
        if self.kind == "repeating":
            return self._repeating(total, currency)
        earned = None
        for reward in self._rewards(currency):
            if reward.threshold > total:
                return earned, reward
            earned = reward
        return earned, None

    def _rewards(self, currency: Currency) -> list[Reward]:
        def minor(amount: Decimal | None) -> int | None:
            return None if amount is None else currency.exact(amount)

        if self.threshold:
            return [Reward(currency.exact(self.threshold), minor(self.save), True, self.label)]
        return [
            Reward(currency.exact(tier.threshold), minor(tier.save), tier.free_shipping, tier.label)
            for tier in self.tiers
        ]

    def _repeating(self, total: int, currency: Currency) -> tuple[Reward | None, Reward | None]:
        assert self.threshold and self.save
        step, save = currency.exact(self.threshold), currency.exact(self.save)
        cap = currency.exact(self.cap) if self.cap else None

        def reward(times: int) -> Reward:
            return Reward(times * step, min(times * save, cap or times * save), False, self.label)

        times = total // step
        if cap and times * save >= cap:
            return reward(-(-cap // save)), None
        return reward(times) if times else None, reward(times + 1)


def check_promotions(promotions: Mapping[str, Promotion], currency: Currency) -> None:
    for name, promotion in promotions.items():
        try:
            promotion.check_amounts(currency)
        except ValueError as error:
            raise CartfillError(f"bad setting promotions.{name}: {error}") from None

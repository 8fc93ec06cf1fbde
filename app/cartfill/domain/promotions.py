"""Promotions: which items count, for how much, and what a total earns."""

from collections.abc import Iterator, Mapping
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from cartfill.domain.catalog import Item
from cartfill.domain.markets import Market, ShopProfile
from cartfill.domain.money import Amount, Currency
from cartfill.domain.rules import Dated, Scope
from cartfill.domain.section import Section
from cartfill.errors import CartfillError, RequestError, first_fault


def _positive(amount: Decimal) -> Decimal:
    if not amount:
        raise ValueError("must be more than 0")
    return amount


PositiveAmount = Annotated[Amount, AfterValidator(_positive)]


class _Scoped(Section):
    categories: frozenset[str] = frozenset()
    items: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    exclude_categories: frozenset[str] = frozenset()
    exclude_items: frozenset[str] = frozenset()
    exclude_tags: frozenset[str] = frozenset()

    @cached_property
    def scopes(self) -> tuple[Scope, Scope]:
        """What is included, which is everything if it is empty, and what is left out."""
        return (
            Scope.of(self.items, self.categories, self.tags),
            Scope.of(self.exclude_items, self.exclude_categories, self.exclude_tags),
        )

    def covers(self, item: Item) -> bool:
        included, excluded = self.scopes
        return (not included or included.holds(item)) and not (excluded and excluded.holds(item))


class Discount(_Scoped):
    percent: Annotated[Decimal, Field(gt=0, le=100)]

    def of(self, price: int) -> int:
        return int((price * (100 - self.percent) / 100).to_integral_value(ROUND_HALF_UP))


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


class MarketTerms(Section):
    """A promotion's amounts in one market's currency."""

    threshold: PositiveAmount | None = None
    save: PositiveAmount | None = None
    cap: PositiveAmount | None = None
    tiers: tuple[Tier, ...] = ()


_KEYS_OF_KIND = {
    "free_shipping": ({"threshold"}, {"save", "label"}),
    "tiers": ({"tiers"}, set()),
    "repeating": ({"threshold", "save"}, {"cap", "label"}),
}


class Promotion(_Scoped, Dated):
    kind: Literal["free_shipping", "tiers", "repeating"]
    threshold: PositiveAmount | None = None
    save: PositiveAmount | None = None
    cap: PositiveAmount | None = None
    label: str | None = None
    tiers: tuple[Tier, ...] = ()
    discounts: tuple[Discount, ...] = ()
    counts: Literal["discounted", "full"] = "discounted"
    markets: dict[str, MarketTerms] = Field(default_factory=dict)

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
        return self

    def in_market(self, name: str, is_foreign: bool) -> "Promotion":
        """Amounts that the market does not state carry over only within the store's currency."""
        ours = self.model_dump(
            exclude={"markets", *(MarketTerms.model_fields if is_foreign else ())}
        )
        return Promotion.model_validate(ours | self.markets[name].model_dump(exclude_defaults=True))

    def check_amounts(self, currency: Currency) -> None:
        """Raises ValueError on an amount that the currency cannot express."""
        in_tiers = [amount for tier in self.tiers for amount in (tier.threshold, tier.save)]
        for amount in filter(None, [self.threshold, self.save, self.cap, *in_tiers]):
            currency.exact(amount)

    @property
    def is_scoped(self) -> bool:
        """Whether any item counts for other than its price."""
        return any(self.scopes) or bool(self.discounts and self.counts == "discounted")

    @cached_property
    def reads_items(self) -> bool:
        """Whether it treats any two items differently."""
        return any(self.scopes) or bool(self.discounts)

    def pays(self, item: Item, price: int) -> int:
        """A unit's price after the first discount that covers it, rounded half up."""
        for discount in self.discounts:
            if discount.covers(item):
                return discount.of(price)
        return price

    def counts_as(self, item: Item, price: int) -> int:
        """What a unit adds towards the threshold."""
        if not self.covers(item):
            return 0
        return self.pays(item, price) if self.counts == "discounted" else price

    def rewards_at(self, total: int, currency: Currency) -> tuple[Reward | None, Reward | None]:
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


def terms_by_market(
    promotion: Promotion, currency: Currency, markets: Mapping[str, Market]
) -> dict[str | None, Promotion]:
    """The store's own terms are under None. Raises RequestError on terms that cannot hold."""
    found: dict[str | None, Promotion] = {None: promotion}
    field = "threshold"
    try:
        promotion.check_amounts(currency)
        for name in promotion.markets.keys() & markets.keys():
            field, theirs = f"markets.{name}", Currency.of(markets[name].currency)
            found[name] = promotion.in_market(name, theirs != currency)
            found[name].check_amounts(theirs)
    except ValueError as error:
        reason = first_fault(error).reason if isinstance(error, ValidationError) else str(error)
        raise RequestError(field, reason) from None
    return found


def check_promotions(
    promotions: Mapping[str, Promotion], currency: Currency, markets: Mapping[str, Market]
) -> None:
    if markets and not currency.code:
        raise CartfillError("bad setting currency: markets need the store's own currency")
    for name, promotion in promotions.items():
        try:
            terms_by_market(promotion, currency, markets)
        except RequestError as error:
            field = "" if error.field == "threshold" else f".{error.field}"
            raise CartfillError(f"bad setting promotions.{name}{field}: {error.reason}") from None


def with_shops_terms(
    promotion: Promotion, profile: ShopProfile, markets: Mapping[str, Market]
) -> Promotion:
    """It holds in the shop's home market. Plain free shipping also has the shop's thresholds abroad."""
    terms = (
        {profile.home: MarketTerms()}
        if profile.home and profile.markets[profile.home].currency == profile.currency
        else {}
    )
    if promotion.kind == "free_shipping" and not promotion.is_scoped:
        terms = {name: MarketTerms(threshold=it) for name, it in profile.thresholds.items()} | terms
    same = {
        name: it
        for name, it in terms.items()
        if name in markets and markets[name].currency == profile.markets[name].currency
    }
    return promotion.model_copy(update={"markets": same | promotion.markets}) if same else promotion


def market_problems(
    promotions: Mapping[str, Promotion], markets: Mapping[str, Market], profile: ShopProfile
) -> Iterator[tuple[str, str]]:
    """Yields a promotion's name, and a market that is unknown or whose threshold is not the shop's."""
    for name, promotion in promotions.items():
        for market, terms in promotion.markets.items():
            typed, theirs = terms.threshold or promotion.threshold, profile.thresholds.get(market)
            if market not in markets:
                yield name, f'the market "{market}" matches nothing'
            elif promotion.kind == "free_shipping" and theirs and typed != theirs:
                yield (
                    name,
                    f'its threshold in "{market}" is {typed}, but the shop ships free from {theirs}',
                )

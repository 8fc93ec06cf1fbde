"""What an order earned, by the terms of its own time and market."""

from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from cartfill.domain.catalog import Item
from cartfill.domain.markets import Market
from cartfill.domain.money import Currency
from cartfill.domain.orders import LoggedOrder
from cartfill.domain.promotions import Promotion, terms_by_market
from cartfill.settings import Settings
from cartfill.store.catalog import Catalog
from cartfill.store.database import NoDatabaseError


class ItemLookup(dict[str, Item]):
    """It reads the catalog only once it is asked."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._is_read = catalog, False

    def of(self, item_id: str, variant_id: str | None) -> Item:
        if not self._is_read:
            self._is_read = True
            with suppress(NoDatabaseError):
                for item in self._catalog.items():
                    self.update(
                        dict.fromkeys((item.item_id, *(f"\0{it}" for it in item.variant_ids)), item)
                    )
        return self.get(f"\0{variant_id}") or self.get(item_id) or Item(item_id)


def is_same_product(one: Item, other: Item) -> bool:
    return one.item_id == other.item_id or bool(one.group_id and one.group_id == other.group_id)


class Terms(NamedTuple):
    currency: Currency
    markets: dict[str, Market]
    by_market: dict[str | None, Promotion]
    """Empty where orders are judged by the shipping that they were charged."""

    @classmethod
    def of(cls, settings: Settings, name: str | None, currency: Currency) -> "Terms":
        promotions = settings.promotions
        promotion = promotions.get(name or (min(promotions) if len(promotions) == 1 else ""))
        return cls(
            currency,
            settings.markets,
            terms_by_market(promotion, currency, settings.markets) if promotion else {},
        )

    @property
    def shipping_cost(self) -> Decimal | None:
        promotion = self.by_market.get(None)
        return promotion.save if promotion and promotion.kind == "free_shipping" else None

    def rate_of(self, order: LoggedOrder, paid_in: Currency) -> Decimal | None:
        if paid_in == self.currency:
            return Decimal(1)
        usual = (self.markets[name].rate for name in self._markets_of(order, paid_in))
        return Decimal(order.rate) if order.rate else next(filter(None, usual), None)

    def promotion_of(self, order: LoggedOrder, paid_in: Currency) -> Promotion | None:
        if paid_in == self.currency and not (order.country and self.markets):
            return self.by_market.get(None)
        return next(filter(None, map(self.by_market.get, self._markets_of(order, paid_in))), None)

    def _markets_of(self, order: LoggedOrder, paid_in: Currency) -> list[str]:
        return [
            name
            for name, market in self.markets.items()
            if market.currency == paid_in.code and order.country in (None, *market.countries)
        ]


def reward_of(
    order: LoggedOrder, promotion: Promotion | None, items: ItemLookup, currency: Currency
) -> tuple[bool, Decimal, bool]:
    """Whether it earned one, what that saved beyond its discount, and whether it shipped free."""
    charged, nothing = None if order.shipping is None else bool(Decimal(order.shipping)), Decimal(0)
    shipped_free = charged is False and not order.pickup
    if promotion is None:
        return shipped_free, nothing, shipped_free
    if not promotion.is_active(datetime.fromtimestamp(order.ordered_at, UTC)):
        return False, nothing, shipped_free
    total = 0
    for line in order.lines:
        amount = Decimal(line.unit_price or 0) * Decimal(str(line.quantity))
        total += promotion.counts_as(
            items.of(line.item_id, line.variant_id), currency.rounded(amount)
        )
    discount = currency.rounded(Decimal(order.discount or 0))
    is_shipping = promotion.kind == "free_shipping"
    # Shipping goes by the total after discounts, while a saving is itself the discount.
    earned, _ = promotion.rewards_at(max(total - discount * is_shipping, 0), currency)
    if earned is None:
        return False, nothing, shipped_free
    saving = 0 if is_shipping else max((earned.save or 0) - discount, 0)
    return (
        True,
        Decimal(saving).scaleb(-currency.digits),
        shipped_free or (earned.free_shipping and not (charged or order.pickup)),
    )

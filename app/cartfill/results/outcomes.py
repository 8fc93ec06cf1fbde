"""What an experiment's visitors ordered. Money comes from the order log alone."""

from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from statistics import median
from typing import NamedTuple

import sqlalchemy as sa

from cartfill.domain.catalog import Item
from cartfill.domain.experiments import Experiment
from cartfill.domain.money import Currency
from cartfill.domain.orders import LoggedOrder
from cartfill.domain.promotions import Promotion
from cartfill.domain.statuses import reason_of_status
from cartfill.settings import Settings
from cartfill.store.activity import orders, visitors
from cartfill.store.catalog import Catalog
from cartfill.store.orders import ORDER_COLUMNS, logged_order

LOOKS = 30
"""The visitors whose windows have closed are counted in this many steps of time."""


class Purchase(NamedTuple):
    visitor: str
    variant: str
    look: int
    """`LOOKS` while the visitor's window is open."""
    revenue: int
    is_rewarded: bool
    saving: int
    """What the reward took off, beyond the discount that the revenue already lacks."""
    ships_free: bool


class Outcomes(NamedTuple):
    visitors: Counter[tuple[str, int]]
    """By variant and look."""
    purchases: list[Purchase]
    shipping_cost: int | None
    in_other_currencies: int
    without_prices: int


def is_sale(order: LoggedOrder, settings: Settings) -> bool:
    rules = settings.orders
    return not reason_of_status(order.state or "", rules.drop_statuses, rules.keep_statuses)


def read_outcomes(
    connection: sa.Connection,
    catalog: Catalog,
    experiment: Experiment,
    span: tuple[float, float],
    settings: Settings,
    currency: Currency,
) -> Outcomes:
    (start, now), window = span, experiment.window_hours * 3600
    enrolled, step = visitors.c.enrolled_at, max(now - window - start, 1) / (LOOKS - 1)
    look = sa.case(
        (enrolled + window > now, LOOKS), else_=sa.cast((enrolled - start) / step, sa.Integer)
    )
    ours = sa.select(visitors, look.label("look")).filter_by(experiment=experiment.id).subquery()
    counted = sa.select(ours.c.variant, ours.c.look, sa.func.count()).group_by(
        ours.c.variant, ours.c.look
    )
    counts = Counter({(variant, at): count for variant, at, count in connection.execute(counted)})
    # Shops give an order's time in whole seconds.
    in_window = (orders.c.ordered_at - ours.c.enrolled_at).between(-1, window)
    query = sa.select(ours.c.variant, ours.c.look, *ORDER_COLUMNS).where(
        orders.c.visitor == ours.c.visitor, in_window, orders.c.ordered_at >= start - 1
    )
    promotions = settings.promotions
    promotion = promotions.get(
        experiment.promotion or (min(promotions) if len(promotions) == 1 else "")
    )
    items, purchases, fees = _Items(catalog), [], []
    foreign = unpriced = 0
    for variant, at, *columns in connection.execute(query, execution_options={"yield_per": 2000}):
        order = logged_order(columns)
        if not is_sale(order, settings):
            continue
        if order.currency not in (None, currency.code or order.currency):
            foreign += 1
        else:
            unpriced += any(line.unit_price is None for line in order.lines)
            reward = _reward(order, promotion, items, currency)
            revenue = currency.rounded(order.revenue)
            purchases.append(Purchase(order.visitor or "", variant, at, revenue, *reward))
            fees += [fee] if (fee := Decimal(order.shipping or 0)) else []
    stated = promotion.save if promotion and promotion.kind == "free_shipping" else None
    cost = next(
        (it for it in (experiment.shipping_cost, stated) if it is not None), fees and median(fees)
    )
    return Outcomes(
        counts,
        purchases,
        currency.rounded(cost) if isinstance(cost, Decimal) else None,
        foreign,
        unpriced,
    )


class _Items(dict[str, Item]):
    """Reads the catalog only once a promotion's scope needs it."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._is_read = catalog, False

    def of(self, item_id: str, variant_id: str | None) -> Item:
        if not self._is_read:
            self._is_read = True
            for item in self._catalog.items():
                self.update(
                    dict.fromkeys((item.item_id, *(f"\0{it}" for it in item.variant_ids)), item)
                )
        return self.get(f"\0{variant_id}") or self.get(item_id) or Item(item_id)


def _reward(
    order: LoggedOrder, promotion: Promotion | None, items: _Items, currency: Currency
) -> tuple[bool, int, bool]:
    charged = None if order.shipping is None else bool(Decimal(order.shipping))
    if promotion is None:
        ships_free = charged is False and not order.pickup
        return ships_free, 0, ships_free
    if not promotion.is_active(datetime.fromtimestamp(order.ordered_at, UTC)):
        return False, 0, False
    total = 0
    for line in order.lines:
        item = (
            items.of(line.item_id, line.variant_id) if promotion.is_scoped else Item(line.item_id)
        )
        amount = Decimal(line.unit_price or 0) * Decimal(str(line.quantity))
        total += promotion.counts_as(item, currency.rounded(amount))
    discount = currency.rounded(Decimal(order.discount or 0))
    is_shipping = promotion.kind == "free_shipping"
    # Shipping goes by the total after discounts, while a saving is itself the discount.
    earned, _ = promotion.rewards_at(max(total - discount * is_shipping, 0), currency)
    if earned is None:
        return False, 0, False
    saving = 0 if is_shipping else max((earned.save or 0) - discount, 0)
    return True, saving, earned.free_shipping and not (charged or order.pickup)

"""What an experiment's visitors ordered. Money comes from the order log alone."""

from bisect import bisect_right
from collections import Counter
from decimal import Decimal
from statistics import median
from typing import Any, NamedTuple

import sqlalchemy as sa

from cartfill.domain.catalog import Item
from cartfill.domain.experiments import Experiment
from cartfill.domain.money import Currency, Money
from cartfill.domain.orders import LoggedOrder
from cartfill.domain.statuses import reason_of_status
from cartfill.results.rewards import ItemLookup, Terms, is_same_product, reward_of
from cartfill.settings import Settings
from cartfill.store import activity
from cartfill.store.activity import orders, visitors
from cartfill.store.catalog import Catalog
from cartfill.store.orders import ORDER_COLUMNS, logged_order

LOOKS = 30
"""The visitors whose windows have closed are counted in this many steps of time."""


class Cohort(NamedTuple):
    variant: str
    look: int
    """`LOOKS` while the visitors' windows are open."""
    market: str | None


class Purchase(NamedTuple):
    """Amounts are in minor units of the store's currency."""

    visitor: str
    cohort: Cohort
    first_cart: float | None
    is_taken_up: bool | None
    """None where the first reply was not recorded."""
    subtotal: int
    revenue: int
    costed: tuple[float, float]
    """Of the lines whose cost is known: their amount, and that cost."""
    is_rewarded: bool
    saving: int
    """What the reward took off, beyond the discount that the revenue already lacks."""
    ships_free: bool
    shipping_cost: int | None
    """What its shipment cost by the promotion of its time, unless the experiment says."""


class Tally(NamedTuple):
    """Of one cohort."""

    visitors: int
    with_reply: int
    with_cart: int
    cart_sum: float
    cart_squares: float


class Outcomes(NamedTuple):
    cohorts: dict[Cohort, Tally]
    purchases: list[Purchase]
    """Oldest first."""
    shipping_cost: int | None
    """For the purchases that have none of their own."""
    left_out: Counter[str]
    """The orders that are `unconverted`, and those that are partly `unpriced`."""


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
    (start, now), window, unit = span, experiment.window_hours * 3600, 10**currency.digits
    enrolled, step = visitors.c.enrolled_at, max(now - window - start, 1) / (LOOKS - 1)
    look = sa.case(
        (enrolled + window > now, LOOKS), else_=sa.cast((enrolled - start) / step, sa.Integer)
    )
    ours = sa.select(visitors, look.label("look")).filter_by(experiment=experiment.id).subquery()
    keys, cart = (ours.c.variant, ours.c.look, ours.c.market), ours.c.first_cart * unit
    counts = (sa.func.count(), sa.func.count(ours.c.leading), sa.func.count(cart))
    sums = (sa.func.coalesce(sa.func.sum(it), 0) for it in (cart, cart * cart))
    cohorts = {
        Cohort(*row[:3]): Tally(*row[3:])
        for row in connection.execute(sa.select(*keys, *counts, *sums).group_by(*keys))
    }

    past = connection.execute(activity.terms.select().order_by(activity.terms.c.at)).all()
    times, stated = (
        [at for at, _ in past[1:]],
        [Settings.model_validate(it) for _, it in past] or [settings],
    )
    terms = [Terms.of(it, experiment.promotion, currency) for it in stated]
    # Shops give an order's time in whole seconds.
    in_window = (orders.c.ordered_at - ours.c.enrolled_at).between(-1, window)
    query = sa.select(*keys, cart, ours.c.leading, *ORDER_COLUMNS).where(
        orders.c.visitor == ours.c.visitor, in_window, orders.c.ordered_at >= start - 1
    )
    items, purchases, fees, left_out = ItemLookup(catalog), [], [], Counter[str]()
    for row in connection.execute(
        query.order_by(orders.c.ordered_at), execution_options={"yield_per": 2000}
    ):
        if not is_sale(order := logged_order(row[5:]), settings):
            continue
        then = terms[bisect_right(times, order.ordered_at)]
        paid_in = Currency.of(order.currency) if order.currency and currency.code else currency
        if not (rate := then.rate_of(order, paid_in)):
            left_out["unconverted"] += 1
            continue

        def at_home(amount: Decimal, paid_in: Currency = paid_in, rate: Decimal = rate) -> int:
            return Money.of(amount, paid_in).converted(currency, 1 / rate).minor_in(currency)

        left_out["unpriced"] += any(line.unit_price is None for line in order.lines)
        is_rewarded, saving, ships_free = reward_of(
            order, then.promotion_of(order, paid_in), items, paid_in
        )
        bought = [(items.of(line.item_id, line.variant_id), line) for line in order.lines]
        costed = [
            (float(line.unit_price or 0) / float(rate), float(item.cost), line.quantity)
            for item, line in bought
            if item.cost is not None
        ]
        purchases.append(
            Purchase(
                visitor=order.visitor or "",
                cohort=Cohort(*row[:3]),
                first_cart=row[3],
                is_taken_up=row[4]
                and _is_taken_up(
                    row[4], [item for item, line in bought if line.quantity > 0], items
                ),
                subtotal=at_home(order.goods),
                revenue=at_home(order.revenue),
                costed=(
                    unit * sum(price * units for price, _, units in costed),
                    unit * sum(cost * units for _, cost, units in costed),
                ),
                is_rewarded=is_rewarded,
                saving=at_home(saving),
                ships_free=ships_free,
                shipping_cost=currency.rounded(then.shipping_cost)
                if then.shipping_cost and experiment.shipping_cost is None
                else None,
            )
        )
        fees += [fee] if (fee := at_home(Decimal(order.shipping or 0))) else []
    costs = (it for it in (experiment.shipping_cost, terms[-1].shipping_cost) if it is not None)
    cost = next(map(currency.rounded, costs), round(median(fees)) if fees else None)
    return Outcomes(cohorts, purchases, cost, left_out)


def _is_taken_up(leading: dict[str, Any], bought: list[Item], items: ItemLookup) -> bool:
    new = [item for item in bought if item.item_id not in leading["in_cart"]]
    return any(is_same_product(items.of(it, None), item) for it in leading["items"] for item in new)

"""From an experiment's outcomes to its figures, and to one plain sentence."""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from math import ceil
from typing import Any

import numpy as np

from cartfill.domain.experiments import VARIANTS, Experiment
from cartfill.domain.money import Currency
from cartfill.results.lift import (
    Arm,
    Lift,
    capped,
    is_mismatched,
    lift_of,
    visitors_needed,
    without_effect,
)
from cartfill.results.outcomes import LOOKS, Outcomes, Purchase

_SOUGHT_LIFT = 0.05
_AGAINST = {
    "nothing": "no widget",
    "progress": "the bare progress bar",
    "bestsellers": "best sellers",
}


def summarise(
    outcomes: Outcomes, experiment: Experiment, days: float, is_ended: bool, currency: Currency
) -> dict[str, Any]:
    def net(purchase: Purchase) -> int:
        return (
            purchase.revenue - purchase.saving - purchase.ships_free * (outcomes.shipping_cost or 0)
        )

    buyers_of = cache(partial(_buyers, outcomes))

    def arms(value: Callable[[Purchase], int], last_look: int = LOOKS - 1) -> list[Arm]:
        return [
            _arm(outcomes, variant, buyers_of(variant, value), last_look) for variant in VARIANTS
        ]

    def lift(value: Callable[[Purchase], int], last_look: int = LOOKS - 1) -> Lift | None:
        return lift_of(*capped(*arms(value, last_look))[:2])

    def revenue(purchase: Purchase) -> int:
        return purchase.revenue

    variants = {variant: _figures(outcomes, variant, net, currency) for variant in VARIANTS}
    held_out, treated = (variants[variant]["visitors"] for variant in VARIANTS)
    buyers = (Arm(arm.visitors, np.ones(len(arm.values))) for arm in arms(revenue))
    main, cap = lift(revenue), capped(*arms(revenue))[2]
    lifts = {
        "revenue_per_visitor": main,
        "net_revenue_per_visitor": lift(net),
        "conversion": lift_of(*buyers),
    }
    warnings = []
    if is_mismatched(held_out, held_out + treated, experiment.holdout):
        warnings.append(
            f"Sample ratio mismatch: {held_out / (held_out + treated):.1%} of the visitors are held out,"
            f" and {experiment.holdout:.1%} should be. Do not trust the lift."
        )
    if outcomes.shipping_cost is None and any(it.ships_free for it in outcomes.purchases):
        warnings.append("Free shipping is counted at no cost; set experiment.shipping_cost.")
    if count := outcomes.in_other_currencies:
        warnings.append(f"Orders in another currency are left out: {count:,}.")
    if count := outcomes.without_prices:
        warnings.append(f"A line with no price counts as 0. Orders with one: {count:,}.")
    more_days = None
    unclear = main or without_effect(*capped(*arms(revenue, LOOKS))[:2])
    if unclear and unclear.low <= 0 <= unclear.high:
        lacking = visitors_needed(unclear, _SOUGHT_LIFT) - (main.visitors if main else 0)
        more_days = max(ceil(lacking * max(days, 1) / (held_out + treated)), 0)
    looks = (lift(revenue, look) for look in range(LOOKS))
    return {
        "summary": _sentence(main, more_days, experiment, is_ended),
        "variants": variants,
        "lift": {name: _interval(found) for name, found in lifts.items()},
        "visitors_in_lift": sum(arm.visitors for arm in arms(revenue)),
        "capped_at": None if cap is None else currency.text(round(cap)),
        "more_days": more_days,
        "looks": [_interval(found) | {"visitors": found.visitors} for found in looks if found],
        "warnings": warnings,
    }


def _buyers(outcomes: Outcomes, variant: str, value: Callable[[Purchase], int]) -> np.ndarray:
    """A row for each: their look, and the value of their orders."""
    totals = Counter[tuple[str, int]]()
    for purchase in outcomes.purchases:
        if purchase.variant == variant:
            totals[purchase.visitor, purchase.look] += value(purchase)
    return np.array([(look, total) for (_, look), total in totals.items()], float).reshape(-1, 2)


def _arm(outcomes: Outcomes, variant: str, buyers: np.ndarray, last_look: int) -> Arm:
    visitors = sum(outcomes.visitors[variant, look] for look in range(last_look + 1))
    return Arm(visitors, buyers[buyers[:, 0] <= last_look, 1])


def _figures(
    outcomes: Outcomes, variant: str, net: Callable[[Purchase], int], currency: Currency
) -> dict[str, Any]:
    orders = [purchase for purchase in outcomes.purchases if purchase.variant == variant]
    visitors, nets = _arm(outcomes, variant, _buyers(outcomes, variant, net), LOOKS)
    revenue = sum(order.revenue for order in orders)

    def each(amount: float, among: int) -> str | None:
        return currency.text(round(amount / among)) if among else None

    return {
        "visitors": visitors,
        "orders": len(orders),
        "revenue": currency.text(revenue),
        "conversion": round(len(nets) / visitors, 4) if visitors else None,
        "order_value": each(revenue, len(orders)),
        "rewarded_share": round(np.mean([it.is_rewarded for it in orders]), 4) if orders else None,
        "revenue_per_visitor": each(revenue, visitors),
        "net_revenue_per_visitor": each(nets.sum(), visitors),
    }


def _interval(lift: Lift | None) -> dict[str, float | None]:
    names = ("estimate", "low", "high")
    return {name: round(getattr(lift, name), 4) if lift else None for name in names}


def _sentence(
    lift: Lift | None, more_days: int | None, experiment: Experiment, is_ended: bool
) -> str:
    if lift is None and is_ended:
        return "The experiment ended with too few orders to tell."
    if lift is None:
        wait = (
            f", and a {_SOUGHT_LIFT:.0%} lift would need roughly {more_days:,} more days"
            if more_days
            else ""
        )
        return (
            f"It is too early to tell: each variant needs 30 buyers whose window has closed{wait}."
        )
    span = f"between {lift.low:+.1%} and {lift.high:+.1%}"
    if more_days is None:
        verb = "raised" if lift.estimate > 0 else "lowered"
        return (
            f"Against {_AGAINST[experiment.holdout_sees]}, cartfill {verb} revenue per visitor"
            f" by about {abs(lift.estimate):.1%} ({span})."
        )
    if is_ended or not more_days:
        return f"No clear effect on revenue per visitor: it lies {span}."
    return (
        f"It is too early to tell: the effect on revenue per visitor lies {span},"
        f" and a {_SOUGHT_LIFT:.0%} lift would need about {more_days:,} more days."
    )

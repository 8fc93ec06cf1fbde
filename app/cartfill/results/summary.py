"""From an experiment's outcomes to its figures."""

from collections.abc import Callable, Iterable
from functools import cache
from math import ceil, log1p
from typing import Any

import numpy as np

from cartfill.domain.experiments import VARIANTS, Experiment
from cartfill.domain.money import Currency
from cartfill.results.ladder import SOUGHT_LIFT, headline, ladder
from cartfill.results.lift import (
    Arm,
    Lift,
    capped,
    difference_of,
    is_mismatched,
    lift_of,
    visitors_needed,
    without_effect,
)
from cartfill.results.outcomes import LOOKS, Outcomes, Purchase

_LEAST_COSTED_SHARE = 0.8
Value = Callable[[list[Purchase]], float | None]
"""A visitor's outcome, from their orders. None leaves them out."""


class Measures:
    def __init__(self, outcomes: Outcomes, currency: Currency) -> None:
        self._outcomes, self._currency = outcomes, currency
        self._buyers: dict[str, list[Purchase]] = {}
        for purchase in outcomes.purchases:
            self._buyers.setdefault(purchase.visitor, []).append(purchase)
        amount, cost = np.reshape([it.costed for it in outcomes.purchases], (-1, 2)).sum(axis=0)
        self.has_costs = bool(
            amount > _LEAST_COSTED_SHARE * sum(it.subtotal for it in outcomes.purchases)
        )
        self._cost_share = cost / (amount or 1)
        self._table = cache(self._table_of)

    def revenue(self, orders: list[Purchase]) -> float:
        return sum(it.revenue for it in orders)

    def net(self, orders: list[Purchase]) -> float:
        usual = self._outcomes.shipping_cost or 0
        return sum(
            it.revenue - it.saving - it.ships_free * (it.shipping_cost or usual) for it in orders
        )

    def margin(self, orders: list[Purchase]) -> float:
        """A line with no cost has the usual share. Refunded goods are taken to have come back."""
        costs = (
            (it.costed[1] + max(it.subtotal - it.costed[0], 0) * self._cost_share)
            * it.revenue
            / (it.subtotal or 1)
            for it in orders
        )
        return self.net(orders) - sum(costs)

    def take_up(self, orders: list[Purchase]) -> float | None:
        return None if orders[0].is_taken_up is None else any(it.is_taken_up for it in orders)

    def growth(self, orders: list[Purchase]) -> float | None:
        first = orders[0]
        return (
            None
            if first.first_cart is None
            else (first.subtotal - first.first_cart) / 10**self._currency.digits
        )

    def arms(
        self, value: Value, last_look: int = LOOKS - 1, counted: str = "visitors"
    ) -> list[Arm]:
        """`counted` is the field of a cohort's tally that has the visitors for whom `value` is known."""
        arms = []
        for variant in VARIANTS:
            tallies = [
                it
                for cohort, it in self._outcomes.cohorts.items()
                if cohort.variant == variant and cohort.look <= last_look
            ]
            looks, values, carts = self._table(value, variant)
            sums = sum(it.cart_sum for it in tallies), sum(it.cart_squares for it in tallies)
            visitors = sum(getattr(it, counted) for it in tallies)
            arms.append(Arm(visitors, values[looks <= last_look], carts[looks <= last_look], sums))
        return arms

    def lift(self, value: Value, last_look: int = LOOKS - 1) -> Lift | None:
        return lift_of(*capped(*self.arms(value, last_look))[:2])

    def figures(self, variant: str, markets: Iterable[str | None]) -> dict[str, Any]:
        cohorts = {
            it: tally
            for it, tally in self._outcomes.cohorts.items()
            if it.variant == variant and it.market in markets
        }
        orders = [it for it in self._outcomes.purchases if it.cohort in cohorts]
        visitors, revenue, text = (
            sum(it.visitors for it in cohorts.values()),
            self.revenue(orders),
            self._currency.text,
        )

        def each(amount: float, among: int) -> str | None:
            return text(round(amount / among)) if among else None

        return {
            "visitors": visitors,
            "orders": len(orders),
            "revenue": text(round(revenue)),
            "conversion": round(len({it.visitor for it in orders}) / visitors, 4)
            if visitors
            else None,
            "order_value": each(revenue, len(orders)),
            "rewarded_share": round(sum(it.is_rewarded for it in orders) / len(orders), 4)
            if orders
            else None,
            "revenue_per_visitor": each(revenue, visitors),
            "net_revenue_per_visitor": each(self.net(orders), visitors),
            "margin_per_visitor": each(self.margin(orders), visitors) if self.has_costs else None,
        }

    def _table_of(self, value: Value, variant: str) -> np.ndarray:
        rows = [
            (orders[0].cohort.look, value(orders), orders[0].first_cart or 0)
            for orders in self._buyers.values()
            if orders[0].cohort.variant == variant
        ]
        return np.array([row for row in rows if row[1] is not None], float).reshape(-1, 3).T


def summarise(
    outcomes: Outcomes,
    experiment: Experiment,
    days: float,
    is_ended: bool,
    currency: Currency,
    usual_item: float,
) -> dict[str, Any]:
    measures = Measures(outcomes, currency)
    markets = {cohort.market for cohort in outcomes.cohorts}
    variants = {variant: measures.figures(variant, markets) for variant in VARIANTS}
    closed = measures.arms(measures.revenue)
    lifts = {
        "revenue_per_visitor": measures.lift(measures.revenue),
        "net_revenue_per_visitor": measures.lift(measures.net),
        "margin_per_visitor": measures.lift(measures.margin) if measures.has_costs else None,
        "conversion": lift_of(*(Arm(arm.visitors, np.ones(len(arm.values))) for arm in closed)),
        "take_up": difference_of(*measures.arms(measures.take_up, counted="with_reply")),
        "cart_growth": difference_of(*measures.arms(measures.growth, counted="with_cart")),
    }
    kept, name = (
        (measures.margin, "margin") if lifts["margin_per_visitor"] else (measures.net, "revenue")
    )
    profit, visitors = measures.lift(kept), sum(it["visitors"] for it in variants.values())
    name += " per visitor after rewards" + ", but before the cost of any free shipping," * (
        outcomes.shipping_cost is None
    )
    orders = sum(it.cohort.look < LOOKS for it in outcomes.purchases)
    in_lift = sum(arm.visitors for arm in closed)
    rungs = ladder(lifts | {"profit": profit}, orders / (in_lift or 1), usual_item)

    more_days = None
    unclear = profit or without_effect(*capped(*measures.arms(kept, LOOKS))[:2])
    if unclear and unclear.low <= 0 <= unclear.high:
        lacking = visitors_needed(unclear, log1p(SOUGHT_LIFT)) - (profit.visitors if profit else 0)
        more_days = max(ceil(lacking * max(days, 1) / visitors), 0)
    # Rounded as the table's figures are, so that the two agree.
    stated = profit and profit._replace(**_interval(profit))
    cap, looks = capped(*closed)[2], (measures.lift(kept, look) for look in range(LOOKS))
    return {
        "summary": headline(rungs, stated, name, experiment.holdout_sees, is_ended),
        "ladder": rungs,
        "variants": variants,
        "markets": {
            it or "": {variant: measures.figures(variant, [it]) for variant in VARIANTS}
            for it in sorted(markets, key=str)
            if any(markets)
        },
        "lift": {name: _interval(found) for name, found in lifts.items()},
        "visitors_in_lift": in_lift,
        "capped_at": None if cap is None else currency.text(round(cap)),
        "more_days": more_days,
        "looks": [
            _interval(it) | {"visitors": it.visitors}
            for look in range(LOOKS)
            if (it := measures.lift(measures.revenue, look))
        ],
        "net_looks": [_interval(found) | {"visitors": found.visitors} for found in looks if found],
        "unconverted_orders": outcomes.left_out["unconverted"],
        "warnings": _warnings(outcomes, experiment, variants["holdout"]["visitors"], visitors),
    }


def _warnings(
    outcomes: Outcomes, experiment: Experiment, held_out: int, visitors: int
) -> list[str]:
    warnings = []
    if is_mismatched(held_out, visitors, experiment.holdout):
        warnings.append(
            f"Sample ratio mismatch: {held_out / visitors:.1%} of the visitors are held out,"
            f" and {experiment.holdout:.1%} should be. Do not trust the lift."
        )
    if outcomes.shipping_cost is None and any(it.ships_free for it in outcomes.purchases):
        warnings.append(
            "Free shipping is counted at no cost. Say what a shipment costs you,"
            " under Results in the console or as experiment.shipping_cost."
        )
    if count := outcomes.left_out["unconverted"]:
        warnings.append(f"Orders in another currency with no rate are left out: {count:,}.")
    if count := outcomes.left_out["unpriced"]:
        warnings.append(f"A line with no price counts as 0. Orders with one: {count:,}.")
    return warnings


def _interval(lift: Lift | None) -> dict[str, Any]:
    return {
        name: round(float(getattr(lift, name)), 4) if lift else None
        for name in ("estimate", "low", "high")
    }

"""What past orders say of a threshold for free shipping."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.model.folder import Model
from cartfill.results.outcomes import is_sale
from cartfill.results.rewards import Terms
from cartfill.settings import Settings
from cartfill.store.activity import orders
from cartfill.store.models import Store

CAVEAT = (
    "Past orders cannot tell how many shoppers would add an item to reach a threshold, or would leave"
    " because of one. They are also shaped by the threshold that you had. Only an experiment can tell."
)
_QUANTILES = (10, 25, 50, 75, 90)
_ROUND = np.array([1, 1.2, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 7.5, 8, 9, 10])
_BARS, _NEWEST_ORDERS = 24, 20_000


class Lines(NamedTuple):
    starts: np.ndarray
    amounts: np.ndarray
    quantities: np.ndarray


def lines_of_model(model: Model) -> Lines:
    starts = model.arrays["basket_starts"][-_NEWEST_ORDERS - 1 :]
    spent, quantities = model.arrays["basket_spent"], model.arrays["basket_quantities"]
    return Lines(starts - starts[0], spent[starts[0] :], quantities[starts[0] :])


def lines_of_market(store: Store, settings: Settings, currency: Currency, name: str) -> Lines:
    """In the store's currency. They come from the order log, which alone knows an order's country."""
    market, terms = settings.markets[name], Terms.of(settings, None, currency)
    paid_in = Currency.of(market.currency)
    is_theirs = (
        sa.func.coalesce(orders.c.currency, currency.code) == market.currency,
        orders.c.country.is_(None) | orders.c.country.in_(market.countries),
        orders.c.sequence > store.orders.position() - 5 * _NEWEST_ORDERS,
    )
    starts, amounts, quantities = [0], list[float](), list[float]()
    for order in store.orders.read(*is_theirs):
        if is_sale(order, settings) and (rate := terms.rate_of(order, paid_in)):
            for line in order.lines:
                if line.unit_price and line.quantity > 0:
                    amounts.append(float(Decimal(line.unit_price) / rate) * line.quantity)
                    quantities.append(line.quantity)
            starts.append(len(amounts))
    return Lines(np.array(starts), np.array(amounts), np.array(quantities))


def advise(
    starts: np.ndarray,
    amounts: np.ndarray,
    quantities: np.ndarray,
    currency: Currency,
    shipping_cost: float | None = None,
    candidates: Sequence[float] = (),
) -> dict[str, Any]:
    """`starts` cuts the lines' amounts and quantities into orders."""
    if not len(amounts) or (amounts == 1).all():
        raise CartfillError("advice on a threshold needs orders with prices")
    # An amount of 1 stands for an unknown one.
    sizes = np.diff(starts)
    is_priced = np.bincount(np.repeat(np.arange(len(sizes)), sizes), amounts != 1, len(sizes)) > 0
    kept, starts = np.repeat(is_priced, sizes), np.cumsum([0, *sizes[is_priced]])
    amounts, quantities = amounts[kept], quantities[kept]
    values = np.add.reduceat(amounts, starts[:-1][np.diff(starts) > 0], dtype=float).round(
        currency.digits
    )
    usual = round(float(np.median(amounts / quantities)), currency.digits)

    def text(amount: float) -> str:
        return f"{amount:.{currency.digits}f}"

    def judged(threshold: float) -> dict[str, Any]:
        over, near = np.mean(values >= threshold), np.mean(values >= threshold - usual)
        costs = (
            {"cost_per_order": None, "cost_share": None}
            if shipping_cost is None
            else {
                "cost_per_order": text(over * shipping_cost),
                "cost_share": round(over * shipping_cost / values.mean(), 4),
            }
        )
        shares = {"already_over": round(over, 4), "within_one_item": round(near - over, 4)}
        return {"threshold": text(threshold), **shares, **costs}

    rounded = map(_round_number, np.percentile(values, range(30, 100, 10)))
    counts, edges = np.histogram(values, _BARS, (0, _round_number(np.percentile(values, 95))))
    return {
        "orders": len(values),
        "unpriced_orders": int((~is_priced).sum()),
        "currency": currency.code,
        "usual_item": text(usual),
        "mean": text(values.mean()),
        "percentiles": {str(at): text(np.percentile(values, at)) for at in _QUANTILES},
        "histogram": [
            {"from": text(at), "orders": int(it)} for at, it in zip(edges, counts, strict=False)
        ],
        "thresholds": list(map(judged, sorted({*candidates} or {*rounded}))),
        "caveat": CAVEAT,
    }


def _round_number(amount: float) -> float:
    steps = _ROUND * 10 ** np.floor(np.log10(max(amount, 0.01)))
    return float(steps[np.abs(steps - amount).argmin()].round(6))

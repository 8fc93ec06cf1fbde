"""How often the results are wrong, and how many orders they need. Usage: lift.py PARQUET...

Visitors come with that shop's past orders as their carts, and half are held out. Each experiment is
judged by the code behind `cartfill results`.
"""

import sys
from collections.abc import Iterator
from math import ceil, log1p
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cartfill.results.lift import Arm, Lift, capped, difference_of, lift_of, visitors_needed
from common import row

EXPERIMENTS, DAYS, DAILY_ORDERS, CONVERSION, POPULATION = 1000, 30, 70, 0.3, 500_000
# Of the buyers: who adds a suggested item unprompted, another item late, and one because of us.
UNPROMPTED, LATE, TAKEN = 0.03, 0.1, 0.1
# Past this many orders, an experiment's length is forecast and not simulated.
MOST_SIMULATED = 40_000
MEASURES = ("take_up", "cart_growth", "conversion", "profit")
RANDOM = np.random.default_rng(0)


class Buyers(NamedTuple):
    """Those of one variant. An experiment draws its own from them."""

    conversion: float
    carts: np.ndarray
    outcomes: dict[str, np.ndarray]

    def mean(self, measure: str) -> float:
        return self.conversion * self.outcomes[measure].mean()


def scenarios(lines: pd.DataFrame) -> dict[str, tuple[Buyers, Buyers]]:
    """For each, the holdout and the others."""
    orders = (lines.quantity * lines.unit_price).groupby(lines.order_id).agg(["sum", "first"])
    whole, first_line = RANDOM.choice(orders.to_numpy(float), POPULATION).T
    suggested, other = RANDOM.choice(lines.unit_price.to_numpy(float), (2, POPULATION))
    willing, late = RANDOM.random((2, POPULATION))
    threshold, shipping = orders["sum"].quantile(0.6), 0.1 * orders["sum"].median()

    def buyers(taken: float, added: float, carts: np.ndarray = whole) -> Buyers:
        revenue = whole + other * (late < LATE) + suggested * (willing < UNPROMPTED + added)
        outcomes = {
            "take_up": (willing < UNPROMPTED + taken).astype(float),
            "cart_growth": revenue - carts,
            "conversion": np.ones(POPULATION),
            "revenue": revenue,
            "profit": revenue - shipping * (revenue >= threshold),
        }
        return Buyers(CONVERSION, carts, outcomes)

    holdout, taking = buyers(0, 0), buyers(TAKEN, TAKEN)
    # Hardly more than is gained, since that is the easiest to mistake for a profit.
    loss = 1.1 * (1 - holdout.mean("profit") / taking.mean("profit"))
    return {
        "No effect": (holdout, holdout),
        "Taken on the cart page": (holdout, taking),
        "Taken in a drawer": (buyers(0, 0, first_line), buyers(TAKEN, TAKEN, first_line)),
        "Taken in place of another item": (holdout, buyers(TAKEN, 0)),
        "Taken, but more are put off": (
            holdout,
            taking._replace(conversion=CONVERSION * (1 - loss)),
        ),
    }


def arms_by_day(buyers: Buyers, measure: str, days: np.ndarray) -> Iterator[Arm]:
    visitors = RANDOM.poisson(np.diff(days, prepend=0) * DAILY_ORDERS / CONVERSION / 2)
    bought = RANDOM.binomial(visitors, buyers.conversion).cumsum()
    visitors, drawn = visitors.cumsum(), RANDOM.integers(POPULATION, size=bought[-1])
    values = buyers.outcomes[measure][drawn]
    if measure not in ("revenue", "profit"):
        return (Arm(n, values[:k]) for n, k in zip(visitors.tolist(), bought.tolist(), strict=True))
    carts, left = buyers.carts[drawn], RANDOM.choice(buyers.carts, visitors[-1] - bought[-1])
    sums = (
        (carts**power).cumsum()[bought - 1] + (left**power).cumsum()[visitors - bought - 1]
        for power in (1, 2)
    )
    columns = zip(*(it.tolist() for it in (visitors, bought, *sums)), strict=True)
    return (Arm(n, values[:k], carts[:k], (one, two)) for n, k, one, two in columns)


def looks(pair: tuple[Buyers, Buyers], measure: str, days: np.ndarray) -> Iterator[Lift | None]:
    """One experiment, as it is seen on each of these days."""
    for arms in zip(*(arms_by_day(it, measure, days) for it in pair), strict=True):
        if measure in ("take_up", "cart_growth"):
            yield difference_of(*arms)
        else:
            yield lift_of(*arms) if measure == "conversion" else lift_of(*capped(*arms)[:2])


def truth(pair: tuple[Buyers, Buyers], measure: str) -> float:
    holdout, treated = (it.mean(measure) for it in pair)
    return treated - holdout if measure in ("take_up", "cart_growth") else treated / holdout - 1


def errors(pair: tuple[Buyers, Buyers], measure: str) -> str:
    """How often any day's interval missed the truth, and how often one claimed a gain."""
    true, missed, claimed = truth(pair, measure), 0, 0
    for _ in range(EXPERIMENTS):
        found = list(filter(None, looks(pair, measure, np.arange(1, DAYS + 1))))
        missed += any(not it.low <= true <= it.high for it in found)
        claimed += any(it.low > 0 for it in found)
    return f"{missed / EXPERIMENTS:.1%}, {claimed / EXPERIMENTS:.1%}"


def orders_needed(pair: tuple[Buyers, Buyers], measure: str) -> str:
    """Until four experiments in five have shown the gain."""
    (long,), true = looks(pair, measure, np.array([3000])), truth(pair, measure)
    assert long
    forecast = CONVERSION * visitors_needed(long, log1p(true) if measure == "revenue" else true)
    if forecast > MOST_SIMULATED:
        return f"about {float(f'{forecast:.2g}'):,.0f}"
    # Daily for a month, and then whenever the orders have grown by a twentieth.
    days = list(range(1, DAYS + 1))
    while days[-1] * DAILY_ORDERS < 1.3 * forecast:
        days.append(ceil(days[-1] * 1.05))

    def day_shown() -> float:
        seen = zip(days, looks(pair, measure, np.array(days)), strict=True)
        return next((day for day, it in seen if it and it.low > 0), np.inf)

    shown = np.quantile([day_shown() for _ in range(EXPERIMENTS)], 0.8, method="higher")
    return f"{shown * DAILY_ORDERS:,.0f}"


if __name__ == "__main__":
    shops = {Path(path).stem: scenarios(pd.read_parquet(path)) for path in sys.argv[1:]}
    row("Orders needed", "Take-up", "Growth, cart page", "Growth, drawer", "Revenue per visitor")
    for shop, pairs in shops.items():
        page, drawer = pairs["Taken on the cart page"], pairs["Taken in a drawer"]
        cells = (page, "take_up"), (page, "cart_growth"), (drawer, "cart_growth"), (page, "revenue")
        row(shop, *(orders_needed(*cell) for cell in cells))
    row("Ever missed the truth, and ever claimed a gain", *MEASURES)
    for shop, pairs in shops.items():
        for name, pair in pairs.items():
            row(f"{shop}: {name}", *(errors(pair, measure) for measure in MEASURES))

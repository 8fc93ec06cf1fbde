"""How often the lift's interval is wrong, in simulated experiments. Usage: lift.py PARQUET

Visitors order with the values of that shop's orders. Some order days later, some after their window
has closed, and some twice. Each experiment is looked at every day. Needs `pip install tea-tasting`.
"""

import sys
from math import exp, log1p
from statistics import median

import numpy as np
import pandas as pd
import tea_tasting

from cartfill.results.lift import Arm, Lift, capped, lift_of, visitors_needed
from common import row

EXPERIMENTS, DAYS, WINDOW_DAYS = 1000, 60, 7
DAILY_VISITORS, CONVERSION, REPEATS, MEAN_DELAY_DAYS = 2000, 0.2, 0.2, 2


def draw_arm(values: np.ndarray, share: float, conversion: float, factor: float) -> tuple:
    """Each day's visitors, and each buyer's day and revenue."""
    visitors = RANDOM.poisson(DAILY_VISITORS * share, DAYS - WINDOW_DAYS)
    days = np.repeat(np.arange(len(visitors)), RANDOM.binomial(visitors, conversion))
    buyers = np.repeat(np.arange(len(days)), RANDOM.geometric(1 - REPEATS, len(days)))
    buyers = buyers[RANDOM.exponential(MEAN_DELAY_DAYS, len(buyers)) < WINDOW_DAYS]
    revenue = np.bincount(buyers, factor * RANDOM.choice(values, len(buyers)), len(days))
    return visitors, days[revenue > 0], revenue[revenue > 0]


def arms_on(day: int, drawn: list[tuple]) -> tuple[Arm, Arm]:
    """Of the visitors whose windows have closed."""
    closed = day - WINDOW_DAYS
    arms = (
        Arm(int(n[:closed].sum()), paid[: days.searchsorted(closed)]) for n, days, paid in drawn
    )
    return capped(*arms)[:2]


def draw(
    values: np.ndarray, holdout: float, more_orders: float, larger_orders: float
) -> list[tuple]:
    treated = (1 - holdout, CONVERSION * (1 + more_orders), 1 + larger_orders)
    return [draw_arm(values, holdout, CONVERSION, 1), draw_arm(values, *treated)]


def looks(drawn: list[tuple]) -> list[Lift]:
    return [it for day in range(WINDOW_DAYS + 1, DAYS + 1) if (it := lift_of(*arms_on(day, drawn)))]


def compare_with_tea_tasting(arms: tuple[Arm, Arm]) -> None:
    revenue = np.concatenate([np.pad(it.values, (0, it.visitors - len(it.values))) for it in arms])
    table = pd.DataFrame(
        {"variant": np.repeat([0, 1], [it.visitors for it in arms]), "revenue": revenue}
    )
    theirs = tea_tasting.Experiment(lift=tea_tasting.Mean("revenue")).analyze(table)["lift"]
    ours = lift_of(*arms)
    ends = (exp(log1p(ours.estimate) + z * ours.standard_error) - 1 for z in (-1.96, 1.96))
    row("One look, cartfill: lift, low, high", ours.estimate, *ends)
    row(
        "The same, tea-tasting",
        theirs.rel_effect_size,
        theirs.rel_effect_size_ci_lower,
        theirs.rel_effect_size_ci_upper,
    )


if __name__ == "__main__":
    RANDOM, lines = np.random.default_rng(0), pd.read_parquet(sys.argv[1])
    values = (lines.quantity * lines.unit_price).groupby(lines.order_id).sum().to_numpy(float)
    row(
        "Holdout",
        "More orders",
        "Larger orders",
        "Ever wrong",
        "Ever claims a lift",
        "Visitors for 5%",
    )
    for holdout in (0.1, 0.5):
        for more, larger in ((0, 0), (0.05, 0), (0, 0.05), (0, 0.2)):
            runs = [looks(draw(values, holdout, more, larger)) for _ in range(EXPERIMENTS)]
            true = (1 + more) * (1 + larger) - 1
            wrong = np.mean([any(not it.low <= true <= it.high for it in run) for run in runs])
            claims = np.mean([any(it.low > 0 or it.high < 0 for it in run) for run in runs])
            needed = round(median(visitors_needed(run[-1], 0.05) for run in runs), -3)
            row(holdout, more, larger, wrong, claims, int(needed))
    compare_with_tea_tasting(arms_on(DAYS, draw(values, 0.5, 0.05, 0)))

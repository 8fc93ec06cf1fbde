"""Finding a pair that closes a gap in the whole catalog, when the scored candidates hold none."""

from collections.abc import Callable

import numpy as np

from cartfill.kernels.bundles import Terms
from cartfill.recommend.inventory.diversity import DiversityRules
from cartfill.recommend.query import Query


def closing_pair(
    query: Query,
    diversity: DiversityRules,
    unit_caps: np.ndarray,
    terms: Terms,
    allowed: Callable[[np.ndarray], np.ndarray] | None,
) -> list[int]:
    """The rows of a pair that sells well, or none. One row stands for two units of it."""
    gap, limit = terms.gap, terms.gap + terms.max_overshoot
    eligible, barred = query.scorer.eligible, query.barred
    if not len(query.prices.within((gap + 1) // 2, gap - 1)):
        return []
    rows = query.prices.within(1, gap - 1)
    rows = rows[~np.isin(rows, barred) & (unit_caps[rows] > 0)]
    rows = rows[allowed(rows)] if allowed else rows
    prices = query.prices.counted(rows)
    dearer = np.arange(prices.searchsorted((gap + 1) // 2), len(rows))
    starts = prices.searchsorted(gap - prices[dearer])
    stops = prices.searchsorted(limit - prices[dearer], side="right")
    stops = np.minimum(stops, dearer + (terms.most_of_one > 1))
    fitting = np.flatnonzero(starts < stops)
    if diversity.per_category == 1 and terms.most_of_one == 1:
        fitting = _with_other_category(fitting, diversity.categories[rows], dearer, starts, stops)
    for at in fitting[np.argsort(eligible.sales_rank[rows[dearer[fitting]]])]:
        row, partners = int(rows[dearer[at]]), rows[starts[at] : stops[at]]
        partners = partners[(partners != row) | (unit_caps[row] > 1)]
        clashes = (diversity.groups[partners] == diversity.groups[row]) & (
            diversity.groups[row] >= 0
        )
        partners = np.append(
            diversity.within_caps(partners[~clashes], [row]), partners[partners == row]
        )
        if len(partners):
            return list({row, int(partners[eligible.sales_rank[partners].argmin()])})
    return []


def _with_other_category(
    fitting: np.ndarray,
    categories: np.ndarray,
    dearer: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
) -> np.ndarray:
    """Drop the rows whose every partner shares their category, without visiting the partners."""
    runs = np.cumsum(np.diff(categories, prepend=categories[:1]) != 0)
    first, last, own = starts[fitting], stops[fitting] - 1, categories[dearer[fitting]]
    return fitting[(runs[first] != runs[last]) | (categories[first] != own) | (own < 0)]

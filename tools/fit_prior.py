"""Fit the prior's weights. Usage: fit_prior.py ORDERS [OTHER_ORDERS...]

The weights that ship are fitted on ORDERS alone, whose licence must allow it. Then each shop is
scored with those, and with weights fitted on the other shops. No shop's last tenth is ever read,
because the benchmarks are drawn from that.
"""

import json
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cartfill.settings import Settings
from cartfill_training.evaluation.cases import Case, draw_cases, ndcg
from cartfill_training.interactions import Interactions
from cartfill_training.jobs.inputs import read_inputs
from cartfill_training.prior.catalog import Structure, structure_of
from cartfill_training.prior.mixture import prior_tables
from cartfill_training.prior.weights import FITTED, Weights
from cartfill_training.products.pooling import Pooling

SIZES = (0, 10, 30, 100, 300)
# Each young shop opens at one of these shares of the log, and is judged on the tenth after it.
OPENINGS = (0.4, 0.6, 0.8)
CARTS, DAYS_LISTED = 1000, 90
NAMES, STEP = ("sales", "namesakes_sales", "namesakes", "pairs", "neighbouring_ids"), 1.5
# A step that gains less follows the noise of one shop.
LEAST_GAIN = 0.002


class Season(NamedTuple):
    """A catalog, the orders that a young shop might have had, and the carts that came next."""

    structure: Structure
    histories: list[Interactions]
    cases: list[Case]


@cache
def seasons_of(path: str) -> list[Season]:
    inputs = read_inputs([Path(path)], None, Settings())
    catalog = [it._replace(available=True, withdrawal=None) for it in inputs.items_after(None)]
    pooling = Pooling(inputs.orders.history, catalog, has_prior=False)
    return [season_of(pooling, opening) for opening in OPENINGS]


def season_of(pooling: Pooling, opening: float) -> Season:
    log = pooling.history
    start, stop = int(len(log) * opening), int(len(log) * (opening + 0.1))
    earlier = log.span(0, start)
    recent = earlier.select(np.flatnonzero(earlier.ages <= DAYS_LISTED)).without_unsold()
    drawn = np.random.default_rng(start).permutation(len(recent))
    return Season(
        structure_of([pooling.products[it] for it in recent.item_ids], {}),
        [recent.select(np.sort(drawn[:size])) for size in SIZES],
        draw_cases(log.span(start, stop).on_items(recent.item_ids), CARTS, 6, start),
    )


def mean_ndcg(tables: dict[str, np.ndarray], cases: Sequence[Case]) -> float:
    """Of the prior alone, as kernels/retrieval/prior.py adds it up, over the whole catalog."""
    base, kinds, lifts = (tables[f"prior_{it}"] for it in ("base", "kinds", "lifts"))
    ties = tuple(tables[f"prior_{it}"] for it in ("shares", "items", "starts"))
    starts = np.cumsum([0, *(len(it.cart) for it in cases)])
    lines = np.ones(starts[-1], np.float32), np.concatenate([it.cart for it in cases]), starts
    carts = sp.csr_array(lines, shape=(len(cases), len(base)))
    distinct, kind_of = np.unique(kinds, axis=0, return_inverse=True)
    rests = sp.csr_array((tables["prior_rest"], (np.arange(len(base)), kind_of)))
    lifted = lifts[distinct[:, None], distinct].prod(axis=2)
    shares = (carts @ rests @ lifted)[:, kind_of] * base
    tied = (carts @ sp.csr_array(ties, shape=(len(base),) * 2)).toarray()
    shares += tied * np.sqrt(np.diff(starts))[:, None]
    shares[carts.nonzero()] = -1
    best = np.argpartition(-shares, 10)[:, :10]
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(shares, best, 1)), 1)
    hits = ((rows[:, None] == it.bought).any(axis=1) for rows, it in zip(best, cases, strict=True))
    return float(np.mean([ndcg(hit, len(it.bought)) for hit, it in zip(hits, cases, strict=True)]))


@cache
def scores(path: str, weights: Weights) -> np.ndarray:
    """NDCG at each of `SIZES`."""
    found = [
        [mean_ndcg(prior_tables(it, structure, weights), cases) for it in histories]
        for structure, histories, cases in seasons_of(path)
    ]
    return np.mean(found, axis=0)


def fit(paths: Sequence[str]) -> Weights:
    """A coordinate search for the highest geometric mean of NDCG."""

    def gain(new: Weights, old: Weights) -> float:
        return float(np.mean([np.log(scores(it, new) / scores(it, old)) for it in paths]))

    best, before = Weights(), None
    while best != before:
        before = best
        for name in NAMES:
            for factor in (STEP, 1 / STEP):
                tried = best._replace(**{name: round(getattr(best, name) * factor, 4)})
                if gain(tried, best) > LEAST_GAIN:
                    best = tried
                    break
    return best


if __name__ == "__main__":
    licensed, *others = sys.argv[1:]
    shipped = fit([licensed])
    FITTED.write_text(json.dumps({it: getattr(shipped, it) for it in NAMES}, indent=2) + "\n")
    rows = [(path, "shipped", shipped) for path in (licensed, *others)]
    if others:
        rows.append((licensed, "fitted on the other shops", fit(others)))
    print("| Shop | Weights |", *(f"{size} orders |" for size in SIZES))
    for path, origin, weights in rows:
        print(f"| {Path(path).stem} | {origin} |", *(f"{it:.3f} |" for it in scores(path, weights)))

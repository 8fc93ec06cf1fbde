"""NDCG against the number of orders, beside the best peer. Usage: growth.py PICTURE ORDERS...

Each shop keeps its whole catalog, and only the last so many of the first 90% of its orders.
The peers have the setting that did best on these very carts, which favours them.
"""

import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.recommend.answer import answer
from cartfill.recommend.recommender import request_of
from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill_training.evaluation.cases import Case, draw_cases, ndcg
from cartfill_training.fitting import fit_model
from cartfill_training.interactions import NOBODY, Interactions
from common import read_shop, row
from peers import ease, recent_best_sellers, rp3beta

SIZES, CARTS = (0, 10, 30, 100, 300, 1000, 1500, 3000, 10_000), 2000


def mean_ndcg(cases: list[Case], ranked: Callable[[np.ndarray], Iterable[int]]) -> float:
    hits = (np.isin(list(ranked(it.cart)), it.bought) for it in cases)
    return float(
        np.mean([ndcg(each, len(it.bought)) for each, it in zip(hits, cases, strict=True)])
    )


def of_cartfill(orders: Interactions, catalog: list[Item], cases: list[Case]) -> float:
    model = fit_model(orders.without_unsold(), catalog, Currency.of(None), Settings())
    snapshot, ids = Snapshot(model, Settings(), catalog), orders.item_ids
    row_of = {item_id: row for row, item_id in enumerate(ids)}

    def ranked(cart: np.ndarray) -> list[int]:
        reply = answer(snapshot, request_of([ids[it] for it in cart], {}))
        return [row_of.get(it["item_id"], -1) for it in reply["items"]]

    return mean_ndcg(cases, ranked)


def of_best_peer(orders: Interactions, cases: list[Case]) -> float:
    nudge = np.bincount(orders.items, minlength=len(orders.item_ids)) / len(orders) * 1e-7

    def ranking(score: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
        def ranked(cart: np.ndarray) -> np.ndarray:
            (scores := np.nan_to_num(score(cart)) + nudge)[cart] = -np.inf
            return np.argsort(-scores)[:10]

        return ranked

    peers = (
        score for family in (recent_best_sellers, rp3beta, ease) for _, score in family(orders)
    )
    return max(mean_ndcg(cases, ranking(score)) for score in peers)


if __name__ == "__main__":
    figure = Figure(figsize=(4 * len(sys.argv[2:]), 3), layout="constrained")
    for axes, path in zip(
        figure.subplots(1, len(sys.argv[2:]), squeeze=False)[0], sys.argv[2:], strict=True
    ):
        history, items = read_shop(path)
        earlier, later = replace(history, customers=NOBODY).split_newest(0.1)
        known = set(earlier.item_ids)
        catalog = [it._replace(available=True) for it in items if it.item_id in known]
        cases, sizes = draw_cases(later, CARTS, 6, 0), [it for it in SIZES if it <= len(earlier)]
        ours = [of_cartfill(earlier.newest(size), catalog, cases) for size in sizes]
        theirs = [of_best_peer(earlier.newest(size), cases) if size else np.nan for size in sizes]
        for cells in ((Path(path).stem, *sizes), ("cartfill", *ours), ("The best peer", *theirs)):
            row(*cells)
        axes.plot(sizes, ours, "o-", label="cartfill")
        axes.plot(sizes, theirs, "s--", label="The best peer")
        axes.set_xscale("symlog", linthresh=10)
        axes.set(
            title=Path(path).stem, xlabel="Orders", ylabel="NDCG", xlim=(-1, None), ylim=(0, None)
        )
        axes.legend(loc="lower right")
    figure.savefig(sys.argv[1], dpi=110)

"""cartfill beside what a shop could use instead. Usage: peers.py ORDERS

All learn from the first 90% of the orders, and answer the same 6,000 carts from the rest. Each
peer is tried in several settings and keeps its best figure for each measure, which favours it.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender

from cartfill.domain.money import Currency
from cartfill.settings import Settings
from cartfill_training.evaluation.methods import baselines, cartfill_method, method_of_scores
from cartfill_training.evaluation.metrics import measure
from cartfill_training.evaluation.trial import draw_questions
from cartfill_training.fitting import all_on_offer, fit_model
from cartfill_training.interactions import NOBODY, Interactions
from common import read_shop, row

MEASURES = ("ndcg", "hit", "fill", "bundle")
Peers = Iterator[tuple[str, Callable[[np.ndarray], np.ndarray]]]


def summing(similarity: sp.csr_array) -> Callable[[np.ndarray], np.ndarray]:
    return lambda cart: similarity[cart].sum(axis=0)


def recent_best_sellers(orders: Interactions) -> Peers:
    for half_life in (7, 30):
        sales = orders.recency(half_life) @ orders.matrix()
        yield "bestsellers", lambda _, sales=sales: sales


def rp3beta(orders: Interactions) -> Peers:
    """Item to order to item, where newer and smaller orders are likelier steps."""
    baskets = orders.matrix()
    for half_life in (30, 120):
        for damping in (0.5, 1):
            steps = orders.recency(half_life) / np.maximum(orders.sizes - 1, 1) ** damping
            paths = sp.csr_array(baskets.T @ baskets.multiply(steps[:, None]))
            paths.setdiag(0)
            reach = paths.sum(axis=1)
            reach += np.median(reach[reach > 0])
            for beta in (0, 0.25):
                chances = paths.multiply(1 / reach[:, None]).multiply(reach**-beta)
                yield "RP3beta, time-decayed", summing(sp.csr_array(chances))


def ease(orders: Interactions) -> Peers:
    kept = np.argsort(np.bincount(orders.items))[-6000:]
    place_of = np.full(len(orders.item_ids), -1)
    place_of[kept] = np.arange(len(kept))
    baskets = orders.matrix()[:, kept]
    for half_life in (60, np.inf):
        gram = (baskets.T @ baskets.multiply(orders.recency(half_life)[:, None])).toarray()
        for ridge in (300, 1000):
            precision = np.linalg.inv((gram + ridge * np.eye(len(kept))).astype(np.float32))

            def score(cart: np.ndarray, precision: np.ndarray = precision) -> np.ndarray:
                scores, places = np.zeros(len(place_of)), place_of[cart]
                scores[kept] = -precision[places[places >= 0]].sum(axis=0) / precision.diagonal()
                return scores

            yield "EASE, 6,000 best sellers", score


def from_implicit(orders: Interactions) -> Peers:
    baskets = sp.csr_matrix(orders.matrix(), dtype=np.float64)
    for b in (0.25, 0.75):
        bm25 = BM25Recommender(K=200, B=b)
        bm25.fit(baskets, show_progress=False)
        yield "implicit BM25", summing(sp.csr_array(bm25.similarity))
    als = AlternatingLeastSquares(128, regularization=30, alpha=5, random_state=0)
    als.fit(baskets, show_progress=False)

    def score(cart: np.ndarray) -> np.ndarray:
        liked = sp.csr_matrix((np.ones(len(cart)), cart, [0, len(cart)]), (1, baskets.shape[1]))
        return als.item_factors @ als.recalculate_user(0, liked)

    yield "implicit ALS", score


if __name__ == "__main__":
    history, catalog = read_shop(sys.argv[1])
    history = replace(history, customers=NOBODY)
    earlier, later = history.split_newest(0.1)
    snapshot = all_on_offer(fit_model(earlier, catalog, Currency.of(None), Settings()), catalog)
    questions = draw_questions(snapshot, earlier, later, 6000, seed=0)
    # Where a peer has nothing to say, it falls back on best sellers.
    nudge = np.bincount(earlier.items) / len(earlier) * 1e-7
    best: dict[str, np.ndarray] = {}

    def enter(name: str, method: Callable) -> None:
        found = measure(questions, list(map(method, questions)), nudge > 0)
        best[name] = np.maximum(best.get(name, 0), [found[key].value for key in MEASURES])

    enter("cartfill", cartfill_method(snapshot))
    for name, method in baselines(snapshot, earlier).items():
        enter(name, method)
    for family in (recent_best_sellers, rp3beta, ease, from_implicit):
        for name, score in family(earlier):
            enter(name, method_of_scores(snapshot, lambda asked, of=score: of(asked.cart) + nudge))
    row(f"{len(history):,} orders, {len(history.item_ids):,} items", *MEASURES)
    for name in sorted(best, key=lambda name: -best[name][0]):
        row(name, *(f"{value:.3f}" for value in best[name]))

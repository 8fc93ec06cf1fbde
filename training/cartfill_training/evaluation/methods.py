"""The methods that are compared. Each answers the same questions about a cart."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cartfill.model.arrays import ORDERS
from cartfill.recommend.answer import answer
from cartfill.recommend.schemas import CartRequest
from cartfill.recommend.selection.bundles import Terms, best_bundles
from cartfill.recommend.snapshot import Snapshot
from cartfill.recommend.topk import top_k
from cartfill_training.interactions import Interactions

COMPANIONS, FILLERS = 10, 5
_BUNDLE_POOL = 64


class Question(NamedTuple):
    order: int
    cart: np.ndarray
    bought: np.ndarray
    gap: int
    """0 in a shop with no prices. A filler may overshoot by as much again."""
    bundle_gap: int
    """A bundle may overshoot by a quarter."""


class Answer(NamedTuple):
    companions: list[int]
    fillers: list[int]
    bundle: list[int]


Method = Callable[[Question], Answer]


def cartfill_method(snapshot: Snapshot) -> Method:
    index, text = snapshot.catalog_index, snapshot.currency.text

    def method(question: Question) -> Answer:
        cart = [{"item_id": index.items[row].item_id} for row in question.cart]

        def rows(field: str, **fields: object) -> list[int]:
            reply = answer(snapshot, CartRequest.model_validate({"cart": cart, **fields}))
            first_bundle = [item for bundle in reply["bundles"][:1] for item in bundle["items"]]
            items = reply["items"] if field == "items" else first_bundle
            return [index.row_of[item["item_id"]] for item in items]

        companions, gap, wide = rows("items", top_n=COMPANIONS), question.gap, question.bundle_gap
        if not gap:
            return Answer(companions, [], [])
        fillers = rows(
            "items", top_n=FILLERS, gap=text(gap), max_overshoot=text(gap), top_bundles=0
        )
        bundle = rows("bundle", gap=text(wide), max_overshoot=text(wide // 4), top_bundles=1)
        return Answer(companions, fillers, bundle)

    return method


def baselines(snapshot: Snapshot, history: Interactions) -> dict[str, Method]:
    tables = snapshot.catalog_index.tables
    sales = tables.item_facts[:, ORDERS] / len(history)
    baskets = history.matrix()
    orders_of = baskets.T.tocsr()
    scores: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "bestsellers": lambda _: sales.copy(),
        "pair counts": lambda cart: (orders_of[cart] @ baskets).sum(axis=0) + sales,
    }
    if (vectors := tables.sdne_vectors).any():
        scores["SDNE alone"] = lambda cart: np.exp(5 * vectors @ vectors[cart].mean(axis=0))
    return {name: method_of_scores(snapshot, score) for name, score in scores.items()}


def method_of_scores(snapshot: Snapshot, score: Callable[[np.ndarray], np.ndarray]) -> Method:
    """A baseline gets the same price windows, and the same bundle search, as cartfill."""
    index, free = snapshot.catalog_index, np.full(snapshot.catalog_index.trained, -1)
    prices, steps = snapshot.scorer.eligible.arrays.prices, snapshot.limits.bundle_steps

    def method(question: Question) -> Answer:
        scores = score(question.cart).astype(np.float32)
        scores[question.cart] = -np.inf

        def best(low: int, high: int, count: int) -> np.ndarray:
            return top_k(np.where((low <= prices) & (prices <= high), scores, -np.inf), count)

        companions, gap, wide = (
            top_k(scores, COMPANIONS).tolist(),
            question.gap,
            question.bundle_gap,
        )
        if not gap:
            return Answer(companions, [], [])
        pool = best(1, wide - 1, _BUNDLE_POOL)
        chances = scores[pool].clip(1e-12)
        chances /= chances.sum()
        terms = Terms(wide, wide // 4, 4, 1, 0, 1, steps)
        bundles, _ = best_bundles(
            index.tables, prices, free, free, index.unit_caps, pool, chances, terms
        )
        bundle = [row for first in bundles.tolist() for row, quantity in first if quantity]
        return Answer(companions, best(gap, 2 * gap, FILLERS).tolist(), bundle)

    return method

"""The methods that are compared. Each answers the same questions about a cart."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from cartfill.kernels.bundles import Parts, Terms, best_bundles
from cartfill.kernels.history import History
from cartfill.kernels.retrieval.cart_encoder import encode_cart
from cartfill.kernels.topk import top_k
from cartfill.model.arrays import ORDERS, Calibration, frozen
from cartfill.recommend.answer import answer_query
from cartfill.recommend.context.history import NO_HISTORY
from cartfill.recommend.query import make_query
from cartfill.recommend.schemas import CartRequest
from cartfill.recommend.snapshot import Snapshot
from cartfill_training.interactions import Interactions

COMPANIONS, FILLERS = 10, 5
_BUNDLE_POOL = 64
_HALF_LIFE = 120


class Question(NamedTuple):
    order: int
    cart: np.ndarray
    bought: np.ndarray
    gap: int
    """0 in a shop with no prices. A filler may overshoot by as much again."""
    bundle_gap: int
    """A bundle may overshoot by a quarter."""
    history: History = NO_HISTORY


class FirstPick(NamedTuple):
    rows: list[int]
    chance: float
    first_item: list[int]
    """What the lists would have put first in its place."""


class Answer(NamedTuple):
    companions: list[int]
    fillers: list[int]
    bundle: list[int]
    pick: FirstPick | None = None


Method = Callable[[Question], Answer]


def cartfill_method(snapshot: Snapshot) -> Method:
    index, text = snapshot.catalog_index, snapshot.currency.text

    def method(question: Question) -> Answer:
        cart = [{"item_id": index.items[row].item_id} for row in question.cart]

        def ask(**fields: object) -> Any:
            request = CartRequest.model_validate({"cart": cart, **fields})
            return answer_query(snapshot, make_query(snapshot, request, question.history))

        def rows(entries: list[Any]) -> list[int]:
            items = (item for entry in entries for item in entry.get("items", [entry]))
            return [index.row(item["item_id"]) for item in items]

        companions, gap, wide = (
            rows(ask(top_n=COMPANIONS)["items"]),
            question.gap,
            question.bundle_gap,
        )
        if not gap:
            return Answer(companions, [], [])
        fillers = ask(top_n=FILLERS, gap=text(gap), max_overshoot=text(gap), top_bundles=0)["items"]
        reply = ask(gap=text(wide), max_overshoot=text(wide // 4), top_picks=10, min_chance=0)
        picks = (
            FirstPick(
                rows([reply[it["list"]][it["index"]]]), it["chance"], rows(reply["items"][:1])
            )
            for it in reply["picks"]
            if it["list"] in ("items", "bundles")
        )
        return Answer(companions, rows(fillers), rows(reply["bundles"][:1]), next(picks, None))

    return method


def baselines(snapshot: Snapshot, history: Interactions) -> dict[str, Method]:
    tables = snapshot.catalog_index.tables
    sales = tables.item_facts[:, ORDERS] / len(history)
    baskets = history.matrix()
    orders_of = baskets.T.tocsr()
    scores: dict[str, Callable[[Question], np.ndarray]] = {
        "bestsellers": lambda _: sales.copy(),
        "pair counts": lambda asked: (orders_of[asked.cart] @ baskets).sum(axis=0) + sales,
    }
    if len(history.customers):
        scores["buy it again"] = lambda asked: (
            _own_purchases(asked.history, len(sales)) + sales / 1e4
        )
    if tables.target_vectors.any():
        encoder, targets = snapshot.scorer.prepared.encoder, tables.target_vectors
        scores["embedding alone"] = lambda asked: softmax(
            targets @ encode_cart(encoder, asked.cart)
        )
    if (vectors := tables.sdne_vectors).any():
        scores["SDNE alone"] = lambda asked: np.exp(5 * vectors @ vectors[asked.cart].mean(axis=0))
    return {name: method_of_scores(snapshot, score) for name, score in scores.items()}


def _own_purchases(history: History, items: int) -> np.ndarray:
    recency = np.repeat(0.5 ** (history.ages / _HALF_LIFE), np.diff(history.starts))
    return np.bincount(history.items, recency, items)


def method_of_scores(snapshot: Snapshot, score: Callable[[Question], np.ndarray]) -> Method:
    """A baseline gets the same price windows, and the same bundle search, as cartfill."""
    index, free = snapshot.catalog_index, np.full(snapshot.catalog_index.trained, -1, np.int32)
    prices, steps = snapshot.scorer.eligible.arrays.prices, snapshot.limits.bundle_steps

    pairs, weights = snapshot.scorer.prepared.pairs_handle, frozen(Calibration().chain_weights)
    parts = Parts(index.unit_caps, index.proxies, index.groups, free, free)

    def method(question: Question) -> Answer:
        scores = score(question).astype(np.float32)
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
        bundles, *_ = best_bundles(pairs, weights, parts, pool, prices[pool], chances, terms)
        bundle = [row for first in bundles.tolist() for row, quantity, _ in first if quantity]
        return Answer(companions, best(gap, 2 * gap, FILLERS).tolist(), bundle)

    return method

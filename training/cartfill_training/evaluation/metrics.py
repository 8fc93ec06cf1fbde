"""Scoring answers, with intervals from resampling whole orders."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartfill_training.evaluation.cases import ndcg
from cartfill_training.evaluation.methods import Answer, Question

METRICS = {
    "ndcg": "NDCG@10",
    "hit": "Hit rate@10",
    "fill": "Filler hit@5",
    "bundle": "Bundle precision",
    "coverage": "Coverage",
}
_RESAMPLES = 200


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def measure(
    questions: Sequence[Question], answers: Sequence[Answer], counted: np.ndarray
) -> dict[str, Estimate | None]:
    """Only the items marked in `counted` are right answers, and only carts with one are scored."""
    rows, orders = [], []
    for question, (companions, fillers, bundle) in zip(questions, answers, strict=True):
        if right := set(question.bought[counted[question.bought]].tolist()):
            hit, filled = not right.isdisjoint(companions), not right.isdisjoint(fillers)
            in_bundle = len(right.intersection(bundle)) / max(len(bundle), 1)
            rows.append((_cart_ndcg(companions, right), hit, filled, in_bundle))
            orders.append(question.order)
    if not rows:
        return dict.fromkeys(METRICS)
    found: dict[str, Estimate | None] = dict(
        zip(METRICS, mean_of(np.array(rows), orders), strict=False)
    )
    if not questions[0].gap:
        found |= {"fill": None, "bundle": None}
    return found | {"coverage": _coverage(questions, answers, counted)}


def ndcg_lead(
    questions: Sequence[Question], ours: Sequence[Answer], theirs: Sequence[Answer]
) -> Estimate:
    """Compared cart by cart, which tells methods apart even where their own intervals overlap."""
    leads = []
    for question, one, other in zip(questions, ours, theirs, strict=True):
        right = set(question.bought.tolist())
        leads.append([_cart_ndcg(one.companions, right) - _cart_ndcg(other.companions, right)])
    return mean_of(np.array(leads), [question.order for question in questions])[0]


def mean_of(values: np.ndarray, orders: Sequence[int]) -> list[Estimate]:
    """The mean of each column, with its 95% interval."""
    weights = _resampled(orders)
    means = weights @ values / weights.sum(axis=1, keepdims=True)
    lows, highs = np.percentile(means, [2.5, 97.5], axis=0)
    return [_rounded(*parts) for parts in zip(values.mean(axis=0), lows, highs, strict=True)]


def _cart_ndcg(companions: Sequence[int], right: set[int]) -> float:
    return ndcg(np.array([row in right for row in companions], bool), len(right))


def _coverage(
    questions: Sequence[Question], answers: Sequence[Answer], counted: np.ndarray
) -> Estimate:
    """A resample holds fewer distinct carts, so only its spread is used."""
    shown = np.concatenate([answer.companions for answer in answers]).astype(int)
    owners = np.repeat(np.arange(len(answers)), [len(answer.companions) for answer in answers])

    def share(rows: np.ndarray) -> float:
        return counted[np.bincount(rows, minlength=len(counted)) > 0].sum() / counted.sum()

    draws = _resampled([question.order for question in questions])
    spread = 1.96 * np.std([share(shown[drawn[owners] > 0]) for drawn in draws])
    return _rounded(share(shown), max(share(shown) - spread, 0), min(share(shown) + spread, 1))


def _resampled(orders: Sequence[int]) -> np.ndarray:
    """How often each cart is drawn in each resample. Carts of one order are drawn together."""
    distinct, owners = np.unique(orders, return_inverse=True)
    chances = np.full(len(distinct), 1 / len(distinct))
    return np.random.default_rng(0).multinomial(len(distinct), chances, _RESAMPLES)[:, owners]


def _rounded(*parts: float) -> Estimate:
    return Estimate(*(round(float(part), 4) for part in parts))

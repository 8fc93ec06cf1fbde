"""Scoring answers, with intervals from resampling whole orders."""

from collections.abc import Sequence
from typing import Any, NamedTuple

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
_CHANCE_BANDS = 4


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def measure(
    questions: Sequence[Question], answers: Sequence[Answer], counted: np.ndarray
) -> dict[str, Estimate | None]:
    """Only the items marked in `counted` are right answers, and only carts with one are scored."""
    rows, orders = [], []
    for question, given in zip(questions, answers, strict=True):
        if right := set(question.bought[counted[question.bought]].tolist()):
            rows.append(_marks(given, right))
            orders.append(question.order)
    if not rows:
        return dict.fromkeys(METRICS)
    found: dict[str, Estimate | None] = dict(
        zip(METRICS, mean_of(np.array(rows), orders), strict=False)
    )
    if not questions[0].gap:
        found |= {"fill": None, "bundle": None}
    return found | {"coverage": _coverage(questions, answers, counted)}


def leads(
    questions: Sequence[Question], ours: Sequence[Answer], theirs: Sequence[Answer]
) -> dict[str, Estimate]:
    """Compared cart by cart, which tells methods apart even where their own intervals overlap."""
    differences = [
        np.subtract(_marks(one, right := set(question.bought.tolist())), _marks(other, right))
        for question, one, other in zip(questions, ours, theirs, strict=True)
    ]
    found = mean_of(np.array(differences), [question.order for question in questions])
    return dict(zip(METRICS, found, strict=False))


def measure_picks(
    questions: Sequence[Question], answers: Sequence[Answer]
) -> dict[str, Any] | None:
    """How often the first pick was bought whole, and whether its stated chance came true."""
    rows, orders = [], []
    for question, (_, _, bundle, pick) in zip(questions, answers, strict=True):
        if pick:
            rivals = (pick.rows, pick.first_item or bundle, bundle or pick.first_item)
            rows.append([*(np.isin(each, question.bought).all() for each in rivals), pick.chance])
            orders.append(question.order)
    if len(rows) < _CHANCE_BANDS:
        return None
    marks = np.array(rows, float)
    names = ("first_pick", "first_item", "first_bundle", "stated_chance")
    bands = np.array_split(marks[np.argsort(marks[:, 3])], _CHANCE_BANDS)
    return {name: it._asdict() for name, it in zip(names, mean_of(marks, orders), strict=True)} | {
        "calibration": [
            {"stated": round(band[:, 3].mean(), 4), "bought": round(band[:, 0].mean(), 4)}
            for band in bands
        ]
    }


def mean_of(values: np.ndarray, orders: Sequence[int]) -> list[Estimate]:
    """The mean of each column, with its 95% interval."""
    weights = _resampled(orders)
    means = weights @ values / weights.sum(axis=1, keepdims=True)
    lows, highs = np.percentile(means, [2.5, 97.5], axis=0)
    return [_rounded(*parts) for parts in zip(values.mean(axis=0), lows, highs, strict=True)]


def _marks(given: Answer, right: set[int]) -> tuple[float, bool, bool, float]:
    hits = np.array([row in right for row in given.companions], bool)
    in_bundle = len(right.intersection(given.bundle)) / max(len(given.bundle), 1)
    return ndcg(hits, len(right)), bool(hits.any()), not right.isdisjoint(given.fillers), in_bundle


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

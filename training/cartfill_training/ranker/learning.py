"""Learning the ranker: features from a model of the earlier orders, labels from the later ones."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cartfill.model.arrays import LEAVES
from cartfill.recommend.features import FEATURES
from cartfill.recommend.ranking.baseline import baseline_logits
from cartfill.recommend.retrieval import quotas
from cartfill.recommend.retrieval.quotas import Window
from cartfill.recommend.scorer import Scorer
from cartfill.settings import Settings
from cartfill_training.evaluation.cases import Case, draw_cases, ndcg
from cartfill_training.interactions import Interactions
from cartfill_training.ranker.trees import tree_arrays
from cartfill_training.threads import usable_cores

if TYPE_CHECKING:
    import lightgbm

_CARTS_PER_ORDER = 12
_VALIDATION_SHARE = 0.12
# That share of a few orders is mostly noise, so each is held out in turn and the fits are averaged.
_FEW_ORDERS, _FOLDS = 500, 4
# Most candidates are misses; a weighted sample of them teaches as much in less time.
_MISSES_KEPT = 0.4


@dataclass(frozen=True)
class Ranker:
    reason: str
    trees: list[dict] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return "lightgbm" if self.trees else "blend"

    def arrays(self) -> dict[str, np.ndarray]:
        return tree_arrays(self.trees)


class _Sample(NamedTuple):
    features: np.ndarray
    hits: np.ndarray
    weights: np.ndarray
    baseline: np.ndarray
    wanted: int


def learn_ranker(scorer: Scorer, later: Interactions, settings: Settings) -> Ranker:
    """`scorer` has seen none of `later`, whose items are numbered as its own."""
    random = np.random.default_rng(settings.seed)
    cases = draw_cases(later, settings.ranker.carts, _CARTS_PER_ORDER, settings.seed)
    folds, share = (_FOLDS, 1 / _FOLDS) if len(later) < _FEW_ORDERS else (1, _VALIDATION_SHARE)
    fold_of = (random.random(len(later)) / share).astype(int)
    line_prices = scorer.eligible.arrays.prices[later.items]
    queries = []
    for case in cases:
        window, fold = _draw_window(line_prices, random), fold_of[case.order]
        query = _sample(scorer, case, window, 1 if fold < folds else _MISSES_KEPT, random)
        queries.append((fold, query))

    trees, checked, learnt = [], [], []
    for held_out in range(folds):
        training = [query for fold, query in queries if fold != held_out and query.hits.size]
        validation = [query for fold, query in queries if fold == held_out]
        if not all(any(query.hits.any() for query in part) for part in (training, validation)):
            return Ranker("the later orders hold too few known pairs to learn from")
        booster = _boost(
            training, validation, max(1, settings.ranker.trees // folds), settings.seed
        )
        checked += validation
        learnt += _logits(booster, validation)
        trees += [
            _scaled(tree["tree_structure"], 1 / folds) for tree in booster.dump_model()["tree_info"]
        ]
    scores = {
        "ranker_ndcg": _mean_ndcg(checked, learnt),
        "blend_ndcg": _mean_ndcg(checked, [query.baseline for query in checked]),
    }
    if scores["ranker_ndcg"] <= scores["blend_ndcg"]:
        return Ranker("the learned ranker lost to the blend on validation", scores=scores)
    return Ranker("the learned ranker beat the blend on validation", trees, scores)


def _draw_window(line_prices: np.ndarray, random: np.random.Generator) -> Window:
    """Half of the queries have no gap. The rest look for a filler, or for a bundle's parts."""
    first, second = map(int, line_prices[random.integers(len(line_prices), size=2)])
    kind = random.random()
    if kind < 0.5 or min(first, second) <= 0:
        return quotas.companions()
    if kind < 0.85:
        return quotas.fillers(first, first)
    return quotas.bundle_parts(first + second)


def _sample(
    scorer: Scorer, case: Case, window: Window, misses_kept: float, random: np.random.Generator
) -> _Sample:
    rows, _, features = scorer.score(case.cart, [window], case.cart)
    # How much more an order holds lifts all of its candidates alike. Stated here, it need not be
    # learnt, and the trees spend themselves on what orders a list.
    baseline = baseline_logits(scorer.prepared.constants, features) + 0.7 * np.log(
        len(case.bought) / 10
    )
    hits = (rows[:, None] == case.bought).any(axis=1)
    kept = np.flatnonzero(hits | (random.random(len(rows)) < misses_kept))
    weights = np.where(hits[kept], 1, 1 / misses_kept)
    return _Sample(features.T[kept], hits[kept], weights, baseline[kept], len(case.bought))


def _boost(
    training: list[_Sample], validation: list[_Sample], most_trees: int, seed: int
) -> "lightgbm.Booster":
    import lightgbm  # Only now, because it fixes OpenMP's wait policy as it loads.

    def dataset(queries: list[_Sample], reference: lightgbm.Dataset | None) -> lightgbm.Dataset:
        features, hits, weights, baseline, _ = zip(*queries, strict=True)
        return lightgbm.Dataset(
            np.vstack(features),
            np.concatenate(hits),
            weight=np.concatenate(weights),
            init_score=np.concatenate(baseline),
            feature_name=list(FEATURES),
            reference=reference,
        )

    options = {
        "objective": "binary",
        "num_leaves": LEAVES,
        "learning_rate": 0.05,
        "min_data_in_leaf": 100,
        "lambda_l2": 50,
        "feature_fraction": 0.5,
        "max_bin": 127,
        "use_missing": False,
        "deterministic": True,
        "force_row_wise": True,
        "num_threads": usable_cores(),
        "seed": seed,
        "verbosity": -1,
    }
    fitted_on = dataset(training, None)
    return lightgbm.train(
        options,
        fitted_on,
        most_trees,
        valid_sets=[dataset(validation, fitted_on)],
        callbacks=[lightgbm.early_stopping(30, verbose=False)],
    )


def _logits(booster: "lightgbm.Booster", queries: list[_Sample]) -> list[np.ndarray]:
    logits = booster.predict(np.vstack([query.features for query in queries]), raw_score=True)
    logits += np.concatenate([query.baseline for query in queries])
    return np.split(logits, np.cumsum([len(query.hits) for query in queries])[:-1])


def _scaled(node: dict, factor: float) -> dict:
    if "leaf_value" in node:
        return node | {"leaf_value": node["leaf_value"] * factor}
    return node | {side: _scaled(node[side], factor) for side in ("left_child", "right_child")}


def _mean_ndcg(queries: list[_Sample], scores: list[np.ndarray]) -> float:
    ranked = zip(queries, scores, strict=True)
    values = [ndcg(query.hits[np.argsort(-score)], query.wanted) for query, score in ranked]
    return round(float(np.mean(values)), 4)

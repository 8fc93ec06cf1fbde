"""Learning the ranker: one forest for guests, and one for known shoppers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from cartfill.kernels.features.names import FEATURES
from cartfill.kernels.history import History
from cartfill.model.arrays import FOR_SHOPPERS, LEAVES, Calibration
from cartfill.recommend.context.history import NO_HISTORY
from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill_training.evaluation.cases import Case, draw_cases, ndcg
from cartfill_training.interactions import Interactions
from cartfill_training.memory_needs import most_ranker_carts
from cartfill_training.ranker.calibration import calibrate
from cartfill_training.ranker.samples import Histories, Sample, draw_sample
from cartfill_training.ranker.trees import tree_arrays
from cartfill_training.threads import usable_cores

if TYPE_CHECKING:
    import lightgbm

_CARTS_PER_ORDER, _CARTS_PER_ITEM, _FEWEST_CARTS = 12, 5, 4000
_LEARNING_RATE = 0.1
_VALIDATION_SHARE = 0.12
# That share of a few orders is mostly noise, so each is held out in turn and the fits are averaged.
_FEW_ORDERS, _FOLDS = 500, 4
# Most candidates are misses; a weighted sample of them teaches as much in less time.
_MISSES_KEPT = 0.25
# Of known shoppers' carts, this share has a history that runs right up to the cart.
_FRESH_SHARE = 1 / 3


@dataclass(frozen=True)
class Ranker:
    reason: str
    trees: list[dict] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    calibration: Calibration = field(default_factory=Calibration)
    for_shoppers: "Ranker | None" = None

    @property
    def kind(self) -> str:
        return "lightgbm" if self.trees else "blend"

    def arrays(self) -> dict[str, np.ndarray]:
        theirs = self.for_shoppers.arrays() if self.for_shoppers else {}
        own = tree_arrays(self.trees) | self.calibration._asdict()
        return own | {FOR_SHOPPERS + name: array for name, array in theirs.items()}


def learn_ranker(snapshot: Snapshot, later: Interactions, settings: Settings) -> Ranker:
    """`snapshot` has seen none of `later`, whose items are numbered as its own."""
    # With few items, more carts only repeat each other.
    most = min(settings.ranker.carts, _FEWEST_CARTS + _CARTS_PER_ITEM * len(later.item_ids))
    cases = draw_cases(later, int(min(most, most_ranker_carts())), _CARTS_PER_ORDER, settings.seed)
    ranker = _learn(snapshot, later, [(case, NO_HISTORY) for case in cases], settings)
    histories = Histories(snapshot.shoppers.lookup, later)
    known = [case for case in cases if histories.of(case.order, False) is not NO_HISTORY]
    if len({case.order for case in known}) < settings.ranker.fewest_orders:
        return ranker
    is_fresh = np.random.default_rng(settings.seed).random(len(known)) < _FRESH_SHARE
    carts = ((it, histories.of(it.order, fresh)) for it, fresh in zip(known, is_fresh, strict=True))
    theirs = _learn(snapshot, later, carts, settings)
    scores = ranker.scores | {FOR_SHOPPERS + name: score for name, score in theirs.scores.items()}
    return replace(ranker, scores=scores, for_shoppers=theirs if theirs.scores else None)


def _learn(
    snapshot: Snapshot,
    later: Interactions,
    carts: Iterable[tuple[Case, History]],
    settings: Settings,
) -> Ranker:
    random, scorer = np.random.default_rng(settings.seed), snapshot.scorer
    folds, share = (_FOLDS, 1 / _FOLDS) if len(later) < _FEW_ORDERS else (1, _VALIDATION_SHARE)
    fold_of = (random.random(len(later)) / share).astype(int)
    line_prices, samples = scorer.eligible.arrays.prices[later.items], []
    for case, history in carts:
        kept = 1 if fold_of[case.order] < folds else _MISSES_KEPT
        sample = draw_sample(scorer, case, history, line_prices, kept, random)
        samples.append((fold_of[case.order], sample))

    trees, checked, learnt = [], [], []
    for held_out in range(folds):
        training = [sample for fold, sample in samples if fold != held_out and sample.hits.size]
        validation = [sample for fold, sample in samples if fold == held_out]
        if not all(any(sample.hits.any() for sample in part) for part in (training, validation)):
            return Ranker("the later orders hold too few known pairs to learn from")
        booster = _boost(
            training, validation, max(1, settings.ranker.trees // folds), settings.seed
        )
        checked += validation
        learnt += _logits(booster, validation)
        trees += [
            _scaled(tree["tree_structure"], 1 / folds) for tree in booster.dump_model()["tree_info"]
        ]
    baseline = [sample.baseline for sample in checked]
    scores = {
        "ranker_ndcg": _mean_ndcg(checked, learnt),
        "blend_ndcg": _mean_ndcg(checked, baseline),
    }
    if scores["ranker_ndcg"] <= scores["blend_ndcg"]:
        outcome, trees, learnt = "lost to", [], baseline
    else:
        outcome = "beat"
    calibration = calibrate(checked, learnt, scorer.prepared.pairs)
    return Ranker(
        f"the learned ranker {outcome} the blend on validation", trees, scores, calibration
    )


def _boost(
    training: list[Sample], validation: list[Sample], most_trees: int, seed: int
) -> "lightgbm.Booster":
    import lightgbm  # Only now, because it fixes OpenMP's wait policy as it loads.

    def dataset(samples: list[Sample], reference: lightgbm.Dataset | None) -> lightgbm.Dataset:
        features = [sample.features for sample in samples]
        return lightgbm.Dataset(
            features,
            np.concatenate([sample.hits for sample in samples]),
            weight=np.concatenate([sample.weights for sample in samples]),
            init_score=np.concatenate([sample.baseline + sample.offset for sample in samples]),
            feature_name=list(FEATURES[: features[0].shape[1]]),
            reference=reference,
        )

    options = {
        "objective": "binary",
        "num_leaves": LEAVES,
        "learning_rate": _LEARNING_RATE,
        "min_data_in_leaf": 100,
        "lambda_l2": 50,
        "feature_fraction": 0.5,
        "max_bin": 63,
        "bin_construct_sample_cnt": 50_000,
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
        callbacks=[lightgbm.early_stopping(20, verbose=False)],
    )


def _logits(booster: "lightgbm.Booster", samples: list[Sample]) -> list[np.ndarray]:
    logits = booster.predict(np.vstack([sample.features for sample in samples]), raw_score=True)
    logits += np.concatenate([sample.baseline for sample in samples])
    return np.split(logits, np.cumsum([len(sample.hits) for sample in samples])[:-1])


def _scaled(node: dict, factor: float) -> dict:
    if "leaf_value" in node:
        return node | {"leaf_value": node["leaf_value"] * factor}
    return node | {side: _scaled(node[side], factor) for side in ("left_child", "right_child")}


def _mean_ndcg(samples: list[Sample], scores: Sequence[np.ndarray]) -> float:
    ranked = zip(samples, scores, strict=True)
    values = [ndcg(sample.hits[np.argsort(-score)], sample.wanted) for sample, score in ranked]
    return round(float(np.mean(values)), 4)

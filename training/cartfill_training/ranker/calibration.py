"""Fitting true chances to the ranker's scores, on carts that its trees did not learn from."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from cartfill.kernels.ranking.chain import PairTables, describe_pairs
from cartfill.model.arrays import Calibration
from cartfill_training.ranker.samples import Sample

# Only the top of a list is ever shown, so that is where the chances must hold.
_TOP = 16
_MOST_CARTS = 4000


def calibrate(
    samples: Sequence[Sample], logits: Sequence[np.ndarray], pairs: PairTables
) -> Calibration:
    tops = [np.argsort(-each)[:_TOP] for each in logits[:_MOST_CARTS]]
    carts = [cart for cart in zip(samples, logits, tops, strict=False) if len(cart[2])]
    inputs = [
        np.column_stack([logit[top], np.tile(sample.cart_terms, (len(top), 1))])
        for sample, logit, top in carts
    ]
    hits = [sample.hits[top] for sample, _, top in carts]
    defaults = Calibration()
    chance_weights = _logistic(np.vstack(inputs), np.concatenate(hits), defaults.chance_weights, 1)

    terms, outcomes, best, best_fillers = [], [], [], []
    for (sample, _, top), given, hit in zip(carts, inputs, hits, strict=True):
        odds, rows = given @ chance_weights, sample.rows[top]
        best.append(odds[0])
        best_fillers += [odds[0]] * sample.is_for_a_filler
        # Given that the order holds one item, does it hold a less likely one too?
        first, second = np.nonzero(np.triu(np.outer(hit, np.ones(len(top), bool)), 1))
        pair_terms = describe_pairs(pairs, rows[first], rows[second])
        terms.append(np.column_stack([odds[second], pair_terms]))
        outcomes.append(hit[second])
    chain_weights = _logistic(
        np.vstack(terms), np.concatenate(outcomes), defaults.chain_weights, 10
    )
    usual = expit(np.median(best_fillers or best, keepdims=True)).astype(np.float32)
    return Calibration(chance_weights, chain_weights, usual)


def _logistic(inputs: np.ndarray, hits: np.ndarray, prior: np.ndarray, pull: float) -> np.ndarray:
    """Logistic regression whose weights are drawn to `prior`, which is what a small shop keeps."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, moved = inputs @ weights, weights - prior
        value = np.logaddexp(0, logits).sum() - logits @ hits + pull * moved @ moved / 2
        return value, (expit(logits) - hits) @ inputs + pull * moved

    # The first weight stays positive, so that chances keep the ranker's order.
    bounds = [(0.2, None)] + [(None, None)] * (len(prior) - 1)
    return minimize(loss, prior, jac=True, bounds=bounds).x.astype(np.float32)

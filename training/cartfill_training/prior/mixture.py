"""The chance of each item being the next in an order, as a mixture of simple guesses.

Each guess starts with a weight that is worth a few orders. Expectation maximisation then moves the
weights, judging each order by guesses that were counted without it.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cartfill.model.arrays import Calibration
from cartfill_training.graph.matrices import row_of_each_entry, strongest, with_values
from cartfill_training.interactions import Interactions
from cartfill_training.prior.catalog import BANDS, Structure, shares_of
from cartfill_training.prior.weights import Weights

# The prior serves alone up to the first number of orders, and has no say past the second.
_ALONE, _GONE = 1000, 10_000
# Until orders say otherwise, two items of one category replace each other.
_SAME_CATEGORY_LIFT = 0.1
# And a category's kin gain this share of the whole, up to this lift.
_KIN_SHARE, _MOST_KIN_LIFT = 1, 20
_LEAST_HALF_LIFE = 120
# A line of an order of 2n items weighs 1 / n to this power.
_DAMPING = 0.25
# In sold lines: how much evidence it takes to move halfway from the prior.
_BASE_DOUBT, _TIE_DOUBT, _LIFT_DOUBT, _PAIR_DOUBT = 2, 10, 2, 3
_FOLDS, _STEPS, _TIES, _LEADERS, _LARGEST_ORDER = 10, 40, 96, 512, 60
# Stated chances are this share of the mixture's, since it was fitted to the orders that it knows.
_CAUTION = 0.8


class Guesses(NamedTuple):
    bases: np.ndarray
    """A row for each of `Weights.of_bases`."""
    pairs: sp.csr_array
    """How often each two items were sold together. A line adds up to 1, less in a large order."""


def prior_weight(orders: int) -> float:
    return float(np.clip(np.log(_GONE / max(orders, 1)) / np.log(_GONE / _ALONE), 0, 1))


def prior_tables(
    history: Interactions, structure: Structure, start: Weights
) -> dict[str, np.ndarray]:
    # Age counts in orders, so that a shop with only a few keeps all of them.
    recency = 0.5 ** (np.arange(len(history))[::-1] / max(_LEAST_HALF_LIFE, len(history) / 3))
    recency /= recency.mean() if len(history) else 1
    whole, folds = _guesses(history, recency, structure), []
    for fold in range(min(_FOLDS, len(history))):
        held, rest = (
            np.flatnonzero((np.arange(len(history)) % _FOLDS == fold) == it) for it in (True, False)
        )
        guesses = _guesses(history.select(rest), recency[rest], structure)
        folds.append((guesses, _pairs(history.select(held), recency[held]).tocoo()))
    counts = np.concatenate([[], *(held.data for _, held in folds)])

    is_usable = np.asarray(whole.bases.any(axis=1))
    likelihoods = [guesses.bases[:, held.col] for guesses, held in folds]
    base_weights = _fitted(is_usable * start.of_bases, _BASE_DOUBT, likelihoods, counts)

    likelihoods = []
    for guesses, held in (fold for fold in folds if fold[1].nnz):
        base = shares_of(base_weights @ guesses.bases)
        kinds, lifts, norms = _lifts(guesses.pairs, base, structure)
        lift = lifts[kinds[held.row], kinds[held.col]].prod(axis=1)
        untied = base[held.col] * lift / norms[held.row]
        tied = (
            it[held.row, held.col] + (1 - it.sum(axis=1))[held.row] * untied
            for it in _ties(guesses, base, structure)
        )
        likelihoods.append(np.array([untied, *tied]))
    base = shares_of(base_weights @ whole.bases)
    ties = _ties(whole, base, structure)
    is_usable = np.array([True, *(it.nnz > 0 for it in ties)])
    weights = _fitted(is_usable * start.of_ties, _TIE_DOUBT, likelihoods, counts)
    kinds, lifts, norms = _lifts(whole.pairs, base, structure)
    tied = strongest(
        sp.csr_array(sum(weight * it for weight, it in zip(weights[1:], ties, strict=True))), _TIES
    )
    return {
        "prior_starts": tied.indptr.astype(np.int64),
        "prior_items": tied.indices.astype(np.int32),
        "prior_shares": tied.data.astype(np.float32),
        "prior_base": base.astype(np.float32),
        "prior_rest": ((1 - tied.sum(axis=1)) / norms).astype(np.float32),
        "prior_kinds": kinds.astype(np.int32),
        "prior_lifts": lifts.astype(np.float32),
        "prior_leaders": np.argsort(-base, kind="stable")[:_LEADERS].astype(np.int32),
    }


def further_items(history: Interactions) -> float:
    """On average, half of an order is still to come. A few orders of two steady that."""
    sizes = history.sizes[history.sizes > 1]
    further = np.maximum(sizes / 2, sizes - 5)
    return _CAUTION * float(np.exp(np.log(further).sum() / (len(sizes) + 3)))


def untrained_calibration(base: np.ndarray, further: float) -> Calibration:
    """The baseline's odds stand as they are. A usual best filler is about the tenth likeliest item."""
    usual = further * np.sort(base)[-10:].mean() / 2
    # Its few pairs say too little of which two items go together in a bundle.
    chain_weights = np.array([1, 0.7, 0, 0, 0, 0, 0], np.float32)
    return Calibration(
        chain_weights=chain_weights, usual_chance=np.array([usual / (1 + usual)], np.float32)
    )


def _pairs(history: Interactions, weights: np.ndarray) -> sp.csr_array:
    """Of a huge order, only some lines are paired. A line of a large one weighs less."""
    sizes = np.minimum(history.sizes, _LARGEST_ORDER)
    is_kept = np.random.default_rng(0).random(len(history.items)) < np.repeat(
        sizes / history.sizes.clip(1), history.sizes
    )
    baskets = history.matrix(is_kept.astype(np.float32)).copy()
    baskets.eliminate_zeros()
    weights = weights * _line_weights(sizes) / np.maximum(sizes - 1, 1)
    pairs = sp.csr_array(baskets.T @ sp.diags_array(weights, shape=(len(history),) * 2) @ baskets)
    pairs.data *= pairs.indices != row_of_each_entry(pairs)
    pairs.eliminate_zeros()
    return pairs


def _line_weights(sizes: np.ndarray) -> np.ndarray:
    """What is bought alone is less often added to a cart."""
    return np.where(sizes > 1, np.maximum(sizes / 2, 1) ** -_DAMPING, 0.2)


def _guesses(history: Interactions, recency: np.ndarray, structure: Structure) -> Guesses:
    size, weights = len(history.item_ids), _line_weights(history.sizes)
    sales = shares_of((weights * recency) @ history.matrix())
    of_namesakes = shares_of(sales @ structure.likeness)
    bases = (
        structure.cheapness,
        np.full(size, 1 / size),
        sales,
        of_namesakes,
        structure.stated_sales,
    )
    return Guesses(np.array(bases), _pairs(history, recency))


def _ties(guesses: Guesses, base: np.ndarray, structure: Structure) -> list[sp.csr_array]:
    """One for each of `Weights.of_ties` after the first. What a row lacks of 1 goes to the base."""
    alike, categories, pairs = structure.likeness, structure.categories, guesses.pairs
    if guesses.bases[2].any():  # Among like names, those that sell come first.
        leaning = with_values(alike, alike.data * np.sqrt(base[alike.indices]))
        scale = alike.sum(axis=1) / leaning.sum(axis=1).clip(1e-30)
        alike = with_values(alike, leaning.data * scale[row_of_each_entry(alike)])
    own = categories[row_of_each_entry(alike)]
    is_within = (own == categories[alike.indices]) & (own > 0)
    sold = pairs.data / (pairs.sum(axis=1) + _PAIR_DOUBT)[row_of_each_entry(pairs)]
    return [
        with_values(alike, alike.data * ~is_within),
        with_values(alike, alike.data * is_within),
        with_values(pairs, sold),
        structure.links,
        structure.neighbours,
    ]


def _lifts(
    pairs: sp.csr_array, base: np.ndarray, structure: Structure
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which categories, and which price bands, go together. Also what each item's row then adds up to."""
    categories, count = structure.categories, structure.categories.max() + 1
    kinds, lifts = (
        np.column_stack([categories, count + structure.bands]),
        np.ones((count + BANDS,) * 2),
    )
    sources, targets = row_of_each_entry(pairs), pairs.indices
    for column, places in enumerate((slice(0, count), slice(count, None))):
        own = kinds[:, column] - places.start
        size = len(lifts[places])
        seen = np.bincount(own[sources] * size + own[targets], pairs.data, size**2).reshape(
            size, size
        )
        # By chance, given the lifts so far. An item is never its own companion.
        shares = sp.csr_array((base, (categories, own)), shape=(count, size)).toarray()
        chances = lifts[:count, :count][categories] @ shares
        chances[np.arange(len(own)), own] -= base * lifts[categories, categories]
        chances *= (pairs.sum(axis=1) / chances.sum(axis=1).clip(1e-9))[:, None]
        expected, usual = np.zeros((size, size)), np.ones((size, size))
        np.add.at(expected, own, chances.clip(0))
        doubt = np.full((size, size), float(_LIFT_DOUBT))
        if not column:
            same = np.arange(1, size)
            usual[same, same] = (seen[same, same].sum() + _LIFT_DOUBT * _SAME_CATEGORY_LIFT) / (
                expected[same, same].sum() + _LIFT_DOUBT
            )
            of_kin = structure.kin @ np.bincount(categories, base, size)
            gain = np.minimum(_KIN_SHARE / of_kin.clip(1e-9), _MOST_KIN_LIFT)
            # A high lift is worth no more sold lines than any other.
            doubt /= 1 + structure.kin * gain[:, None]
        lifts[places, places] = (seen + _LIFT_DOUBT * usual) / (expected + doubt)
    shares = sp.csr_array((base, (categories, structure.bands)), shape=(count, BANDS)).toarray()
    norms = (lifts[:count, :count] @ shares @ lifts[count:, count:].T)[categories, structure.bands]
    own_share = base * lifts[kinds, kinds].prod(axis=1)
    return kinds, lifts, np.maximum(norms - own_share, 0.1 * norms)


def _fitted(
    start: np.ndarray, doubt: float, likelihoods: list[np.ndarray], counts: np.ndarray
) -> np.ndarray:
    """`likelihoods` has a row for each guess, and a column for each pair that was held out."""
    weights = start = shares_of(start)
    table = np.hstack([np.empty((len(start), 0)), *likelihoods]).clip(0)
    for _ in range(_STEPS):
        credit = weights * (table @ (counts / (weights @ table + 1e-30)))
        weights = shares_of(credit + doubt * start)
    return weights

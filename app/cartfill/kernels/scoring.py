"""Retrieval, features and ranking for a cart, in one compiled call."""

import numpy as np

from cartfill.kernels.compiling import Handle, compiled
from cartfill.kernels.features import compute_features
from cartfill.kernels.features.context import Context
from cartfill.kernels.features.names import FEATURES
from cartfill.kernels.history import History
from cartfill.kernels.ranking.baseline import baseline_logits
from cartfill.kernels.ranking.calibration import cart_terms
from cartfill.kernels.ranking.cascade import add_trees
from cartfill.kernels.ranking.trees import BLOCK
from cartfill.kernels.retrieval import retrieve
from cartfill.kernels.retrieval.habits import retrieve_habits
from cartfill.kernels.retrieval.merging import merge
from cartfill.kernels.retrieval.scratch import clear

_FEATURE_COUNT = len(FEATURES)


@compiled
def score_cart(
    handle: Handle,
    cart: np.ndarray,
    vector: np.ndarray,
    history: History,
    bounds: np.ndarray,
    nearest: np.ndarray,
    barred: np.ndarray,
    forced: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    tables_handle, rest_handle, eligible, taken = handle.value
    tables, windows = tables_handle.value, bounds.reshape(-1, 3)
    constants, shoppers, cart_vectors, scratch, rankings = rest_handle.value
    trees, chance_weights = rankings[1 if len(history.ages) else 0]
    retrieve(tables, constants, scratch, cart)
    nominated = int(scratch.last_slot[0])
    habitual = retrieve_habits(shoppers, scratch, cart, history)
    candidates = merge(
        tables,
        constants.prior_weight,
        scratch,
        nominated,
        eligible,
        windows,
        nearest,
        habitual,
        barred,
        taken,
    )
    rows = np.empty(len(forced) + len(candidates), np.int64)
    items = np.empty_like(rows)
    for at in range(len(rows)):
        rows[at] = forced[at] if at < len(forced) else candidates[at - len(forced)]
        items[at] = max(eligible.proxies[rows[at]], 0)

    features = np.zeros((_FEATURE_COUNT, (len(rows) + BLOCK - 1) // BLOCK * BLOCK), np.float32)
    context = Context(
        tables,
        constants,
        scratch.slots,
        scratch.sums,
        scratch.word_spread,
        cart,
        vector,
        cart_vectors,
        history,
        habitual,
        scratch.habits,
        shoppers.rebuy_rates,
        scratch.category_shares,
        scratch.prior,
    )
    compute_features(context, items, features)
    clear(scratch)

    scores, chances = baseline_logits(constants, features), np.empty(len(rows), np.float32)
    if len(cart):
        is_listed = np.empty(len(rows), np.bool_)
        for at, row in enumerate(rows):
            is_listed[at] = not len(windows) or eligible.prices[row] >= windows[0, 0]
        first_trees = int(constants.first_trees) if len(windows) else 0
        add_trees(trees, first_trees, features, is_listed, scores)
    shift = np.float32(0)
    for at, term in enumerate(cart_terms(features)):
        shift += term * chance_weights[at + 1]
    for at, row in enumerate(rows):
        logit = scores[at]
        scores[at] = eligible.factors[row] / (1 + np.exp(-logit)) + 1e-12
        chances[at] = (
            eligible.factors[row] / (1 + np.exp(-logit * chance_weights[0] - shift)) + 1e-12
        )
    return rows, scores[: len(rows)], chances, features

"""Retrieval, features and ranking for a cart, in one compiled call."""

from collections.abc import Sequence
from copy import copy
from itertools import chain
from typing import NamedTuple

import numpy as np

from cartfill.compiled import Held, compiled, hold
from cartfill.model.arrays import (
    FOR_SHOPPERS,
    Calibration,
    CartEncoder,
    Shoppers,
    Tables,
    Trees,
    gather,
)
from cartfill.model.folder import Model
from cartfill.recommend.eligible import EligibleItems
from cartfill.recommend.features import FEATURES, compute_features
from cartfill.recommend.features.context import Context
from cartfill.recommend.history import NO_HISTORY, History
from cartfill.recommend.ranking.baseline import baseline_logits
from cartfill.recommend.ranking.calibration import cart_terms
from cartfill.recommend.ranking.cascade import add_trees
from cartfill.recommend.ranking.chain import PairTables
from cartfill.recommend.ranking.trees import BLOCK
from cartfill.recommend.retrieval import SUMS, retrieve
from cartfill.recommend.retrieval.ann import AnnSearch
from cartfill.recommend.retrieval.cart_encoder import encode_cart
from cartfill.recommend.retrieval.habits import HABITS, retrieve_habits
from cartfill.recommend.retrieval.merging import merge
from cartfill.recommend.retrieval.quotas import ANN_SHARE, Window
from cartfill.recommend.retrieval.scratch import Scratch, clear

NO_ROWS = np.empty(0, np.int64)
_FEATURE_COUNT = len(FEATURES)
# The cart's own items tend to be among the nearest, so the search returns up to this many more.
_SPARE_NEIGHBOURS = 16


class Scored(NamedTuple):
    rows: np.ndarray
    scores: np.ndarray
    """What orders a list: the ranker's own chance, times any boost."""
    chances: np.ndarray
    """The calibrated chance that the order will hold each row, times any boost."""
    features: np.ndarray


class Ranking(NamedTuple):
    trees: Trees
    calibration: Calibration


class PreparedModel:
    """All that scoring needs of a model. It does not depend on the catalog."""

    def __init__(self, model: Model) -> None:
        self.model, self.constants = model, model.constants()
        self.tables = gather(Tables, model.arrays)
        self.encoder = gather(CartEncoder, model.arrays)
        self.shoppers = gather(Shoppers, model.arrays)
        self._rankings = [
            Ranking(model.trees(FEATURES, prefix), gather(Calibration, model.arrays, prefix))
            for prefix in ("", FOR_SHOPPERS)
        ]
        self.scratch = Scratch.for_tables(self.tables, len(SUMS), len(HABITS))
        self.pairs = PairTables.of(model)
        self.held_tables, self.held_pairs = hold(self.tables), hold(self.pairs)
        rankings = tuple((it.trees, it.calibration.chance_weights) for it in self._rankings)
        self.held_rest = hold(
            (self.constants, self.shoppers, self.encoder.cart_vectors, self.scratch, rankings)
        )

    def ranking(self, history: History) -> Ranking:
        return self._rankings[history is not NO_HISTORY]


class Scorer:
    """Scores carts with one model among some eligible items. Safe to share between threads."""

    def __init__(self, prepared: PreparedModel, eligible: EligibleItems) -> None:
        self.prepared, self.eligible = prepared, eligible
        self._search = AnnSearch(prepared.model, eligible) if prepared.model.index.ntotal else None
        self._taken = np.zeros(len(eligible.arrays.prices), bool)
        self._hold()

    def with_stock(self, is_eligible: np.ndarray) -> "Scorer":
        scorer = copy(self)
        scorer.eligible = self.eligible.with_stock(is_eligible)
        scorer._hold()
        return scorer

    def _hold(self) -> None:
        prepared, arrays = self.prepared, self.eligible.arrays
        self._held = hold((prepared.held_tables, prepared.held_rest, arrays, self._taken))

    def nearest(self, cart: np.ndarray, window: Window) -> np.ndarray:
        """The ANN search's share of a window's candidates."""
        count, vector = int(window.size * ANN_SHARE), encode_cart(self.prepared.encoder, cart)
        return self._search.nearest(vector, window, count + len(cart)) if self._search else NO_ROWS

    def score(
        self,
        cart: np.ndarray,
        windows: Sequence[Window],
        barred: np.ndarray,
        forced: np.ndarray = NO_ROWS,
        history: History = NO_HISTORY,
    ) -> Scored:
        """Score the `forced` rows, and candidates from each window that are not `barred`.

        Only the first window gets an ANN search: for a bundle's parts it costs much, and finds little.
        `cart` holds distinct trained items.
        """
        prepared = self.prepared
        vector = encode_cart(prepared.encoder, cart)
        nearest = NO_ROWS
        # An empty cart's vector would return arbitrary items.
        if self._search and windows and len(cart):
            wanted = int(windows[0].size * ANN_SHARE) + min(len(cart), _SPARE_NEIGHBOURS)
            nearest = self._search.nearest(vector, windows[0], wanted)
        bounds = np.fromiter(chain(*windows), np.int64)
        return Scored(
            *_score(
                self._held,
                cart,
                vector,
                history,
                bounds,
                nearest,
                np.concatenate((barred, forced)) if len(forced) else barred,
                forced,
            )
        )


@compiled
def _score(
    held: Held,
    cart: np.ndarray,
    vector: np.ndarray,
    history: History,
    bounds: np.ndarray,
    nearest: np.ndarray,
    barred: np.ndarray,
    forced: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    held_tables, held_rest, eligible, taken = held.value
    tables, windows = held_tables.value, bounds.reshape(-1, 3)
    constants, shoppers, cart_vectors, scratch, rankings = held_rest.value
    trees, chance_weights = rankings[1 if len(history.ages) else 0]
    retrieve(tables, constants, scratch, cart)
    nominated = int(scratch.last_slot[0])
    habitual = retrieve_habits(shoppers, scratch, cart, history)
    candidates = merge(
        tables, scratch, nominated, eligible, windows, nearest, habitual, barred, taken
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

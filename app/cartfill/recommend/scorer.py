"""Retrieval, features and ranking for a cart, in one compiled call."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartfill.compiled import compiled
from cartfill.model.arrays import CartEncoder, Tables, Trees, gather
from cartfill.model.constants import Constants
from cartfill.model.folder import Model
from cartfill.recommend.eligible import EligibleArrays, EligibleItems
from cartfill.recommend.features import FEATURES, compute_features
from cartfill.recommend.features.context import Context
from cartfill.recommend.ranking.baseline import baseline_logits
from cartfill.recommend.ranking.trees import BLOCK, forest_sums
from cartfill.recommend.retrieval import SUMS, retrieve
from cartfill.recommend.retrieval.ann import AnnSearch
from cartfill.recommend.retrieval.cart_encoder import encode_cart
from cartfill.recommend.retrieval.merging import merge
from cartfill.recommend.retrieval.quotas import ANN_SHARE, WINDOWS_SEARCHED, Window
from cartfill.recommend.retrieval.scratch import Scratch, clear

NO_ROWS = np.empty(0, np.int64)
_FEATURE_COUNT = len(FEATURES)
# The cart's own items tend to be among the nearest, so the search returns up to this many more.
_SPARE_NEIGHBOURS = 16


class Scored(NamedTuple):
    rows: np.ndarray
    chances: np.ndarray
    """The estimated chance that the shopper wants each row, times any boost."""
    features: np.ndarray


class PreparedModel:
    """All that scoring needs of a model. It does not depend on the catalog."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.tables = gather(Tables, model.arrays)
        self.encoder = gather(CartEncoder, model.arrays)
        self.trees, self.constants = model.trees(FEATURES), model.constants()
        self.scratch = Scratch.for_tables(self.tables, len(SUMS))


class Scorer:
    """Scores carts with one model among some eligible items. Safe to share between threads."""

    def __init__(self, prepared: PreparedModel, eligible: EligibleItems) -> None:
        self.prepared, self.eligible = prepared, eligible
        self._search = AnnSearch(prepared.model, eligible) if prepared.model.index.ntotal else None
        self._taken = np.zeros(len(eligible.arrays.prices), bool)

    def score(
        self,
        cart: np.ndarray,
        windows: Sequence[Window],
        barred: np.ndarray,
        forced: np.ndarray = NO_ROWS,
    ) -> Scored:
        """Score the `forced` rows, and candidates from each window that are not `barred`.

        `cart` holds distinct trained items.
        """
        prepared = self.prepared
        vector = encode_cart(prepared.encoder, cart)
        wanted = int(max((window.size for window in windows), default=0) * ANN_SHARE)
        wanted += min(len(cart), _SPARE_NEIGHBOURS)
        nearest = np.empty((len(windows), wanted), np.int64)
        nearest.fill(-1)
        # An empty cart's vector would return arbitrary items.
        if self._search and len(cart):
            for place, window in enumerate(windows[:WINDOWS_SEARCHED]):
                nearest[place] = self._search.nearest(vector, window, wanted)
        bounds = np.array([bound for window in windows for bound in window], np.int64)
        return Scored(
            *_score(
                prepared.tables,
                prepared.constants,
                prepared.trees,
                prepared.scratch,
                self.eligible.arrays,
                self._taken,
                cart,
                vector,
                bounds.reshape(-1, 3),
                nearest,
                np.concatenate((barred, forced)) if len(forced) else barred,
                forced,
            )
        )


@compiled
def _score(
    tables: Tables,
    constants: Constants,
    trees: Trees,
    scratch: Scratch,
    eligible: EligibleArrays,
    taken: np.ndarray,
    cart: np.ndarray,
    vector: np.ndarray,
    windows: np.ndarray,
    nearest: np.ndarray,
    barred: np.ndarray,
    forced: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    retrieve(tables, constants, scratch, cart)
    candidates = merge(tables, scratch, eligible, windows, nearest, barred, taken)
    rows = np.empty(len(forced) + len(candidates), np.int64)
    items = np.empty_like(rows)
    for at in range(len(rows)):
        rows[at] = forced[at] if at < len(forced) else candidates[at - len(forced)]
        items[at] = max(eligible.proxies[rows[at]], 0)

    features = np.zeros((_FEATURE_COUNT, (len(rows) + BLOCK - 1) // BLOCK * BLOCK), np.float32)
    context = Context(tables, constants, scratch.sums, scratch.word_spread, cart, vector)
    compute_features(context, items, features)
    clear(scratch)

    chances, corrections = baseline_logits(constants, features), forest_sums(trees, features)
    for at in range(len(rows)):
        logit = chances[at] + (corrections[at] if len(cart) else 0)
        chances[at] = eligible.factors[rows[at]] / (1 + np.exp(-logit)) + 1e-12
    return rows, chances[: len(rows)], features

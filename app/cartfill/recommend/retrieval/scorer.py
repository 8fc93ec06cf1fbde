"""Handing a model, the eligible items and a cart to the kernels."""

from collections.abc import Sequence
from copy import copy
from itertools import chain
from typing import NamedTuple

import numpy as np

from cartfill.kernels.compiling import handle_of
from cartfill.kernels.features.names import FEATURES
from cartfill.kernels.history import History
from cartfill.kernels.ranking.chain import PairTables
from cartfill.kernels.retrieval.cart_encoder import encode_cart
from cartfill.kernels.retrieval.habits import HABITS
from cartfill.kernels.retrieval.scratch import SUMS, Scratch
from cartfill.kernels.retrieval.shares import ANN_SHARE
from cartfill.kernels.scoring import score_cart
from cartfill.model.arrays import (
    FOR_SHOPPERS,
    Calibration,
    CartEncoder,
    Products,
    Shoppers,
    Tables,
    Trees,
    gather,
)
from cartfill.model.folder import Model
from cartfill.recommend.context.history import NO_HISTORY
from cartfill.recommend.inventory.eligible import EligibleItems
from cartfill.recommend.retrieval.ann import AnnSearch
from cartfill.recommend.retrieval.quotas import Window

NO_ROWS = np.empty(0, np.int64)
# The cart's own items tend to be among the nearest, so the search returns up to this many more.
_SPARE_NEIGHBOURS = 16


class Scored(NamedTuple):
    rows: np.ndarray
    scores: np.ndarray
    """What orders a list: the ranker's own chance, times any boost."""
    chances: np.ndarray
    """The calibrated chance that the order will hold each row, times any boost."""
    features: np.ndarray
    """A column for each row that was scored, before any was split into variants or left out."""

    def only(self, marks: np.ndarray) -> "Scored":
        return Scored(self.rows[marks], self.scores[marks], self.chances[marks], self.features)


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
        self.links = set(map(tuple, gather(Products, model.arrays).merchant_links.tolist()))
        self.pairs = PairTables.of(model)
        self.tables_handle, self.pairs_handle = handle_of(self.tables), handle_of(self.pairs)
        rankings = tuple((it.trees, it.calibration.chance_weights) for it in self._rankings)
        self.rest_handle = handle_of(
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
        self._make_handle()

    def with_stock(self, is_eligible: np.ndarray) -> "Scorer":
        scorer = copy(self)
        scorer.eligible = self.eligible.with_stock(is_eligible)
        scorer._make_handle()
        return scorer

    def _make_handle(self) -> None:
        prepared, arrays = self.prepared, self.eligible.arrays
        self._handle = handle_of(
            (prepared.tables_handle, prepared.rest_handle, arrays, self._taken)
        )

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
            *score_cart(
                self._handle,
                cart,
                vector,
                history,
                bounds,
                nearest,
                np.concatenate((barred, forced)) if len(forced) else barred,
                forced,
            )
        )

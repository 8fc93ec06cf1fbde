"""Candidates for a cart, their features and their scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartfill.compiled import compiled
from cartfill.errors import CartfillError
from cartfill.recommend.blend import blend_logits
from cartfill.recommend.candidates import choose
from cartfill.recommend.features import FEATURES, describe
from cartfill.recommend.forest import forest_sums
from cartfill.recommend.offer import Offer, Stock, Window
from cartfill.recommend.tables import CartEncoder, Tables, Trees, gather
from cartfill.recommend.tallies import TALLY_COUNT, Scratch, tally
from cartfill.recommend.vectors import VectorSearch, cart_query
from cartfill.store.model import Model

# A third window lies inside the second.
_WINDOWS_SEARCHED = 2
NO_ROWS = np.empty(0, np.int64)


class Scored(NamedTuple):
    rows: np.ndarray
    chances: np.ndarray
    """The estimated chance that the shopper wants each row, times any boost."""
    features: np.ndarray


class Scorer:
    """Scores carts with one model against one offer. Safe to share between threads."""

    def __init__(self, model: Model, offer: Offer, scratch: Scratch | None = None) -> None:
        if tuple(model.manifest.features) != FEATURES[: len(model.manifest.features)]:
            raise CartfillError(
                f"model {model.manifest.version} has ranker features that this release lacks;"
                " upgrade cartfill"
            )
        self.offer = offer
        self.tables = gather(Tables, model.arrays)
        self.scratch = scratch or Scratch.for_tables(self.tables)
        self._encoder = gather(CartEncoder, model.arrays)
        self._trees = gather(Trees, model.arrays)
        self._search = VectorSearch(model, offer) if model.index.ntotal else None
        self._taken = np.zeros(len(offer.stock.prices), bool)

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
        query = cart_query(self._encoder, cart)
        wanted = max((window.size for window in windows), default=0) * 3 // 8 + min(len(cart), 16)
        nearest = np.full((len(windows), wanted), -1)
        # An empty cart's query would return arbitrary items.
        if self._search and len(cart):
            for place, window in enumerate(windows[:_WINDOWS_SEARCHED]):
                nearest[place] = self._search.nearest(query, window, wanted)
        bounds = np.array([bound for window in windows for bound in window], np.int64).reshape(
            -1, 3
        )
        stock = self.offer.stock
        return Scored(
            *_score(
                self.tables,
                self._trees,
                self.scratch,
                stock,
                self._taken,
                cart,
                query,
                bounds,
                nearest,
                np.concatenate((barred, forced)) if len(forced) else barred,
                forced,
            )
        )


@compiled
def _score(
    tables: Tables,
    trees: Trees,
    scratch: Scratch,
    stock: Stock,
    taken: np.ndarray,
    cart: np.ndarray,
    query: np.ndarray,
    windows: np.ndarray,
    nearest: np.ndarray,
    barred: np.ndarray,
    forced: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    found = tally(tables, scratch, cart)
    chosen = choose(tables, scratch, stock, found, len(cart), windows, nearest, barred, taken)
    rows = np.empty(len(forced) + len(chosen), np.int64)
    items = np.empty_like(rows)
    for at in range(len(rows)):
        rows[at] = forced[at] if at < len(forced) else chosen[at - len(forced)]
        items[at] = max(stock.twins[rows[at]], 0)
    features = describe(tables, scratch, cart, query, items)
    tallies = scratch.tallies
    for item in scratch.met[:found]:
        for column in range(TALLY_COUNT):
            tallies[np.uint32(item), column] = 0

    chances, corrections = blend_logits(features), forest_sums(trees, features)
    for at in range(len(rows)):
        logit = chances[at] + (corrections[at] if len(cart) else 0)
        chances[at] = stock.trust[rows[at]] / (1 + np.exp(-logit)) + 1e-12
    return rows, chances[: len(rows)], features

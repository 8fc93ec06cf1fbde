"""Scores from stored pairs and best sellers, for the minute that the kernels take to compile."""

from collections.abc import Sequence

import numpy as np

from cartfill.kernels.history import History
from cartfill.model.arrays import EDGE_ORDERS, ORDERS, SALES_RANK
from cartfill.recommend.context.history import NO_HISTORY
from cartfill.recommend.retrieval.quotas import Window
from cartfill.recommend.retrieval.scorer import NO_ROWS, Scored, Scorer

_BEST_SELLERS_CHANCE, _CAUTION = 0.02, 5


class StopgapScorer(Scorer):
    def score(
        self,
        cart: np.ndarray,
        windows: Sequence[Window],
        barred: np.ndarray,
        forced: np.ndarray = NO_ROWS,
        history: History = NO_HISTORY,
    ) -> Scored:
        tables, eligible = self.prepared.tables, self.eligible.arrays
        of_trained = _BEST_SELLERS_CHANCE / (1 + tables.item_facts[:, SALES_RANK])
        for row in cart.tolist():
            edges = slice(*tables.edge_starts[row : row + 2])
            orders = len(cart) * (tables.item_facts[row, ORDERS] + _CAUTION)
            of_trained[tables.edge_items[edges]] += tables.edge_values[edges, EDGE_ORDERS] / orders
        chances = (of_trained[eligible.proxies] * eligible.factors).astype(np.float32)
        is_free, found = eligible.is_eligible.copy(), [forced]
        is_free[barred] = is_free[forced] = False
        for low, high, size in windows:
            fitting = np.flatnonzero(is_free & (low <= eligible.prices) & (eligible.prices <= high))
            found.append(fitting[np.argsort(-chances[fitting], kind="stable")[:size]])
            is_free[found[-1]] = False
        rows = np.concatenate(found)
        return Scored(rows, chances[rows], chances[rows], np.empty((0, len(rows)), np.float32))

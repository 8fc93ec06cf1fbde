"""What the ranker learns from: candidates of a model of the earlier orders, labelled by later ones."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from cartfill.kernels.features.names import FEATURES, GUEST_FEATURES
from cartfill.kernels.history import History
from cartfill.kernels.ranking.baseline import baseline_logits
from cartfill.kernels.ranking.calibration import cart_terms
from cartfill.recommend.context.history import NO_HISTORY, HistoryLookup, NewOrder
from cartfill.recommend.retrieval import quotas
from cartfill.recommend.retrieval.quotas import Window
from cartfill.recommend.retrieval.scorer import Scorer
from cartfill_training.evaluation.cases import Case
from cartfill_training.interactions import Interactions


class Sample(NamedTuple):
    rows: np.ndarray
    features: np.ndarray
    hits: np.ndarray
    weights: np.ndarray
    baseline: np.ndarray
    wanted: int
    cart_terms: np.ndarray
    is_for_a_filler: bool

    @property
    def offset(self) -> float:
        """How much more an order holds lifts all of its candidates alike.

        Stated in training, it need not be learnt, and the trees spend themselves on what orders a list.
        """
        return 0.7 * np.log(self.wanted / 10)


class Histories:
    """The history of each later order's customer. It never holds that order, nor one after it."""

    def __init__(self, lookup: HistoryLookup, later: Interactions) -> None:
        self._lookup, self._later = lookup, later
        self._orders_of: dict[int, list[int]] = defaultdict(list)
        for order, customer in enumerate(later.customers.tolist()):
            self._orders_of[customer].append(order)

    def of(self, order: int, is_fresh: bool) -> History:
        """Up to the order's time, or else only as far as the model goes, as in a shop of exports."""
        later = self._later
        if not (customer := later.customer(order)):
            return NO_HISTORY
        if not is_fresh:
            return self._lookup.history(customer, np.inf)
        now = later.days[order]
        since: list[NewOrder] = [
            (later.days[other], later.basket(other).tolist())
            for other in self._orders_of[customer]
            if later.days[other] < now
        ]
        return self._lookup.history(customer, now, since, is_kept_up=True)


def draw_sample(
    scorer: Scorer,
    case: Case,
    history: History,
    line_prices: np.ndarray,
    misses_kept: float,
    random: np.random.Generator,
) -> Sample:
    window, is_for_a_filler = _draw_window(line_prices, random)
    rows, _, _, features = scorer.score(case.cart, [window], case.cart, history=history)
    baseline = baseline_logits(scorer.prepared.constants, features)
    hits = (rows[:, None] == case.bought).any(axis=1)
    kept = np.flatnonzero(hits | (random.random(len(rows)) < misses_kept))
    weights = np.where(hits[kept], np.float32(1), np.float32(1 / misses_kept))
    used = features[: len(GUEST_FEATURES if history is NO_HISTORY else FEATURES)].T.take(
        kept, axis=0
    )
    about = len(case.bought), cart_terms(features), is_for_a_filler
    return Sample(rows[kept], used, hits[kept], weights, baseline[kept], *about)


def _draw_window(line_prices: np.ndarray, random: np.random.Generator) -> tuple[Window, bool]:
    """Half of the queries have no gap. The rest look for a filler, or for a bundle's parts."""
    first, second = map(int, line_prices[random.integers(len(line_prices), size=2)])
    kind = random.random()
    if kind < 0.5 or min(first, second) <= 0:
        return quotas.companions(), False
    if kind < 0.85:
        return quotas.fillers(first, first), True
    return quotas.bundle_parts(first + second), False

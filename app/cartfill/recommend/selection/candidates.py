"""A cart's scored candidates, from which each kind of suggestion chooses."""

import numpy as np

from cartfill.kernels.topk import top_k_within
from cartfill.recommend.query import Query
from cartfill.recommend.selection.suggestion import Suggestion, Units
from cartfill.recommend.snapshot import Snapshot


class Candidates:
    """The arrays have one place for each candidate. The pinned ones come first."""

    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self.snapshot, self.query, self.request = snapshot, query, query.request
        self.gap, self.max_overshoot = query.target.window()
        self.calibration = query.scorer.prepared.ranking(query.history).calibration
        forced = [*query.pins, *query.nominated]
        self.rows, self.scores, self.chances, _ = query.score(query.windows, forced)
        self.prices = query.prices.counted(self.rows)
        if pins := len(query.pins):
            self.scores[:pins] = np.ceil(self.scores.max()) + np.arange(pins, 0, -1)

    def best(self, kind: str, scores: np.ndarray, low: int, high: int) -> list[Suggestion]:
        """The best single items in a price range, under the rules on margin and diversity."""
        diversity, count = self.snapshot.diversity, self.request.top_n
        depth = count if diversity.is_free else len(scores)
        places = top_k_within(self._by_margin(scores), self.prices, low, high, depth)
        if not diversity.is_free:
            rows = self.rows[places]
            places = places[np.isin(rows, diversity.first(rows.tolist(), count))]
        row, price, score, chance = self.rows.item, self.prices.item, scores.item, self.chances.item
        return [
            Suggestion(kind, ((row(at), 1),), price(at), score(at), chance(at))
            for at in places.tolist()
        ]

    def margin_factor(self, units: Units) -> float:
        if (margins := self.snapshot.margins) is None:
            return 1
        margin = sum(margins.item(row) * quantity for row, quantity in units)
        return margin**self.snapshot.rules.margin_weight

    def boost(self, row: int) -> float:
        """The factor that the rules have put on a row's chance."""
        always = self.snapshot.rule_book.boosts.item(row)
        return always * self.query.boost_of(row) if self.query.rules else always

    def _by_margin(self, scores: np.ndarray) -> np.ndarray:
        if (margins := self.snapshot.margins) is None:
            return scores
        weighted = scores * margins[self.rows] ** np.float32(self.snapshot.rules.margin_weight)
        pins = len(self.query.pins)
        weighted[:pins] = (weighted.max(initial=0) + 1) * np.arange(pins + 1, 1, -1)
        return weighted

"""A cart's scored candidates, from which each kind of suggestion chooses."""

import numpy as np

from cartfill.kernels.topk import top_k_within
from cartfill.kernels.variants import sum_at_best
from cartfill.recommend.context.sizing import Sizing
from cartfill.recommend.query import Query
from cartfill.recommend.retrieval.scorer import Scored
from cartfill.recommend.selection.suggestion import Suggestion, Units
from cartfill.recommend.snapshot import Snapshot

_LEAST_REPEAT_CHANCE = 0.02


class Candidates:
    """The arrays have one place for each candidate. The pinned ones come first."""

    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self.snapshot, self.query, self.request = snapshot, query, query.request
        self.gap, self.max_overshoot = query.target.window()
        self.calibration = query.scorer.prepared.ranking(query.history).calibration
        forced = [*query.pins, *query.nominated]
        scored = query.score(query.windows, forced)
        if query.sizing:
            scored = self._with_other_variants(scored, query.sizing)
        self.rows, self.scores, self.chances, _ = scored
        self.prices = query.prices.counted(self.rows)
        if pins := len(query.pins):
            self.scores[:pins] = np.ceil(self.scores.max()) + np.arange(pins, 0, -1)

    def best(self, kind: str, scores: np.ndarray, low: int, high: int) -> list[Suggestion]:
        """The best single items in a price range, under the rules on margin and diversity."""
        diversity, count = self.snapshot.diversity, self.request.top_n
        priorities = self._by_margin(scores)
        if self.request.choices:
            priorities = self._one_for_each_product(priorities, low, high)
        places = top_k_within(
            priorities, self.prices, low, high, count if diversity.is_free else len(scores)
        )
        if not diversity.is_free:
            rows = self.rows[places]
            places = places[np.isin(rows, diversity.first(rows.tolist(), count))]
        chances = self.chances
        if self.request.choices:
            scores, chances = (
                self._one_for_each_product(it, low, high, priorities) for it in (scores, chances)
            )
        row, price, score, chance = self.rows.item, self.prices.item, scores.item, chances.item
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

    def _one_for_each_product(
        self, values: np.ndarray, low: int, high: int, by: np.ndarray | None = None
    ) -> np.ndarray:
        """The shopper can choose, so a product's best variant has the sum of them all. The others have -inf."""
        groups = self.snapshot.catalog_index.groups
        return sum_at_best(
            groups, self.rows, values, values if by is None else by, self.prices, low, high
        )

    def _with_other_variants(self, scored: Scored, sizing: Sizing) -> Scored:
        """Of the cart's own products, as often as this shop's orders hold two. Then without unlikely sizes."""
        query, counts, variants = (
            self.query,
            self.snapshot.catalog_index.size_counts,
            self.query.variants,
        )
        if self.request.choices:
            is_kept = query.sized(sizing.is_likely, scored.rows)
            is_kept[: len(query.pins)] = True
            scored = scored.only(is_kept)
        chance_of: dict[int, float] = {}
        for row in query.cart_rows.tolist() if counts.another_taste or counts.another_size else ():
            others = np.array(variants.of_product(row))
            is_same_size = (variants.sizes[others] == variants.sizes[row]).all(axis=1)
            for rows, chance in (
                (others[is_same_size], counts.another_taste),
                (others[~is_same_size], counts.another_size),
            ):
                if chance >= _LEAST_REPEAT_CHANCE:
                    chance_of |= dict.fromkeys(
                        rows.tolist(), chance / max(len(rows), 1) / len(query.cart_rows) ** 0.5
                    )
        taken = (
            {
                *query.barred.tolist(),
                *scored.rows[: len(query.pins) + len(query.nominated)].tolist(),
            }
            if chance_of
            else ()
        )
        rows = np.array(
            [it for it in chance_of if it not in taken and self.snapshot.is_eligible.item(it)],
            np.int64,
        )
        if (is_sold := query.prices.sold_here(rows)) is not None:
            rows = rows[is_sold]
        if not len(rows):
            return scored
        chances = np.array([chance_of[row] * self.boost(row) for row in rows.tolist()], np.float32)
        scores = chances * np.float32((scored.scores.sum() + 1e-9) / (scored.chances.sum() + 1e-9))
        more = (np.concatenate(pair) for pair in zip(scored, (rows, scores, chances), strict=False))
        return Scored._make((*more, scored.features))

    def _by_margin(self, scores: np.ndarray) -> np.ndarray:
        if (margins := self.snapshot.margins) is None:
            return scores
        weighted = scores * margins[self.rows] ** np.float32(self.snapshot.rules.margin_weight)
        pins = len(self.query.pins)
        weighted[:pins] = (weighted.max(initial=0) + 1) * np.arange(pins + 1, 1, -1)
        return weighted
